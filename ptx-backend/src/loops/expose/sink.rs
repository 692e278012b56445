//! Makes an imperfect nest perfect by guarding its statements, and takes such a guard away again.

use ptxir_core::affine::{AffineExpr, AffineMap, Constraint, IntegerSet};
use ptxir_core::{Builder, InsertPoint, Ir, Op};
use ptxir_dialects::affine::{Apply, For, If};

use crate::loops::linear::{Linear, affine_loops_around, bounds};
use crate::loops::nest::{guard_block, statements};

/// The one lower and the one upper bound of a loop of step 1.
fn range(ir: &Ir, op: For) -> Option<[Linear; 2]> {
    let [lower, upper] = bounds(ir, op);
    let ([Some(lower)], [Some(upper)]) = (&lower[..], &upper[..]) else { return None };
    (op.step(ir) == 1 && op.inits(ir).is_empty()).then(|| [lower.clone(), upper.clone()])
}

/// Moves `ops` into an `affine.if` that holds where each sum is at least 0, or is 0 if `is_equality`.
fn guard(b: &mut Builder, sums: &[Linear], is_equality: bool, ops: &[Op]) {
    let mut operands = Vec::new();
    let constraints: Vec<Constraint> =
        sums.iter().map(|sum| Constraint { expr: sum.to_expr(&mut operands), is_equality }).collect();
    let block = guard_block(b, &operands, &IntegerSet::new(operands.len(), 0, constraints));
    let end = b.last_op(block).expect("the block has its terminator");
    ops.iter().for_each(|&op| b.move_op(op, InsertPoint::Before(end)));
}

/// Gives the loop that `outer` starts with one more trip, which runs the statements that came after it. Returns that loop.
pub(super) fn sink_last_statements(ir: &mut Ir, outer: For) -> Option<For> {
    let ops = statements(ir, outer.block(ir));
    let position = ops.iter().position(|&op| !ir.is_effect_free(op))?;
    let (inner, trailing) = (ir.cast::<For>(ops[position])?, &ops[position + 1..]);
    let [lower, upper] = range(ir, inner).filter(|_| !trailing.is_empty())?;
    // Were the loop's end below its start, one more trip would not make it run.
    upper.plus(&lower, -1)?.least(ir, affine_loops_around(ir, inner))?.known().filter(|&least| least >= 0)?;
    let left = upper.plus(&Linear::value(ir, inner.induction(ir)), -1)?;
    let (before_last, end) = (left.plus(&1.into(), -1)?, ir.last_op(inner.block(ir))?);

    let (body, b) = (statements(ir, inner.block(ir)), &mut Builder::before(ir, end));
    guard(b, &[before_last], false, &body);
    guard(b, &[left], true, trailing);
    let map = inner.upper_map(ir);
    let longer = AffineMap::new(map.dims(), map.symbols(), [map.results()[0].clone() + 1]);
    inner.set_upper_map(ir, &longer);
    Some(inner)
}

/// Replaces a loop whose body runs only where the counter has one value by that one trip.
pub(super) fn remove_guard(ir: &mut Ir, op: For) -> Option<()> {
    let ops = statements(ir, op.block(ir));
    let (&last, before) = ops.split_last()?;
    let branch = ir.cast::<If>(last).filter(|_| before.iter().all(|&op| ir.is_speculatable(op)))?;
    let (set, counter) = (branch.condition(ir), op.induction(ir));
    let [Constraint { expr, is_equality: true }] = set.constraints() else { return None };
    let test =
        Linear::results(ir, &AffineMap::new(set.dims(), set.symbols(), [expr.clone()]), branch.point(ir)).pop()??;
    let factor = Some(test.factor_of(counter)).filter(|factor| factor.abs() == 1)?;
    let only = Linear::value(ir, counter).plus(&test, -factor)?;
    only.terms.iter().all(|term| !ir.is_defined_inside(term.0, op)).then_some(())?;
    let [lower, upper] = bounds(ir, op);
    let above = lower.into_iter().map(|bound| only.plus(&bound?, -1));
    let below = upper.into_iter().map(|bound| bound?.plus(&only, -1)?.plus(&1.into(), -1));
    let tests: Vec<Linear> = above.chain(below).collect::<Option<_>>().filter(|_| op.step(ir) == 1)?;

    let body = statements(ir, ir.entry_block(branch.then_region(ir))?);
    let (b, mut operands) = (&mut Builder::before(ir, op), Vec::new());
    let expr: AffineExpr = only.to_expr(&mut operands);
    let value = Apply::emit(b, &operands, &AffineMap::new(operands.len(), 0, [expr]));
    b.replace_uses(counter, value);
    guard(b, &tests, false, &[before, &body].concat());
    b.erase_op(op);
    Some(())
}
