//! Calls.

use ptxir_core::constraints::{AnyType, ArrayOf, DictionaryAttr, FlatSymbolRefAttr, UnitAttr};

use crate::declare::declare;

declare! {
    /// Calls a function by its name.
    Call = "func.call" {
        operands: { arguments: [AnyType] },
        attributes: {
            callee: FlatSymbolRefAttr,
            arg_attrs: Option<ArrayOf<DictionaryAttr>>,
            res_attrs: Option<ArrayOf<DictionaryAttr>>,
            no_inline: Option<UnitAttr>,
        },
        results: { results: [AnyType] },
        syntax: "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $results)",
    }
}
