//! Moving work out of loops.

use ptxir_core::interfaces::Loop;
use ptxir_core::{InsertPoint, Ir, Op, Result, Trait, remark};

use crate::{Pass, pass};

pass! {
    /// Moves ops that compute the same on every trip to just before their loop.
    ///
    /// A loop may run no trips, so only ops that are harmless for all operands move.
    LoopInvariantCodeMotion = "loop-invariant-code-motion" {}
}

impl Pass for LoopInvariantCodeMotion {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        for op in ir.post_order(root) {
            if op == root || ir.interface::<Loop>(op).is_none() {
                continue;
            }
            for inner in ir.children(op).collect::<Vec<_>>() {
                if is_invariant(ir, inner, op) && ir.is_speculatable(inner) {
                    remark!(ir, inner, "hoisted out of '{}'", ir.name(op));
                    ir.move_op(inner, InsertPoint::Before(op));
                }
            }
        }
        Ok(())
    }
}

/// Whether the op uses only values from outside `outer`, and may stand there.
pub(crate) fn is_invariant(ir: &Ir, op: Op, outer: Op) -> bool {
    let is_outside = |&value: &_| !ir.is_defined_inside(value, outer);
    !ir.has_trait(op, Trait::Terminator)
        && ir.def(op).parents.is_empty()
        && ir.operands(op).iter().all(is_outside)
        && ir.captures(op).iter().all(is_outside)
}
