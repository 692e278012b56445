//! Functions.

use ptxir_core::constraints::{AnyType, ArrayOf, DictionaryAttr, FunctionTypeAttr, StrAttr, SymbolNameAttr, UnitAttr};
use ptxir_core::{Block, Builder, Ir, Type};

use crate::declare::declare;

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
    }

    /// Hands results to the caller.
    Return = "func.return" {
        operands: { values: [AnyType] },
        traits: [Pure, ReturnLike, Terminator],
        parents: ["func.func"],
        syntax: "attr-dict ($values^ `:` type($values))?",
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

    /// The entry block, unless this is a declaration.
    pub fn entry(self, ir: &Ir) -> Option<Block> {
        ir.entry_block(self.body(ir))
    }

    /// The types of the arguments and of the results.
    pub fn signature(self, ir: &Ir) -> (&[Type], &[Type]) {
        self.function_type(ir).signature(ir).expect("the attribute holds a function type")
    }
}
