//! Functions.

use ptxir_core::constraints::{AnyType, ArrayOf, DictionaryAttr, FunctionTypeAttr, StrAttr, SymbolNameAttr, UnitAttr};
use ptxir_core::interfaces::Callable;
use ptxir_core::{Attr, Block, Builder, Ir, Result, Type, Value, View, Visibility, ensure};
use ptxir_parser::Syntax;

use super::syntax::{parse_func, print_func};
use crate::cf::Br;
use crate::declare::declare;
use crate::flow::check_types;

declare! {
    /// A function. Without a body, it declares one that is defined elsewhere.
    Func = "func.func" {
        attributes: {
            sym_name: SymbolNameAttr,
            function_type: FunctionTypeAttr,
            sym_visibility: Option<StrAttr>,
            arg_attrs: Option<ArrayOf<DictionaryAttr>>,
            res_attrs: Option<ArrayOf<DictionaryAttr>>,
            no_inline: Option<UnitAttr>,
        },
        regions: { body: Cfg },
        traits: [AffineScope, AllocationScope, Isolated, Symbol],
        default_dialect: "func",
        verify: verify_func,
        implements: [Callable(|b, block, values| _ = Br::build(b, values, block)), Syntax::new(parse_func, print_func)],
    }

    /// Hands results to the caller.
    Return = "func.return" {
        operands: { values: [AnyType] },
        traits: [Pure, ReturnLike, Terminator],
        parents: ["func.func"],
        syntax: "attr-dict ($values^ `:` type($values))?",
        verify: verify_return,
    }
}

impl Func {
    /// Makes a public function with an empty entry block.
    pub fn create(b: &mut Builder, name: &str, inputs: &[Type], results: &[Type]) -> Self {
        let func = Self::build(b, name, b.function_type(inputs, results));
        let body = func.body(b);
        b.add_block(body, inputs);
        func
    }

    /// Makes a public function whose ops `fill` builds from its arguments. It returns the values that `fill` does.
    pub fn define(
        b: &mut Builder,
        name: &str,
        inputs: &[Type],
        fill: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
    ) -> Self {
        let func = Self::create(b, name, inputs, &[]);
        let entry = func.entry(b).expect("the function was made with a body");
        let (arguments, inside) = (b.arguments(entry).to_vec(), &mut b.inside(entry));
        let results = fill(inside, &arguments);
        Return::build(inside, &results);
        let signature = b.function_type(inputs, &b.types(results));
        func.set_function_type(b, signature);
        func
    }

    /// The entry block, unless this is a declaration.
    pub fn entry(self, ir: &Ir) -> Option<Block> {
        ir.entry_block(self.body(ir))
    }

    /// The types of the arguments and of the results.
    pub fn signature(self, ir: &Ir) -> (&[Type], &[Type]) {
        self.function_type(ir).signature(ir).expect("the attribute holds a function type")
    }
}

fn verify_func(func: Func, ir: &Ir) -> Result<()> {
    let (inputs, results) = func.signature(ir);
    check_dictionaries(func, ir, "argument", func.arg_attrs(ir), inputs.len())?;
    check_dictionaries(func, ir, "result", func.res_attrs(ir), results.len())?;
    let Some(entry) = func.entry(ir) else {
        ensure!(
            ir,
            func,
            ir.visibility(func) != Visibility::Public,
            "symbol declaration cannot have public visibility"
        );
        return Ok(());
    };
    check_types(ir, func, ("entry block arguments", ir.arguments(entry)), ("inputs in the signature", inputs))
}

fn check_dictionaries(func: Func, ir: &Ir, what: &str, dictionaries: Option<&[Attr]>, count: usize) -> Result<()> {
    let Some(dictionaries) = dictionaries else { return Ok(()) };
    let found = dictionaries.len();
    ensure!(ir, func, found == count, "expects {count} {what} attribute dictionaries, but has {found}");
    let mut entries = dictionaries.iter().filter_map(|attrs| attrs.as_dictionary(ir)).flatten();
    let are_prefixed = entries.all(|(name, _)| name.as_str(ir).contains('.'));
    ensure!(ir, func, are_prefixed, "{what}s may only have dialect attributes");
    Ok(())
}

fn verify_return(op: Return, ir: &Ir) -> Result<()> {
    let func = Func::unchecked(ir.parent_op(op).expect("the declaration names its parent"));
    check_types(ir, op, ("operands", op.values(ir)), ("results in the enclosing function", func.signature(ir).1))
}
