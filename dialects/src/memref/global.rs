//! Buffers that live as long as the program.

use ptxir_core::constraints::{
    AnyAttr, FlatSymbolRefAttr, I64Attr, RankedMemRef, StrAttr, SymbolNameAttr, TypeAttr, UnitAttr,
};

use crate::declare::declare;

declare! {
    /// A named buffer. Its initial value is a shaped constant, `unit` if it has none, or absent if it is external.
    Global = "memref.global" {
        attributes: {
            sym_name: SymbolNameAttr,
            sym_visibility: Option<StrAttr>,
            memref_type as "type": TypeAttr,
            initial_value: Option<AnyAttr>,
            is_constant as "constant": Option<UnitAttr>,
            alignment: Option<I64Attr>,
        },
        traits: [Symbol],
    }

    /// The buffer of a `memref.global`.
    GetGlobal = "memref.get_global" {
        attributes: { name: FlatSymbolRefAttr },
        results: { result: RankedMemRef },
        traits: [Pure],
        syntax: "$name `:` type($result) attr-dict",
    }
}
