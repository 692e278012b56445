//! What ops write, and which memrefs may share memory.

use ptxir_core::interfaces::EffectKind;
use ptxir_core::{Ir, Op, Value};
use ptxir_dialects::cf;
use ptxir_passes::utils::{Origin, origin, roots};

/// Whether two memrefs may share memory, given that the arguments of the host do not.
pub(super) fn may_overlap(ir: &Ir, a: Value, b: Value) -> bool {
    let is_distinct = |root: &Value| match origin(ir, *root) {
        Origin::Argument => {
            let owner = ir.defining_block(*root).and_then(|block| ir.block_owner(block));
            owner.is_some_and(|func| ir.visibility(func) == ptxir_core::Visibility::Public)
        }
        other => other != Origin::Unknown,
    };
    let is_fresh = |root: &Value| origin(ir, *root) == Origin::Allocation;
    let is_given = |root: &Value| origin(ir, *root) == Origin::Argument;
    let are_apart = |a: &Value, b: &Value| {
        a != b && ((is_distinct(a) && is_distinct(b)) || (is_fresh(a) && is_given(b)) || (is_given(a) && is_fresh(b)))
    };
    let (first, second) = (roots(ir, a), roots(ir, b));
    !first.iter().all(|a| second.iter().all(|b| are_apart(a, b)))
}

/// The memrefs that the op, with all that it holds, may write; `None` if it may write any.
pub(super) fn written(ir: &Ir, op: Op) -> Option<Vec<Value>> {
    let mut memrefs = Vec::new();
    let is_leaf = |&op: &Op| !ir.has_trait(op, ptxir_core::Trait::RecursiveEffects) && !ir.is::<cf::Assert>(op);
    for inner in ir.walk(op).filter(is_leaf) {
        for effect in ir.effects(inner)?.into_iter().filter(|effect| effect.kind == EffectKind::Write) {
            memrefs.push(effect.on?);
        }
    }
    Some(memrefs)
}

/// Whether the op may write to a buffer from outside `scope`.
pub(super) fn writes_outside(ir: &Ir, op: Op, scope: Op) -> bool {
    let is_outside = |root: Value| !ir.is_defined_inside(root, scope) || origin(ir, root) != Origin::Allocation;
    written(ir, op).is_none_or(|memrefs| memrefs.into_iter().flat_map(|memref| roots(ir, memref)).any(is_outside))
}
