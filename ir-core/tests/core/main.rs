//! Tests of the core's public interface, on unregistered ops.

mod cloning;
mod dominance;
mod editing;
mod misuse;
mod walks;

use ptxir_core::{Block, Context, InsertPoint, Ir, Location, Op, OpState, Registry, Type, Value};

/// An `Ir` with one op that holds one empty block.
fn setup() -> (Ir, Op, Block) {
    let mut ir = Ir::new(Context::new(Registry::new()));
    let (root, block) = holder(&mut ir);
    (ir, root, block)
}

/// A detached op with one result, and a region of one empty block.
fn holder(ir: &mut Ir) -> (Op, Block) {
    let mut state = state(ir, &[]);
    state.regions.push(ir.new_region());
    let block = ir.add_block(state.regions[0], &[]);
    (ir.new_op(&state), block)
}

fn state(ir: &Ir, operands: &[Value]) -> OpState {
    let mut state = OpState::new(ir, ir.ident("test.op"), Location::UNKNOWN);
    state.operands.extend_from_slice(operands);
    state.result_types.push(Type::I32);
    state
}

/// Appends an op with one result, and returns both.
fn append(ir: &mut Ir, block: Block, operands: &[Value]) -> (Op, Value) {
    let op = ir.new_op(&state(ir, operands));
    ir.move_op(op, InsertPoint::End(block));
    (op, ir.result(op, 0))
}

fn branch(ir: &mut Ir, block: Block, successors: &[Block]) -> Op {
    let mut state = state(ir, &[]);
    state.successors.extend_from_slice(successors);
    let op = ir.new_op(&state);
    ir.move_op(op, InsertPoint::End(block));
    op
}
