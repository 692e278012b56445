//! Branches and assertions whose outcome is known.

use ptxir_core::interfaces::Choice;
use ptxir_core::{InsertPoint, Op, Rewriter};

use super::{Assert, Br};

pub(super) fn always_holds(op: Assert, rw: &mut Rewriter) -> Option<()> {
    rw.constant(op.condition(rw))?.as_bool(rw)?.then(|| rw.erase_op(op))
}

/// A branch on a constant, or whose ways are all alike, is a jump.
pub(super) fn has_one_way(op: Op, rw: &mut Rewriter) -> Option<()> {
    let way = |index: usize| (rw.successors(op)[index], rw.successor_operands(op, index));
    let taken = match rw.constant(rw.operands(op)[0]) {
        Some(flag) => rw.interface::<Choice>(op)?.0(op, rw, flag)?,
        None => (1..rw.successors(op).len()).all(|index| way(index) == way(0)).then_some(0)?,
    };
    let (dest, arguments) = (way(taken).0, way(taken).1?.to_vec());
    Br::build(rw, &arguments, dest);
    rw.erase_op(op);
    Some(())
}

/// A block that only this jump reaches joins the jump's block.
pub(super) fn merge_blocks(op: Br, rw: &mut Rewriter) -> Option<()> {
    let (block, dest, arguments) = (rw.parent_block(op)?, op.dest(rw), op.arguments(rw).to_vec());
    // Both of these happen only in a cycle that nothing reaches.
    let is_circular = dest == block || arguments.iter().any(|&value| rw.defining_block(value) == Some(dest));
    if is_circular || rw.predecessors(dest).nth(1).is_some() {
        return None;
    }
    rw.erase_op(op);
    let end = rw.inline_block(dest, &arguments, InsertPoint::End(block));
    rw.move_op(end, InsertPoint::End(block));
    rw.erase_blocks(&[dest]);
    Some(())
}
