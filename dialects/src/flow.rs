//! What the ops that pass values into and out of regions share.

use std::borrow::Borrow;

use ptxir_core::{Attr, Block, Ir, Op, OpState, Region, Result, Rewriter, Type, Value, View, ensure};
use ptxir_parser::{Argument, OpParser, OpPrinter, Operands, RegionStyle};

/// The block of a region that is declared to have exactly one.
pub(crate) fn block_of(ir: &Ir, region: Region) -> Block {
    ir.entry_block(region).expect("the region has one block")
}

/// The operands of the block's last op.
pub(crate) fn yielded(ir: &Ir, block: Block) -> &[Value] {
    ir.last_op(block).map_or(&[], |last| ir.operands(last))
}

/// The choice of an op that takes its first way if a condition holds, and its second otherwise.
pub(crate) fn first_if_true(_: Op, ir: &Ir, condition: Attr) -> Option<usize> {
    Some(usize::from(!condition.as_bool(ir)?))
}

/// Fails unless `values`, which the message calls `what`, have the types of `role`.
pub(crate) fn check_types(
    ir: &Ir,
    op: impl View,
    (what, values): (&str, impl IntoIterator<Item = impl Borrow<Value>>),
    (role, wanted): (&str, &[Type]),
) -> Result<()> {
    check_listed(ir, op.op(), (what, &ir.types(values)), (role, wanted))
}

fn check_listed(ir: &Ir, op: Op, (what, found): (&str, &[Type]), (role, wanted): (&str, &[Type])) -> Result<()> {
    let (count, needed) = (found.len(), wanted.len());
    ensure!(ir, op, count == needed, "has {count} {what}, but {needed} {role}");
    let Some(index) = (0..count).find(|&index| found[index] != wanted[index]) else { return Ok(()) };
    let (found, wanted) = (found[index].describe(ir), wanted[index].describe(ir));
    Err(ir.error(op, format_args!("has type '{found}' at #{index} of its {what}, but '{wanted}' in its {role}")))
}

/// Fails unless each of the op's regions that has a block yields the op's result types.
pub(crate) fn check_yields(ir: &Ir, op: impl View) -> Result<()> {
    let results = ir.types(ir.results(op));
    let mut blocks = ir.regions(op).iter().filter_map(|&region| ir.entry_block(region));
    blocks.try_for_each(|block| check_types(ir, op, ("yielded values", yielded(ir, block)), ("results", &results)))
}

/// Checks a loop whose block takes a counter of type `counter` and the carried values, and yields those.
pub(crate) fn check_loop(ir: &Ir, op: impl View, counter: Type) -> Result<()> {
    let arguments = ir.arguments(block_of(ir, ir.regions(op)[0]));
    let has_counter = arguments.first().is_some_and(|&first| ir.ty(first) == counter);
    ensure!(ir, op, has_counter, "expected an induction variable of type '{}'", counter.describe(ir));
    check_types(ir, op, ("region iter_args", &arguments[1..]), ("results", &ir.types(ir.results(op))))?;
    check_yields(ir, op)
}

/// Checks an op with a region for each outcome of a test.
pub(crate) fn check_branches(ir: &Ir, op: impl View) -> Result<()> {
    let has_else = ir.entry_block(ir.regions(op)[1]).is_some();
    ensure!(ir, op, has_else || ir.results(op).is_empty(), "must have an else block if defining values");
    check_yields(ir, op)
}

/// Reads `KEYWORD(%a = %x) -> (types)` or nothing. The types become the op's results.
pub(crate) fn parse_carried(p: &mut OpParser, state: &mut OpState, keyword: &str) -> Result<(Vec<Argument>, Operands)> {
    if !p.eat(keyword) {
        return Ok(Default::default());
    }
    let (mut arguments, inits) = p.assignments()?;
    state.result_types = p.arrow_types()?;
    if arguments.len() != state.result_types.len() {
        return Err(p.error_at(state.location, "mismatch in number of loop-carried values and defined values"));
    }
    arguments.iter_mut().zip(&state.result_types).for_each(|(argument, &ty)| argument.ty = ty);
    Ok((arguments, inits))
}

/// Appends the operands from [`parse_carried`] to the op's.
pub(crate) fn add_inits(p: &mut OpParser, state: &mut OpState, inits: &Operands) -> Result<()> {
    let types = state.result_types.clone();
    p.add_typed_operands(state, inits, &types)
}

pub(crate) fn print_carried(p: &mut OpPrinter, keyword: &str, arguments: &[Value], inits: &[Value]) {
    if !inits.is_empty() {
        p.text(" ").text(keyword).assignments(arguments, inits).text(" -> (").types_of(inits).text(")");
    }
}

/// Leaves out the entry block's label, and the terminator unless the op has results.
pub(crate) fn body_style(ir: &Ir, op: impl View) -> RegionStyle {
    if ir.results(op).is_empty() { RegionStyle::BARE } else { RegionStyle::BODY }
}

/// Reads `-> (types) { ... } else { ... } attr-dict`, of which only the first region is needed.
pub(crate) fn parse_branches(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    state.result_types = p.optional_arrow_types()?;
    p.region(state, &[])?;
    if p.eat("else") {
        p.region(state, &[])?;
    } else {
        p.empty_region(state);
    }
    p.attr_dict(state)
}

/// Prints the regions that [`parse_branches`] reads.
pub(crate) fn print_branches(op: impl View, ir: &Ir, p: &mut OpPrinter) {
    let (regions, style) = (ir.regions(op), body_style(ir, op));
    p.text(" ").region(regions[0], style);
    if ir.entry_block(regions[1]).is_some() {
        p.text(" else ").region(regions[1], style);
    }
}

/// Replaces an op's results by `values`, unless one of those is its own result, as it may be in a graph region.
pub(crate) fn replace_acyclic(rw: &mut Rewriter, op: impl View, values: &[Value]) -> Option<()> {
    is_acyclic(rw, op, values).then(|| rw.replace_op(op, values))
}

fn is_acyclic(ir: &Ir, op: impl View, values: &[Value]) -> bool {
    values.iter().all(|&value| ir.defining_op(value) != Some(op.op()))
}

/// Replaces an op by one run of one of its blocks.
pub(crate) fn replace_by_block(rw: &mut Rewriter, op: impl View, block: Block, arguments: &[Value]) -> Option<()> {
    (is_acyclic(rw, op, arguments) && is_acyclic(rw, op, yielded(rw, block))).then(|| {
        let point = rw.point();
        let end = rw.inline_block(block, arguments, point);
        let values = rw.operands(end).to_vec();
        rw.replace_op(op, &values);
    })
}
