//! Merging loops that work on the same data.

use std::cell::LazyCell;
use std::fmt::{self, Display};
use std::str::FromStr;

use ptxir_core::{Block, Builder, InsertPoint, Ir, Op, Result, Value, View, remark};
use ptxir_dialects::affine::{For, Yield};
use rustc_hash::FxHashSet;

use super::access::Access;
use super::dependence::{Dependence, Dependences, Obstacle, describe, pairs, require};
use super::domain::domain;
use super::index::{Index, Var, materialize, variable};
use super::range::{Range, guarded, move_body, unproved};
use super::reduction::Parallelism;
use super::sets::Set;
use crate::{Pass, pass, pass_option};

/// How many ops back a loop looks for a partner, which keeps long blocks linear.
const WINDOW: usize = 64;
/// The most accesses in a fused loop. Each is compared with every other.
const MOST_ACCESSES: usize = 128;
/// By how many trips the distances may differ, for a delay of the second loop to be worth it.
const MOST_LAG: i64 = 16;

/// Which loops [`AffineLoopFusion`] merges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FusionMode {
    /// Any two that use one buffer.
    Greedy,
    /// Those where the second reads a buffer that the first writes.
    Producer,
    /// Those that read one buffer, unless the second also reads what the first writes.
    Sibling,
}

const MODES: [(FusionMode, &str); 3] =
    [(FusionMode::Greedy, "greedy"), (FusionMode::Producer, "producer"), (FusionMode::Sibling, "sibling")];

impl FromStr for FusionMode {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        MODES.iter().find(|mode| mode.1 == text).map(|mode| mode.0).ok_or("expected greedy, producer or sibling")
    }
}

impl Display for FusionMode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(MODES[*self as usize].1)
    }
}

pass_option!(FusionMode);

pass! {
    /// Merges affine loops of one block that use the same buffer, outermost first. No trip is repeated or dropped.
    AffineLoopFusion = "affine-loop-fusion" {
        /// Which loops to merge: greedy, producer or sibling.
        mode: FusionMode = FusionMode::Greedy,
        /// Also merges two parallel loops into a sequential one.
        maximal: bool = false,
        /// How much repeated work is allowed, as a fraction. None is ever added, so every value is met.
        compute_tolerance: f64 = 0.3,
    }
}

impl Pass for AffineLoopFusion {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        let (dependences, mut holders) = (Dependences::new(ir, root), vec![root]);
        while let Some(holder) = holders.pop() {
            let blocks: Vec<Block> = ir
                .regions(holder)
                .iter()
                .filter(|&&region| !ir.is_graph_region(region))
                .flat_map(|&region| ir.blocks(region))
                .collect();
            for block in blocks {
                for mut second in ir.ops(block).filter_map(|op| ir.cast::<For>(op)).collect::<Vec<_>>() {
                    while let Some(fused) = self.fuse_with_earlier(ir, &dependences, second) {
                        second = fused;
                    }
                }
            }
            holders.extend(
                ir.children(holder).filter(|&op| !ir.regions(op).is_empty()).collect::<Vec<_>>().into_iter().rev(),
            );
        }
        Ok(())
    }
}

impl AffineLoopFusion {
    fn fuse_with_earlier(&self, ir: &mut Ir, dependences: &Dependences, second: For) -> Option<For> {
        let earlier =
            std::iter::successors(ir.is_live(second).then(|| ir.previous_op(second))?, |&op| ir.previous_op(op));
        for first in earlier.take(WINDOW).filter_map(|op| ir.cast::<For>(op)).collect::<Vec<_>>() {
            let accesses = [first, second].map(|op| dependences.accesses(ir, op));
            if !self.is_wanted(&accesses) {
                continue;
            }
            let name = describe(ir, first.op());
            match Fusion::plan(ir, dependences, [first, second], &accesses, self.maximal) {
                Ok(fusion) => {
                    remark!(ir, second, "fused with {name}");
                    return Some(fusion.apply(ir));
                }
                Err(obstacle) => remark!(ir, second, "not fused with {name}: {obstacle}"),
            }
        }
        None
    }

    fn is_wanted(&self, [first, second]: &[Vec<Access>; 2]) -> bool {
        let buffers = |accesses: &[Access], writes: bool| -> FxHashSet<Value> {
            accesses.iter().filter(|access| access.writes == writes).filter_map(|access| access.buffer).collect()
        };
        let share =
            |first_writes, second_writes| !buffers(first, first_writes).is_disjoint(&buffers(second, second_writes));
        match self.mode {
            FusionMode::Greedy => share(true, false) || share(false, false) || share(true, true) || share(false, true),
            FusionMode::Producer => share(true, false),
            FusionMode::Sibling => share(false, false) && !share(true, false),
        }
    }
}

/// Two loops as one, which counts as the first does.
struct Fusion {
    loops: [For; 2],
    /// Each loop's range, in terms of the new counter.
    ranges: [Range; 2],
    /// By how much the new counter is greater than the second loop's.
    lag: Index,
    hull: Range,
    /// The ops between the two that must follow the first.
    postponed: Vec<Op>,
    known: Set<Var>,
}

impl Fusion {
    fn plan(
        ir: &Ir,
        dependences: &Dependences,
        loops: [For; 2],
        accesses: &[Vec<Access>; 2],
        is_maximal: bool,
    ) -> Result<Self, Obstacle> {
        require(accesses[0].len() + accesses[1].len() <= MOST_ACCESSES, "the body would be too large")?;
        let postponed = postponed(ir, dependences, loops, accesses)?;
        let known = domain(ir, loops[0].op());
        let [first, second] = loops.map(|op| Range::of(ir, op).map(|range| range.simplified(&known)));
        let (first, second) = (first?, second?);
        require(first.step == second.step, "their steps differ")?;

        let [i, j] = loops.map(|op| variable(op.induction(ir)));
        let mut found = Vec::new();
        for both in pairs(&accesses[0], &accesses[1])? {
            let dependence = dependences.between(ir, both.into(), None, &[Vec::new()]);
            found.extend(dependence.map(|dependence| dependence.across(&j - &i)));
        }
        let is_parallel = |op| matches!(dependences.parallelism(ir, op), Parallelism::Parallel);
        let must_stay_parallel = LazyCell::new(|| !is_maximal && loops.into_iter().all(is_parallel));
        let meeting = |condition| found.iter().find_map(|dependence| dependence.narrowed(&condition));
        let try_lag = |lag: &Index| {
            if let Some(reversed) = meeting((&j + lag).below(&i)) {
                return Err(reversed.into());
            }
            if let Some(carried) = meeting(i.below(&j + lag)).filter(|_| *must_stay_parallel) {
                return Err(Obstacle::Other(format!(
                    "two parallel loops would become sequential through the {carried}"
                )));
            }
            let ranges = [first.clone(), second.map(|bound| bound + lag).checked()?];
            Ok((hull(&known, &ranges)?, ranges))
        };
        let mut refusal = None;
        for lag in lags([&first, &second], &found, &(&i - &j)) {
            match try_lag(&lag) {
                Ok((hull, ranges)) => return Ok(Self { loops, ranges, lag, hull, postponed, known }),
                Err(obstacle) => refusal = refusal.or(Some(obstacle)),
            }
        }
        Err(refusal.unwrap_or_else(|| "their trips cannot be lined up".into()))
    }

    fn apply(self, ir: &mut Ir) -> For {
        let inits = self.loops.map(|op| op.inits(ir).to_vec());
        let b = &mut Builder::before(ir, self.loops[1]);
        let fused = self.hull.create(b, &inits.concat());
        let (block, counter, carried) = (fused.block(b), variable(fused.induction(b)), fused.iter_args(b).to_vec());
        let (known, results) = (self.known.with(self.hull.contains(&counter)), fused.results(b).to_vec());
        let (mut next, counters) = (Vec::new(), [counter.clone(), &counter - &self.lag]);
        for ((op, range), own_counter) in self.loops.into_iter().zip(&self.ranges).zip(counters) {
            let own = next.len()..next.len() + op.inits(b).len();
            let (body, tests) = (op.block(b), unproved(&known, range.contains(&counter)));
            next.extend(guarded(&mut b.inside(block), &tests, &carried[own.clone()], |b| {
                let own_counter = materialize(b, &own_counter);
                move_body(b, body, &[&[own_counter], &carried[own.clone()]].concat())
            }));
            b.replace_op(op, &results[own]);
        }
        Yield::build(&mut b.inside(block), &next);
        let after = InsertPoint::after(ir, fused);
        self.postponed.into_iter().for_each(|op| ir.move_op(op, after));
        fused
    }
}

/// The lags worth trying: those that line up the counters and the first trips, and then the least that no dependence
/// forbids. `lead` is by how much the first counter is greater than the second.
fn lags([first, second]: [&Range; 2], found: &[Dependence], lead: &Index) -> impl Iterator<Item = Index> {
    let starts = first.first().and_then(|first| Ok(first - second.first()?)).ok();
    let mut plain: Vec<Index> = [0.into()].into_iter().chain(starts.clone()).collect();
    plain.dedup();
    plain.sort_by_key(|lag| {
        let moved = second.map(|bound| bound + lag);
        moved.lower != first.lower || moved.upper != first.upper
    });
    let least = move || {
        let lag = found
            .iter()
            .try_fold(None, |most, dependence| Some(most.max(Some(dependence.runs().highest(lead)?))))??;
        let slack = first.trips().map_or(MOST_LAG, |trips| MOST_LAG.min((trips - 1) / 2)) * first.step;
        found.iter().all(|dependence| dependence.runs().implies(&lead.at_least(lag - slack))).then(|| lag.into())
    };
    let is_in_step = move |lag: &Index| {
        first.step == 1 || starts.as_ref().is_some_and(|starts| (starts - lag).modulo(first.step) == 0.into())
    };
    plain.into_iter().chain(std::iter::once_with(least).flatten()).filter(is_in_step)
}

/// The ops between two loops that depend on the first. Fails if the second depends on one of them, or uses a result of
/// the first.
fn postponed(
    ir: &Ir,
    dependences: &Dependences,
    [first, second]: [For; 2],
    accesses: &[Vec<Access>; 2],
) -> Result<Vec<Op>, Obstacle> {
    let (mut ops, mut later) = (vec![first.op()], Vec::new());
    let used = |ops: &[Op], op: Op| {
        ir.walk(op)
            .flat_map(|inner| ir.operands(inner))
            .filter_map(|&value| ir.defining_op(value))
            .find(|producer| ops.contains(producer))
    };
    for op in std::iter::successors(ir.next_op(first), |&op| ir.next_op(op)).take_while(|&op| op != second.op()) {
        let own = dependences.accesses(ir, op);
        if used(&ops, op).is_some()
            || [&accesses[0], &later].iter().any(|earlier| dependences.keep_apart(ir, [earlier, &own], None).is_err())
        {
            ops.push(op);
            later.extend(own);
        }
    }
    if let Some(producer) = used(&ops, second.op()) {
        return Err(Obstacle::Other(format!("it needs the result of {}", describe(ir, producer))));
    }
    dependences.keep_apart(ir, [&later, &accesses[1]], None)?;
    Ok(ops.split_off(1))
}

/// A range with the trips of both, if the same one always starts first and the same one always ends last.
fn hull(known: &Set<Var>, [a, b]: &[Range; 2]) -> Result<Range, Obstacle> {
    // Whether the tightest of `wide` is never tighter than the tightest of `narrow`.
    let covers = |wide: &[Index], narrow: &[Index], sign: i64| {
        wide.iter().all(|bound| narrow.iter().any(|other| known.implies(&(other * sign).at_least(bound * sign))))
    };
    let wider = |a: &Vec<Index>, b: &Vec<Index>, sign| {
        [(a, b), (b, a)].into_iter().find(|(wide, narrow)| covers(wide, narrow, sign)).map(|both| both.0.clone())
    };
    let (lower, upper) =
        wider(&a.lower, &b.lower, 1).zip(wider(&a.upper, &b.upper, -1)).ok_or("their bounds cannot be compared")?;
    require(
        !known.rules_out(
            &Range { lower: [&a.lower[..], &b.lower].concat(), upper: [&a.upper[..], &b.upper].concat(), step: 1 }
                .is_entered(),
        ),
        "they would share no trip",
    )?;
    Ok(Range { lower, upper, step: a.step })
}
