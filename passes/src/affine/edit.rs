//! The edits that several transformations make.

use ptxir_core::{Block, Builder, InsertPoint, Ir, Op, OpState, Type, Value, View};
use ptxir_dialects::affine::{For, If, Yield};

use super::index::{Condition, Index, variable};
use super::write::{materialize, to_set};

/// Makes an `affine.if` whose regions are empty.
pub(super) fn create_if(b: &mut Builder, conditions: &[Condition], types: &[Type]) -> If {
    let (set, operands) = to_set(b, conditions);
    If::build(b, &operands, &set, types)
}

/// Builds `body` so that it runs only where the conditions hold. Gives its values there, and `otherwise` elsewhere.
pub(super) fn guarded(
    b: &mut Builder,
    conditions: &[Condition],
    otherwise: &[Value],
    body: impl FnOnce(&mut Builder) -> Vec<Value>,
) -> Vec<Value> {
    if conditions.is_empty() {
        return body(b);
    }
    let types = b.types(otherwise);
    let op = create_if(b, conditions, &types);
    let [then_region, else_region] = [op.then_region(b), op.else_region(b)];
    let block = b.add_block(then_region, &[]);
    let values = body(&mut b.inside(block));
    Yield::build(&mut b.inside(block), &values);
    if !otherwise.is_empty() {
        let block = b.add_block(else_region, &[]);
        Yield::build(&mut b.inside(block), otherwise);
    }
    op.results(b).to_vec()
}

/// Moves a block's ops to the builder's place, with `arguments` for its arguments. Gives what it yields.
pub(super) fn move_body(b: &mut Builder, block: Block, arguments: &[Value]) -> Vec<Value> {
    let point = b.point();
    let end = b.inline_block(block, arguments, point);
    b.operands(end).to_vec()
}

/// Makes what used a counter use `value`, which is computed from it at the start of its block.
pub(super) fn redefine(ir: &mut Ir, counter: Value, value: &Index) {
    let (block, uses) =
        (ir.defining_block(counter).expect("a counter has a block"), ir.uses(counter).collect::<Vec<_>>());
    if uses.is_empty() || *value == variable(counter) {
        return;
    }
    let (start, location) = (InsertPoint::start(ir, block), ir.value_location(counter));
    let value = materialize(&mut Builder::new(ir, start, location), value);
    uses.into_iter().for_each(|used| ir.set_operand(used.user, used.index, value));
}

/// The `affine.for` loops inside `root`, each after those that it holds.
pub(super) fn inner_first(ir: &Ir, root: Op) -> Vec<For> {
    ir.post_order(root).into_iter().filter_map(|op| ir.cast(op)).collect()
}

/// Makes a loop with the bounds and attributes of `op`, other carried values, and an empty block.
pub(super) fn with_inits(b: &mut Builder, op: For, inits: &[Value]) -> For {
    let mut state = OpState::like(b, op.op());
    state.result_types = b.types(inits).into_iter().collect();
    state.regions.push(b.new_region());
    let new = For::unchecked(b.create(&state));
    b.set_operand_group(new, 2, inits);
    let (body, types) = (new.body(b), [&[Type::INDEX], &state.result_types[..]].concat());
    b.add_block(body, &types);
    new
}
