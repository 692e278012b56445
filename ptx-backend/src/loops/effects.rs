//! What ops write, and which memrefs may share memory.

use ptxir_core::interfaces::EffectKind;
use ptxir_core::{Ir, Op, Value, Visibility};
use ptxir_dialects::cf;
use ptxir_passes::utils::{Origin, origin, roots};
use rustc_hash::FxHashSet;

use crate::common::lists::position_or_push;

/// What is known of the memory under a root, beside that of another.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Allocation,
    /// A global, or an argument of the host. Those do not overlap.
    Distinct,
    /// An argument of another function, which may be any memory from before the call.
    Parameter,
    Unknown,
}

impl Kind {
    fn of(ir: &Ir, root: Value) -> Self {
        let owner = || ir.defining_block(root).and_then(|block| ir.block_owner(block));
        match origin(ir, root) {
            Origin::Allocation => Self::Allocation,
            Origin::Argument if owner().is_some_and(|func| ir.visibility(func) == Visibility::Public) => Self::Distinct,
            Origin::Argument => Self::Parameter,
            Origin::Global(_) => Self::Distinct,
            _ => Self::Unknown,
        }
    }

    fn is_apart_from(self, other: Self) -> bool {
        use Kind::{Allocation, Distinct, Parameter};
        matches!(
            (self, other),
            (Allocation | Distinct, Allocation | Distinct) | (Allocation, Parameter) | (Parameter, Allocation)
        )
    }
}

/// The memory under some memrefs. Asking about another takes no longer if they are many.
#[derive(Default)]
pub(super) struct Footprint {
    roots: FxHashSet<Value>,
    kinds: Vec<Kind>,
}

impl Footprint {
    pub(super) fn of(ir: &Ir, memrefs: &[Value]) -> Self {
        let mut footprint = Self::default();
        for root in memrefs.iter().flat_map(|&memref| roots(ir, memref)) {
            if footprint.roots.insert(root) {
                position_or_push(&mut footprint.kinds, Kind::of(ir, root));
            }
        }
        footprint
    }

    pub(super) fn may_overlap(&self, ir: &Ir, memref: Value) -> bool {
        roots(ir, memref).into_iter().any(|root| {
            let kind = Kind::of(ir, root);
            self.roots.contains(&root) || !self.kinds.iter().all(|&other| kind.is_apart_from(other))
        })
    }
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
