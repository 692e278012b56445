//! Repeating the body of a loop.

use ptxir_core::{Builder, Ir, Mapping, Op, Result, Value, View, ensure, remark};
use ptxir_dialects::affine::{For, Yield};

use super::domain::domain;
use super::edit::{guarded, inner_first};
use super::index::{Index, variable};
use super::obstacle::{Obstacle, require};
use super::range::{FACTOR_LIMIT, Range, unproved};
use super::write::materialize;
use crate::{Pass, pass};

/// The most ops that one loop may become.
const GROWTH_LIMIT: usize = 1 << 18;
const FULL: i64 = -1;

pass! {
    /// Unrolls the innermost affine loops.
    AffineLoopUnroll = "affine-loop-unroll" {
        /// How many trips become one; -1 unrolls fully.
        unroll_factor: i64 = 4,
        /// The same as `unroll-factor=-1`.
        unroll_full: bool = false,
        /// Also unrolls, fully, a loop with fewer trips than the factor.
        unroll_up_to_factor: bool = false,
        /// When unrolling fully, unrolls every loop of at most so many trips, innermost or not, and no other.
        unroll_full_threshold: Option<u32> = None,
        /// How often to unroll the loops that are then innermost.
        unroll_num_reps: u32 = 1,
        /// Fully unrolls the loop for the remaining trips, if their number is constant.
        cleanup_unroll: bool = false,
    }
}

impl Pass for AffineLoopUnroll {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        let factor = if self.unroll_full { FULL } else { self.unroll_factor };
        ensure!(
            ir,
            root,
            factor == FULL || (1..=FACTOR_LIMIT).contains(&factor),
            "cannot be unrolled: 'unroll-factor' must be -1, or from 1 to 2^24"
        );
        let threshold = self.unroll_full_threshold.filter(|_| factor == FULL);
        for _ in 0..self.unroll_num_reps {
            let (mut loops, revision) = (inner_first(ir, root), ir.revision());
            loops.retain(|&op| threshold.is_some() || !ir.walk(op).skip(1).any(|inner| ir.is::<For>(inner)));
            for op in loops {
                if let Err(obstacle) = self.unroll(ir, op, factor, threshold) {
                    remark!(ir, op, "not unrolled: {obstacle}");
                }
            }
            if ir.revision() == revision {
                break;
            }
        }
        Ok(())
    }
}

impl AffineLoopUnroll {
    fn unroll(&self, ir: &mut Ir, op: For, factor: i64, threshold: Option<u32>) -> Result<(), Obstacle> {
        let known = domain(ir, op.op());
        let range = Range::of(ir, op)?.simplified(&known);
        let trips = range.trips();
        let fits = |copies: i64| {
            require(ir.walk(op).count().saturating_mul(copies as usize) <= GROWTH_LIMIT, "the code would be too large")
        };
        if factor == FULL || trips.is_some_and(|trips| trips == factor || (trips < factor && self.unroll_up_to_factor))
        {
            let trips = trips.ok_or("the number of trips is not constant")?;
            require(threshold.is_none_or(|most| trips <= most.into()), "it has more trips than unroll-full-threshold")?;
            fits(trips)?;
            remark!(ir, op, "unrolled fully, into {trips} copies");
            unroll_fully(ir, op, &range, trips);
            return Ok(());
        }
        require(factor > 1, "the factor is 1")?;
        require(trips.is_none_or(|trips| trips > factor), "it has fewer trips than the factor")?;
        fits(factor)?;

        let mut main = Range { step: range.step * factor, ..range.clone() }.checked()?;
        let rest = match (&range.lower[..], &range.upper[..], trips) {
            ([first], _, Some(trips)) => Some(first + (trips - trips % factor) * range.step),
            ([first], [end], _) => {
                Some(known.simplify(&((end - first).ceil_div(range.step).floor_div(factor) * main.step + first)))
            }
            _ => None,
        };
        let mut cleanup = range.clone();
        if let Some(start) = &rest {
            main.upper = vec![start.clone()];
            cleanup.lower.insert(0, start.clone());
        }
        let (main, cleanup) = (main.checked()?, cleanup.simplified(&known));
        remark!(ir, op, "unrolled by {factor}");

        let (inits, b) = (op.inits(ir).to_vec(), &mut Builder::before(ir, op));
        let unrolled = main.create(b, &inits);
        let (block, counter, mut values) =
            (unrolled.block(b), variable(unrolled.induction(b)), unrolled.iter_args(b).to_vec());
        let inside = known.with(main.contains(&counter));
        for copy in 0..factor {
            let (trip, b) = (&counter + copy * range.step, &mut b.inside(block));
            // No map gives the first remaining trip under a minimum or a maximum, so there each copy tests for itself.
            let tests = range.upper.iter().filter(|_| rest.is_none()).map(|end| trip.below(end));
            values = guarded(b, &unproved(&inside, tests.collect()), &values, |b| copy_trip(b, op, &trip, &values));
        }
        Yield::build(&mut b.inside(block), &values);
        let results = unrolled.results(ir).to_vec();
        if rest.is_none() || known.rules_out(&cleanup.is_entered()) {
            ir.replace_op(op, &results);
            return Ok(());
        }
        ir.set_operand_group(op, 2, &results);
        cleanup.assign(ir, op);
        if let Some(trips) = cleanup.trips().filter(|&trips| trips == 1 || self.cleanup_unroll) {
            unroll_fully(ir, op, &cleanup, trips);
        }
        Ok(())
    }
}

/// Replaces a loop by a copy of its body for each of its trips, which [`Range::trips`] counted.
pub(super) fn unroll_fully(ir: &mut Ir, op: For, range: &Range, trips: i64) {
    let (inits, b) = (op.inits(ir).to_vec(), &mut Builder::before(ir, op));
    let results =
        (0..trips).fold(inits, |values, trip| copy_trip(b, op, &(&range.lower[0] + trip * range.step), &values));
    ir.replace_op(op, &results);
}

fn copy_trip(b: &mut Builder, op: For, counter: &Index, carried: &[Value]) -> Vec<Value> {
    let (block, own) = (op.block(b), op.induction(b));
    let counter = if b.is_used(own) { materialize(b, counter) } else { own };
    b.inline_clone(block, &[&[counter], carried].concat(), &mut Mapping::new())
}
