//! Hand-written pieces of assembly formats.

use std::any::Any;

use ptxir_core::{Ir, Result, Type};

use crate::{Delimiter, OpParser, OpPrinter, ParsedArguments, PrintedArguments};

/// The static that `custom<PATH>(...)` names in an assembly format. The usual space is printed before it.
///
/// One that starts an optional group says that the group is absent by reading nothing.
pub struct Directive {
    pub(crate) parse: fn(&mut OpParser, &mut ParsedArguments) -> Result<()>,
    pub(crate) print: fn(&PrintedArguments, &Ir, &mut OpPrinter),
}

impl Directive {
    /// A directive from its two directions.
    pub const fn new(
        parse: fn(&mut OpParser, &mut ParsedArguments) -> Result<()>,
        print: fn(&PrintedArguments, &Ir, &mut OpPrinter),
    ) -> Self {
        Self { parse, print }
    }

    pub(crate) fn of(named: &'static (dyn Any + Send + Sync)) -> &'static Self {
        named.downcast_ref().expect("`custom<PATH>` must name a static Directive")
    }
}

/// `custom<INDEX_LIST>($operands, $dense_i64_array)`: `[%a, 4]`. The array has
/// [`DYNAMIC`](ptxir_core::DYNAMIC) for each operand.
pub static INDEX_LIST: Directive = Directive::new(
    |parser, arguments| {
        let (operands, items) = parser.index_list(Delimiter::Square)?;
        arguments.set_operands(0, &operands);
        arguments.set_attr(1, parser.dense_array_attr(Type::I64, &items));
        Ok(())
    },
    |arguments, ir, printer| {
        let items = arguments.attr(1).and_then(|attr| attr.as_dense_array(ir)).unwrap_or_default();
        printer.index_list(Delimiter::Square, arguments.operands(0), items);
    },
);
