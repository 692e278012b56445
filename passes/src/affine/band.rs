//! Perfectly nested loops, and scanning their points in another order.

use ptxir_core::{Builder, InsertPoint, Ir, Location, Op, Value, View};
use ptxir_dialects::affine::{For, Yield};

use super::access::is_plain;
use super::domain::domain;
use super::index::{Index, Var, two_trips};
use super::obstacle::{Obstacle, require};
use super::range::Range;
use super::sets::{Atom, Expr, Set};
use super::write::materialize;

/// The most bounds that a projection may have.
const BOUND_LIMIT: usize = 128;
/// The most loops in a band. The orders to rule out grow with its square.
const DEPTH_LIMIT: usize = 12;

/// The loop and those perfectly nested in it, outermost first. None carries values, and beside the next loop each
/// holds only ops without effects. It gives at most twelve.
pub fn perfect_band(ir: &Ir, outermost: For) -> Vec<For> {
    std::iter::successors(Some(outermost), |&outer| only_loop(ir, outer)).take(DEPTH_LIMIT).collect()
}

fn only_loop(ir: &Ir, outer: For) -> Option<For> {
    let mut ops = ir.ops(outer.block(ir)).filter(|&op| !is_plain(ir, op));
    let inner = ir.cast::<For>(ops.next()?).filter(|inner| inner.inits(ir).is_empty());
    inner.filter(|_| outer.inits(ir).is_empty() && ops.nth(1).is_none())
}

/// Whether the loop is in the perfect band of the one around it.
pub(super) fn continues_band(ir: &Ir, op: For) -> bool {
    ir.parent_op(op).and_then(|outer| ir.cast(outer)).and_then(|outer| only_loop(ir, outer)).is_some()
}

/// One loop of a planned nest.
#[derive(Clone)]
pub(super) struct Level {
    pub(super) counter: Var,
    pub(super) range: Range,
    pub(super) location: Location,
}

/// The points of perfectly nested loops. A loop whose bounds involve another has step 1.
pub(super) struct Band {
    loops: Vec<For>,
    pub(super) levels: Vec<Level>,
    /// What each loop's counter equals, in terms of the levels' counters.
    values: Vec<Index>,
    /// What holds around the band.
    pub(super) known: Set<Var>,
}

impl Band {
    pub(super) fn of(ir: &Ir, loops: &[For]) -> Result<Self, Obstacle> {
        let outermost = *loops.first().ok_or("there is no loop")?;
        require(outermost.inits(ir).is_empty(), "it carries values")?;
        require(perfect_band(ir, outermost).starts_with(loops), "the loops are not perfectly nested")?;
        let counters: Vec<Var> = loops.iter().map(|op| Var::of(op.induction(ir))).collect();
        let ranges = loops.iter().map(|&op| Range::of(ir, op)).collect::<Result<Vec<_>, _>>()?;
        Range::require_total(&ranges)?;
        let uses = |range: &Range, test: &dyn Fn(Var) -> bool| range.bounds().any(|bound| bound.any_var(test));
        let is_inner = |var: Var| !counters.contains(&var) && ir.is_defined_inside(var.value, outermost);
        require(!ranges.iter().any(|range| uses(range, &is_inner)), "a bound is computed inside the nest")?;

        let mut band =
            Self { loops: loops.to_vec(), levels: Vec::new(), values: Vec::new(), known: domain(ir, outermost.op()) };
        for ((&op, &counter), range) in loops.iter().zip(&counters).zip(&ranges) {
            let is_coupled = uses(range, &|var| counters.contains(&var))
                || ranges.iter().any(|other| uses(other, &|var| var == counter));
            let range =
                range.substitute(&|var| band.position(var).map_or(Expr::var(var), |level| band.values[level].clone()));
            let (range, value) = match is_coupled && range.step != 1 {
                true => range.normalized(&Expr::var(counter))?,
                false => (range, Expr::var(counter)),
            };
            require(value.is_moderate(), "a bound or a step is too large")?;
            band.levels.push(Level { counter, range: range.checked()?, location: ir.location(op) });
            band.values.push(value);
        }
        Ok(band)
    }

    fn position(&self, var: Var) -> Option<usize> {
        self.levels.iter().position(|level| level.counter == var)
    }

    /// Whether the bounds involve a counter of the band.
    pub(super) fn is_coupled(&self, range: &Range) -> bool {
        range.bounds().any(|bound| bound.any_var(|var| self.position(var).is_some()))
    }

    /// By how much each level's counter is greater at the target of a dependence than at its source. Where a level
    /// counts trips, that is not the distance of the loop's own counter.
    pub(super) fn distances(&self) -> Vec<Index> {
        let mut numbers: Vec<Index> = Vec::new();
        for (level, value) in self.levels.iter().zip(&self.values) {
            let (own, step) = (Expr::var(level.counter), value.factor_of(level.counter));
            let first = (value - &own * step)
                .substitute(&|var| self.position(var).map_or(Expr::var(var), |level| numbers[level].clone()));
            numbers.push((own - first).floor_div(step));
        }
        let later = |var: Var| if self.position(var).is_some() { two_trips(var.value).1 } else { Expr::var(var) };
        numbers.iter().map(|number| number.substitute(&later) - number).collect()
    }

    /// The levels that visit the same points with the counters in this order. Without its last levels, the nest visits
    /// at least the projection of the points.
    pub(super) fn scan(&self, order: &[usize]) -> Result<Vec<Level>, Obstacle> {
        let conditions = self.levels.iter().flat_map(|level| level.range.contains(&Expr::var(level.counter)));
        let mut rows = conditions.map(|condition| self.linear(condition.expr)).collect::<Result<Vec<_>, _>>()?;
        let mut levels = Vec::new();
        for Level { counter, range, location } in order.iter().rev().map(|&level| &self.levels[level]) {
            let own: Vec<Index> = rows.extract_if(.., |row| row.factor_of(*counter) != 0).collect();
            let (lower, upper): (Vec<_>, Vec<_>) = own.iter().partition(|row| row.factor_of(*counter) > 0);
            for (low, high) in lower.iter().flat_map(|&low| upper.iter().map(move |&high| (low, high))) {
                let row = low * -high.factor_of(*counter) + high * low.factor_of(*counter);
                if row.any_var(|var| self.position(var).is_some()) && !rows.contains(&row) {
                    rows.push(row);
                }
            }
            require(rows.len() <= BOUND_LIMIT && rows.iter().all(Index::is_moderate), "the bounds are too intricate")?;
            let rest = |row: &Index| row - Expr::var(*counter) * row.factor_of(*counter);
            let lower: Vec<Index> =
                lower.into_iter().map(|row| (-rest(row)).ceil_div(row.factor_of(*counter))).collect();
            let upper: Vec<Index> =
                upper.into_iter().map(|row| rest(row).floor_div(-row.factor_of(*counter)) + 1).collect();
            require(!lower.is_empty() && !upper.is_empty(), "the bounds are too intricate")?;
            levels.insert(
                0,
                Level {
                    counter: *counter,
                    range: Range { lower, upper, step: range.step }.checked()?,
                    location: *location,
                },
            );
        }
        Ok(levels)
    }

    /// An expression that is at least zero where `row` is, and has the band's counters only as terms of their own.
    fn linear(&self, row: Index) -> Result<Index, Obstacle> {
        let is_hidden = |atom: &Atom<Var>| {
            !matches!(atom, Atom::Var(_)) && Expr::atom(atom.clone()).any_var(|var| self.position(var).is_some())
        };
        match row.terms().iter().find(|term| is_hidden(&term.0)) {
            None => Ok(row),
            Some((atom @ Atom::Floor(both), sign @ (1 | -1)))
                if both[1].as_constant() > Some(0) && row.is_moderate() =>
            {
                let (rest, [dividend, divisor]) = (&row - Expr::atom(atom.clone()) * *sign, &**both);
                self.linear(if *sign == 1 { rest * divisor + dividend } else { (rest + 1) * divisor - 1 - dividend })
            }
            Some(_) => Err("a bound is not linear in the outer counters".into()),
        }
    }

    /// Drops the bounds of each level that those around it make needless.
    pub(super) fn simplify(&self, levels: &mut [Level]) {
        let mut known = self.known.clone();
        for Level { counter, range, .. } in levels {
            *range = range.simplified(&known);
            known.extend(range.takes(&Expr::var(*counter)));
        }
    }

    /// Puts a nest in place of the band. Its levels must include all of the band's counters.
    pub(super) fn replace(self, ir: &mut Ir, levels: &[Level]) -> Vec<For> {
        let (b, mut made) = (&mut Builder::before(ir, self.loops[0]), Vec::<(Var, Value)>::new());
        let renamed = |made: &[(Var, Value)], var: Var| {
            Expr::var(made.iter().find(|new| new.0 == var).map_or(var, |new| Var::of(new.1)))
        };
        let mut loops = Vec::new();
        for level in levels {
            b.set_current_location(level.location);
            let op = level.range.substitute(&|var| renamed(&made, var)).create(b, &[]);
            let block = op.block(b);
            let end = Yield::build(&mut b.inside(block), &[]);
            b.set_point(InsertPoint::Before(end.op()));
            made.push((level.counter, op.induction(b)));
            loops.push(op);
        }
        for (&op, value) in self.loops.iter().zip(&self.values) {
            let (counter, block, point) = (op.induction(b), op.block(b), b.point());
            let body: Vec<Op> = b
                .ops(block)
                .filter(|&inner| b.next_op(inner).is_some() && self.loops.iter().all(|own| own.op() != inner))
                .collect();
            let value = materialize(b, &value.substitute(&|var| renamed(&made, var)));
            b.replace_uses(counter, value);
            body.into_iter().for_each(|inner| b.move_op(inner, point));
        }
        ir.erase_op(self.loops[0]);
        loops
    }
}
