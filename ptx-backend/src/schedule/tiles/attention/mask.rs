//! The tiles of keys that a mask hides from a whole tile of queries, as a causal one or a sliding window does.

use ptxir_core::affine::IndexExpr;
use ptxir_core::constraints::AttrClass;
use ptxir_core::{Ir, Op, Value};
use ptxir_dialects::arith::{AddF, AndI, CmpF, DivF, FastMath, FloatPredicate, MaxSI, MinSI, MulF, OrI, Select, XOrI};
use ptxir_dialects::math::Fma;

use super::{Attention, Role, uncast};
use crate::schedule::gpu::{ceil_div, power_of_two_above};
use crate::schedule::tiles::code::{Code, terms_where};
use crate::schedule::tiles::contraction::Operand;
use crate::schedule::tiles::evaluate::Evaluation;
use crate::schedule::tiles::formula::{Formula, Node, Term};
use crate::schedule::tiles::layout::{Cell, Layout};
use crate::schedule::tiles::space::{COLUMN, DEPTH, Point, ROW};

/// Bounds the search through a mask's formula, whose paths may multiply.
const MOST_STEPS: usize = 64;
/// How many loads of the hidden values a thread has in flight.
const SCANNED_VECTORS: i64 = 8;

/// Whether an op may assume that it meets no NaN.
fn excludes_nan(ir: &Ir, op: Op) -> bool {
    ir.attr(op, "fastmath").and_then(|flags| FastMath::read(ir, flags)).is_some_and(|it| it.contains(FastMath::NNAN))
}

/// Indices that are all at least 0 wherever a score is not minus infinity.
fn conditions(ir: &Ir, formula: &Formula, score: Node) -> Vec<IndexExpr> {
    let is_lowest = |node: Node| formula.float_constant(ir, node) == Some(f64::NEG_INFINITY);
    let is_positive = |node: Node| formula.float_constant(ir, node).is_some_and(|by| by > 0.0 && by.is_finite());
    let is_true = |node: Node| formula.constant(ir, node).and_then(|it| it.as_bool(ir)) == Some(true);
    // A float hides the score if it is minus infinity, and a condition unless it has the wanted value.
    let (mut found, mut open) = (Vec::new(), vec![(score, None)]);
    for _ in 0..MOST_STEPS {
        let Some((node, wanted)) = open.pop() else { break };
        let node = uncast(ir, formula, node);
        let is = |test: fn(&Ir, Op) -> bool| matches!(formula.term(node), Term::Apply(op, _) if test(ir, *op));
        match (formula.operands(node), wanted) {
            (&[test, hidden, shown], None) if is(Ir::is::<Select>) && is_lowest(hidden) => {
                open.extend([(test, Some(false)), (shown, None)]);
            }
            (&[test, shown, hidden], None) if is(Ir::is::<Select>) && is_lowest(hidden) => {
                open.extend([(test, Some(true)), (shown, None)]);
            }
            (&[inner, by], None) if (is(Ir::is::<MulF>) || is(Ir::is::<DivF>)) && is_positive(by) => {
                open.push((inner, None))
            }
            (&[lhs, rhs], None) if is(Ir::is::<AddF>) && is(excludes_nan) => {
                open.extend([(lhs, None), (rhs, None)]);
            }
            (&[lhs, rhs], Some(both)) if is(if both { Ir::is::<AndI> } else { Ir::is::<OrI> }) => {
                open.extend([(lhs, wanted), (rhs, wanted)]);
            }
            (&[inner, all], Some(wanted)) if is(Ir::is::<XOrI>) && is_true(all) => open.push((inner, Some(!wanted))),
            (_, Some(wanted)) if let Term::NonNegative(index) = formula.term(node) => {
                found.push(if wanted { index.clone() } else { index.clone() * -1 + -1 });
            }
            _ => {}
        }
    }
    found
}

/// The first tile of keys that the tile of queries at `origin` must visit, and the end of those, unless it is all.
pub(super) fn visible_tiles(code: &mut Code, attention: &Attention, origin: &Point, shape: Cell) -> Option<[Value; 2]> {
    let unmasked = unmasked_tiles(code, attention, origin, shape)?;
    let is_tainted = is_tainted(code, attention, origin, shape[1], Some(unmasked));
    let tiles = attention.output.space.tiles(code, DEPTH, shape[1]);
    Some(all_if(code, is_tainted, unmasked, tiles))
}

fn whole_range(code: &mut Code, tiles: &IndexExpr) -> [Value; 2] {
    [code.wide(&0.into()), code.wide(tiles)]
}

/// A range of tiles, or all `tiles` if there is a condition and it holds.
pub(in crate::schedule::tiles) fn all_if(
    code: &mut Code,
    condition: Option<Value>,
    range: [Value; 2],
    tiles: impl Into<IndexExpr>,
) -> [Value; 2] {
    let Some(condition) = condition else { return range };
    let all = whole_range(code, &tiles.into());
    [0, 1].map(|side| Select::emit(&mut code.b, condition, all[side], range[side]))
}

/// The range of tiles of keys in which a score of the queries at `origin` may count, unless it is all.
pub(in crate::schedule::tiles) fn unmasked_tiles(
    code: &mut Code,
    attention: &Attention,
    origin: &Point,
    [queries, keys]: Cell,
) -> Option<[Value; 2]> {
    let Attention { output, weight, folds, .. } = attention;
    let (space, formula) = (&output.space, &output.formula);
    let tiles = space.tiles(code, DEPTH, keys);
    if tiles.as_constant() == Some(1)
        || !weight.factors.is_empty()
        || folds.iter().any(|(_, role)| *role == Role::Plain)
    {
        return None;
    }
    let (key, mut any_query) = (space.variable(DEPTH), origin.clone());
    any_query[ROW] = origin[ROW].clone() + &IndexExpr::var(usize::MAX, queries);
    let all = whole_range(code, &tiles);
    let mut visible = all;
    for condition in conditions(&code.b, formula, weight.score) {
        let rest = [-1, 1].map(|sign| (sign, condition.clone() - &(key.clone() * sign)));
        let Some((sign, rest)) = rest.into_iter().find(|(_, rest)| !rest.uses_var(DEPTH)) else { continue };
        let rest = rest.substitute(&any_query);
        let by_query = terms_where(&rest, |term| term.uses_var(usize::MAX));
        let most = rest - &by_query + *by_query.range().end();
        let tile = code.wide(&if sign < 0 { most.floor_div(keys) + 1 } else { (most * -1).floor_div(keys) });
        let tile = MaxSI::emit(&mut code.b, tile, all[0]);
        let tile = MinSI::emit(&mut code.b, tile, all[1]);
        let (side, tighter) = if sign < 0 { (1, MinSI::emit as fn(&mut _, _, _) -> _) } else { (0, MaxSI::emit as _) };
        visible[side] = tighter(&mut code.b, visible[side], tile);
    }
    (visible != all).then_some(visible)
}

/// Whether the batch at `origin` must visit its masked tiles too, given some tiles that it visits anyway. All threads
/// find out together, unless it never must.
pub(in crate::schedule::tiles) fn is_tainted(
    code: &mut Code,
    attention: &Attention,
    origin: &Point,
    keys: i64,
    visited: Option<[Value; 2]>,
) -> Option<Value> {
    let sum = attention.ops.last().and_then(|last| code.b.terminator(last.combine_block(&code.b)));
    let sum = sum.and_then(|end| code.b.defining_op(code.b.operands(end)[0]));
    if sum.is_some_and(|sum| excludes_nan(&code.b, sum)) {
        return None;
    }
    let tiles = attention.output.space.tiles(code, DEPTH, keys);
    let all = whole_range(code, &tiles);
    let mut hidden = visited.map_or(vec![all], |[first, end]| vec![[all[0], first], [end, all[1]]]);
    hidden.retain(|&[first, end]| first != end);
    Some(has_non_finite_values(code, attention, origin, keys, &hidden))
}

/// A weight of zero still turns an infinite value into a NaN. Reading the values of some ranges of tiles, to find that
/// there is none, costs far less than visiting those tiles.
fn has_non_finite_values(
    code: &mut Code,
    attention: &Attention,
    origin: &Point,
    keys: i64,
    ranges: &[[Value; 2]],
) -> Value {
    let (space, formula) = (&attention.output.space, &attention.output.formula);
    let Operand { node, axes, grain } = attention.weighted.operands[1];
    let columns = power_of_two_above(space.extents[COLUMN]);
    let length = (SCANNED_VECTORS * grain.width * code.threads / columns).max(grain.width);
    let shape = [columns, length];
    let layout = Layout::blocked(shape, grain.along, grain.width, shape[grain.along], code.threads);
    let (zero, tiles) = (code.zero(formula.ty(node)), *space.tiles(code, DEPTH, keys).range().end());
    let mut probe = zero;
    for range in ranges {
        let [first, end] = range.map(|tile| code.narrowed(tile, tiles + 1) * keys);
        let bounds = [code.value(&first.floor_div(length)), code.value(&(end + (length - 1)).floor_div(length))];
        probe = code.repeat_between(bounds, ceil_div(tiles * keys, length), &[probe], |code, trip, probe| {
            let mut origin = origin.clone();
            origin[DEPTH] = trip * length;
            let points = space.place(code, &layout, &origin, axes, grain).points;
            let values = Evaluation::new((space, formula), points).values(code, node);
            vec![values.into_iter().fold(probe[0], |probe, value| Fma::emit(&mut code.b, value, zero, probe))]
        })[0];
    }
    let is_nan = CmpF::emit(&mut code.b, probe, probe, FloatPredicate::Uno);
    code.in_any_thread(is_nan)
}
