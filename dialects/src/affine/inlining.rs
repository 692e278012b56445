//! Where a function with affine ops may be inlined.

use ptxir_core::interfaces::InlineGuard;
use ptxir_core::{Ir, Op, Registry, Trait, Type, Value, ValueDef};

use super::{Apply, DmaStart, DmaWait, For, If, Load, Max, Min, Parallel, Prefetch, Store, VectorLoad, VectorStore};

pub(super) fn attach_guards(registry: &mut Registry) {
    macro_rules! attach {
        ($($op:ty),*) => { $(registry.attach::<$op>(InlineGuard(keeps_valid_operands));)* };
    }
    attach!(Apply, DmaStart, DmaWait, For, If, Load, Max, Min, Parallel, Prefetch, Store, VectorLoad, VectorStore);
}

/// A function's top-level values are symbols, but stop being so when it is inlined below the top level of its caller.
fn keeps_valid_operands(op: Op, call: Op, ir: &Ir) -> bool {
    // An `affine.apply` counts as valid, since its own guard looks at its operands.
    let is_valid_anywhere = |&value: &Value| match ir.value_def(value) {
        _ if ir.ty(value) != Type::INDEX => true,
        ValueDef::Result(producer, _) => ir.has_trait(producer, Trait::Constant) || ir.is::<Apply>(producer),
        ValueDef::Argument(block, position) => {
            ir.block_owner(block).is_some_and(|owner| ir.is::<Parallel>(owner) || ir.is::<For>(owner) && position == 0)
        }
        ValueDef::None => false,
    };
    ir.parent_op(call).is_some_and(|parent| ir.has_trait(parent, Trait::AffineScope))
        || ir.operands(op).iter().all(is_valid_anywhere)
}
