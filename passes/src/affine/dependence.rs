//! Which accesses must keep their order.

use std::fmt::{self, Display};

use ptxir_core::{Ir, Op, Value, View};
use ptxir_dialects::affine::For;

use super::access::{ANY_ORDER, Access, Conflict};
use super::domain::{counters, repeats};
use super::index::{Condition, Index, Var, two_trips};
use super::obstacle::{Obstacle, describe, require};
use super::sets::{Emptiness, Set};
use crate::analysis::Aliases;

/// The most pairs of accesses that one question compares.
const PAIR_LIMIT: usize = 1 << 17;

/// Which of two dependent accesses write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DependenceKind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    /// Two writes.
    Output,
}

/// By how much a loop's counter is greater at the target of a dependence than at its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Distance {
    /// The least value, if there is a bound.
    pub low: Option<i64>,
    /// The greatest value, if there is a bound.
    pub high: Option<i64>,
}

impl Distance {
    /// How the source's counter compares with the target's: `<`, `<=`, `=`, `>=`, `>`, or `*` for any.
    pub fn direction(self) -> &'static str {
        match (self.low, self.high) {
            (Some(0), Some(0)) => "=",
            (Some(1..), _) => "<",
            (Some(0), _) => "<=",
            (_, Some(..0)) => ">",
            (_, Some(0)) => ">=",
            _ => "*",
        }
    }
}

impl Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let end = |bound: Option<i64>| bound.map(|bound| bound.to_string()).unwrap_or_default();
        match (self.low, self.high) {
            (None, None) => write!(f, "*"),
            (low, high) if low == high => write!(f, "{}", end(low)),
            (low, high) => write!(f, "{}..{}", end(low), end(high)),
        }
    }
}

/// Two accesses that may touch one cell, of which at least one writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dependence {
    /// The one that runs first.
    pub source: Op,
    /// The one that runs later.
    pub target: Op,
    /// Which of them write.
    pub kind: DependenceKind,
    /// The memref that both name, if they name one.
    pub memref: Option<Value>,
    /// Whether it stands only because the analysis could not decide.
    pub is_assumed: bool,
    conflict: Conflict,
    /// The distance in each loop.
    gaps: Vec<Index>,
    ends: [String; 2],
}

impl Dependence {
    /// The distance in each counter of the loops around both accesses, outermost first.
    pub fn distances(&self) -> Vec<Distance> {
        let runs = &self.conflict.runs;
        self.gaps.iter().map(|gap| Distance { low: runs.lowest(gap), high: runs.highest(gap) }).collect()
    }

    /// The pairs of runs that touch one cell.
    pub(super) fn runs(&self) -> &Set<Var> {
        &self.conflict.runs
    }

    /// The same, with the distance between the counters of two loops that are seen as one.
    pub(super) fn across(mut self, gap: Index) -> Self {
        self.gaps.push(gap);
        self
    }

    /// The part of it that meets a condition, if there may be any.
    pub(super) fn narrowed(&self, condition: &Condition) -> Option<Self> {
        let mut narrowed = (!self.runs().rules_out(std::slice::from_ref(condition))).then(|| self.clone())?;
        narrowed.conflict.runs.extend([condition.clone()]);
        Some(narrowed)
    }

    /// The dependence of `target` on `source` in those runs of a conflict that meet `order`, if there may be any.
    fn new(
        ir: &Ir,
        [source, target]: [&Access; 2],
        conflict: &Conflict,
        scope: Option<Op>,
        order: &[Condition],
    ) -> Option<Self> {
        let emptiness = Some(conflict.runs.emptiness(order)).filter(|&emptiness| emptiness != Emptiness::Empty)?;
        let runs = conflict.runs.with(order.iter().cloned());
        let gap = |&counter: &_| match scope.is_some_and(|scope| ir.is_defined_inside(counter, scope)) {
            true => two_trips(counter).1 - two_trips(counter).0,
            false => 0.into(),
        };
        let named = |access: &Access| access.place.as_ref().map(|place| place.memref);
        let loops = around_both(ir, source.op, target.op);
        Some(Self {
            source: source.op,
            target: target.op,
            kind: match (source.writes, target.writes) {
                (true, true) => DependenceKind::Output,
                (true, false) => DependenceKind::Flow,
                (false, _) => DependenceKind::Anti,
            },
            memref: named(source).filter(|&memref| named(target) == Some(memref)),
            is_assumed: emptiness == Emptiness::Unknown || !conflict.is_precise,
            conflict: Conflict { runs, is_precise: conflict.is_precise },
            gaps: loops.into_iter().flat_map(|op| counters(ir, op)).map(gap).collect(),
            ends: [source.op, target.op].map(|op| describe(ir, op)),
        })
    }
}

impl Display for Dependence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            DependenceKind::Flow => "flow",
            DependenceKind::Anti => "anti",
            DependenceKind::Output => "output",
        };
        let (assumed, [source, target]) = (if self.is_assumed { "assumed " } else { "" }, &self.ends);
        write!(f, "{assumed}{kind} dependence from {source} to {target}")?;
        let distances = self.distances();
        if distances.is_empty() {
            return Ok(());
        }
        let list = |item: fn(&Distance) -> String| distances.iter().map(item).collect::<Vec<_>>().join(", ");
        write!(f, ", direction ({}), distance ({})", list(|each| each.direction().into()), list(Distance::to_string))
    }
}

/// The ops that hold both, outermost first.
fn around_both(ir: &Ir, a: Op, b: Op) -> Vec<Op> {
    let [a, b] = [a, b].map(|op| ir.ancestors(op).skip(1).collect::<Vec<_>>());
    a.into_iter().rev().zip(b.into_iter().rev()).take_while(|(a, b)| a == b).map(|(op, _)| op).collect()
}

/// That the twins of the loop's counters name a later trip.
pub(super) fn later_trip(ir: &Ir, op: For) -> Vec<Condition> {
    let (first, second) = two_trips(op.induction(ir));
    vec![first.below(second)]
}

/// Answers questions about the order of accesses. It holds only [`Aliases`], so one serves across the edits of this
/// module. Where it cannot decide, there is a dependence.
#[derive(Debug)]
pub struct Dependences {
    pub(super) aliases: Aliases,
}

impl Dependences {
    /// For the loops in `root`. Given a module, it also follows the calls in it.
    pub fn new(ir: &Ir, root: impl View) -> Self {
        Self { aliases: Aliases::new(ir, root) }
    }

    /// Every dependence between two ops inside `nest`, once for each counter that carries it, and once more if it holds
    /// within a trip of all loops around both.
    ///
    /// # Errors
    /// If there are too many accesses to compare.
    pub fn all(&self, ir: &Ir, nest: Op) -> Result<Vec<Dependence>, Obstacle> {
        let (accesses, mut found) = (self.accesses(ir, nest), Vec::new());
        for (source, target) in pairs(&accesses, &accesses)? {
            let mut add =
                |scope, order: Vec<Condition>| found.extend(self.between(ir, [source, target], scope, &[order]));
            let around = around_both(ir, source.op, target.op);
            for &carrier in around.iter().skip_while(|&&op| op != nest).filter(|&&op| repeats(ir, op)) {
                let mut order = Vec::new();
                for (first, second) in counters(ir, carrier).iter().map(|&counter| two_trips(counter)) {
                    add(Some(carrier), [&order[..], &[first.below(&second)]].concat());
                    order.push(first.equals(second));
                }
                if order.is_empty() {
                    add(Some(carrier), Vec::new());
                }
            }
            if source.op != target.op && std::ptr::from_ref(source) < std::ptr::from_ref(target) {
                add(None, Vec::new());
            }
        }
        Ok(found)
    }

    pub(super) fn accesses(&self, ir: &Ir, op: impl View) -> Vec<Access> {
        Access::all(ir, &self.aliases, op.op())
    }

    /// The dependence of one access on another, in runs that meet one of `orders`.
    pub(super) fn between(
        &self,
        ir: &Ir,
        both: [&Access; 2],
        scope: Option<Op>,
        orders: &[Vec<Condition>],
    ) -> Option<Dependence> {
        let conflict = both[0].conflict(both[1], ir, &self.aliases, scope, orders)?;
        orders.iter().find_map(|order| Dependence::new(ir, both, &conflict, scope, order))
    }

    /// Fails with the first dependence of a target on a source, in runs that meet one of `orders`.
    pub(super) fn forbid(
        &self,
        ir: &Ir,
        [sources, targets]: [&[Access]; 2],
        scope: Option<Op>,
        orders: &[Vec<Condition>],
    ) -> Result<(), Obstacle> {
        let found = pairs(sources, targets)?.find_map(|both| self.between(ir, both.into(), scope, orders));
        found.map_or(Ok(()), |dependence| Err(dependence.into()))
    }

    /// Fails if the two lists have a dependence in any trips of the loops inside `scope`.
    pub(super) fn keep_apart(&self, ir: &Ir, both: [&[Access]; 2], scope: Option<Op>) -> Result<(), Obstacle> {
        self.forbid(ir, both, scope, ANY_ORDER)
    }
}

/// Each source with each target, where one of them writes. Those where the source does come first.
pub(super) fn pairs<'a>(
    sources: &'a [Access],
    targets: &'a [Access],
) -> Result<impl Iterator<Item = (&'a Access, &'a Access)>, Obstacle> {
    let [(source_writes, source_reads), (target_writes, target_reads)] =
        [sources, targets].map(|accesses| accesses.iter().partition::<Vec<_>, _>(|access| access.writes));
    let count = source_writes.len() * targets.len() + source_reads.len() * target_writes.len();
    require(count <= PAIR_LIMIT, "there are too many accesses to compare")?;
    let product = |sources: Vec<&'a Access>, targets: Vec<&'a Access>| {
        (0..sources.len() * targets.len())
            .map(move |index| (sources[index / targets.len()], targets[index % targets.len()]))
    };
    Ok(product(source_writes.clone(), target_reads)
        .chain(product(source_reads, target_writes.clone()))
        .chain(product(source_writes, target_writes)))
}
