//! The values that branches and region ops only hand on.

use ptxir_core::interfaces::{Branch, RegionFlow, Slot};
use ptxir_core::{Block, Ir, Op};

/// The slots of the op's [`RegionFlow`].
pub(crate) fn region_slots(ir: &Ir, op: Op) -> Vec<Slot> {
    ir.interface::<RegionFlow>(op).map_or_else(Vec::new, |flow| flow.0(op, ir))
}

/// A slot for each argument of a block that is no entry, if every branch to it says what it passes.
pub(crate) fn block_slots(ir: &Ir, block: Block) -> Option<Vec<Slot>> {
    let edges = ir.predecessors(block).map(|edge| {
        let passed = ir.interface::<Branch>(edge.user)?.0(edge.user, ir, edge.index);
        (passed.len() == ir.arguments(block).len()).then_some((edge.user, passed))
    });
    Some(Slot::zip(&edges.collect::<Option<Vec<_>>>()?, &[ir.arguments(block)]))
}
