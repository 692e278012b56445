//! The bounds of a loop as expressions.

use ptxir_core::{Builder, Ir, Type, Value, View};
use ptxir_dialects::affine::For;

use super::domain::{domain, ranges};
use super::index::{Condition, Index, Reader, Var};
use super::obstacle::{Obstacle, require, require_acyclic};
use super::sets::{Expr, Set};
use super::write::to_map;

/// The greatest tile size, unroll factor or step. With [`Expr::is_moderate`], it keeps new bounds from overflowing.
pub(super) const FACTOR_LIMIT: i64 = 1 << 24;

/// From the greatest lower bound up to but without the least upper bound.
#[derive(Clone, Debug)]
pub(super) struct Range {
    pub(super) lower: Vec<Index>,
    pub(super) upper: Vec<Index>,
    pub(super) step: i64,
}

impl Range {
    pub(super) fn of(ir: &Ir, op: For) -> Result<Self, Obstacle> {
        require_acyclic(ir, op.op())?;
        ranges(Reader::rewriting(ir), ir, op.op()).remove(0).1.checked()
    }

    /// The range, if it can be computed with and written.
    pub(super) fn checked(self) -> Result<Self, Obstacle> {
        require(self.step <= FACTOR_LIMIT && self.bounds().all(Index::is_moderate), "a bound or a step is too large")?;
        Ok(self)
    }

    pub(super) fn bounds(&self) -> impl Iterator<Item = &Index> {
        self.lower.iter().chain(&self.upper)
    }

    /// Replaces each variable in the bounds.
    pub(super) fn substitute(&self, value: &dyn Fn(Var) -> Index) -> Self {
        self.map(&|bound| bound.substitute(value))
    }

    /// Replaces each bound.
    pub(super) fn map(&self, change: &dyn Fn(&Index) -> Index) -> Self {
        let all = |bounds: &[Index]| bounds.iter().map(change).collect();
        Self { lower: all(&self.lower), upper: all(&self.upper), step: self.step }
    }

    /// That a counter is between the bounds.
    pub(super) fn contains(&self, counter: &Index) -> Vec<Condition> {
        self.lower
            .iter()
            .map(|bound| counter.at_least(bound))
            .chain(self.upper.iter().map(|bound| counter.below(bound)))
            .collect()
    }

    /// That a counter has this value in some trip.
    pub(super) fn takes(&self, counter: &Index) -> Vec<Condition> {
        let first = self.lower.iter().cloned().reduce(Expr::max).filter(|_| self.step > 1);
        self.contains(counter)
            .into_iter()
            .chain(first.map(|first| (counter - first).modulo(self.step).equals(0)))
            .collect()
    }

    /// Fails if the bounds of inner loops cannot be computed where the outermost has no trip.
    pub(super) fn require_total(nest: &[Self]) -> Result<(), Obstacle> {
        require(!nest.iter().skip(1).flat_map(Self::bounds).any(Index::may_fault), "an inner bound may divide by zero")
    }

    /// That there is a trip.
    pub(super) fn is_entered(&self) -> Vec<Condition> {
        self.lower.iter().flat_map(|lower| self.upper.iter().map(|upper| lower.below(upper))).collect()
    }

    /// The counter in the first trip.
    pub(super) fn first(&self) -> Result<&Index, Obstacle> {
        if let [first] = &self.lower[..] { Ok(first) } else { Err("its lower bound is a maximum".into()) }
    }

    /// The number of trips, if it is always the same.
    pub(super) fn trips(&self) -> Option<i64> {
        let first = self.first().ok()?;
        let spans = self.upper.iter().map(|upper| (upper - first).ceil_div(self.step).as_constant());
        spans.collect::<Option<Vec<_>>>()?.into_iter().min().map(|trips| trips.max(0))
    }

    /// The range of the trip's number, and the counter in terms of it.
    pub(super) fn normalized(&self, number: &Index) -> Result<(Self, Index), Obstacle> {
        let first = self.first()?;
        let upper = self.upper.iter().map(|upper| (upper - first).ceil_div(self.step)).collect();
        Ok((Self { lower: vec![0.into()], upper, step: 1 }, number * self.step + first))
    }

    /// The same range where `known` holds, without the bounds that never decide.
    pub(super) fn simplified(&self, known: &Set<Var>) -> Self {
        let keep = |bounds: &[Index], sign: i64| {
            let mut kept: Vec<Index> = bounds.iter().map(|bound| known.simplify(bound)).collect();
            for position in (0..kept.len()).rev() {
                let bound = kept.remove(position);
                let decides: Vec<_> = kept.iter().map(|other| (other * sign).below(&bound * sign)).collect();
                if kept.is_empty() || !known.rules_out(&decides) {
                    kept.insert(position, bound);
                }
            }
            kept
        };
        Self { lower: keep(&self.lower, 1), upper: keep(&self.upper, -1), step: self.step }
    }

    /// Makes a loop whose block is empty.
    pub(super) fn create(&self, b: &mut Builder, inits: &[Value]) -> For {
        let [(lower, lower_operands), (upper, upper_operands)] = [&self.lower, &self.upper].map(|side| to_map(b, side));
        let op = For::build(b, &lower_operands, &upper_operands, inits, &lower, &upper, self.step);
        let (body, types) = (op.body(b), [vec![Type::INDEX], b.types(inits)].concat());
        b.add_block(body, &types);
        op
    }

    /// Gives a loop these bounds.
    pub(super) fn assign(&self, ir: &mut Ir, op: For) {
        for (group, (name, side)) in
            [("lowerBoundMap", &self.lower), ("upperBoundMap", &self.upper)].into_iter().enumerate()
        {
            let (map, operands) = to_map(ir, side);
            ir.set_attr(op, name, Some(ir.map_attr(map)));
            ir.set_operand_group(op, group, &operands);
        }
        ir.set_attr(op, "step", Some(ir.int_attr(Type::INDEX, self.step)));
    }
}

/// The conditions for a loop to have a trip that are not known to hold where it stands.
pub(super) fn entry_conditions(ir: &Ir, op: For) -> Result<Vec<Condition>, Obstacle> {
    Ok(unproved(&domain(ir, op.op()), Range::of(ir, op)?.is_entered()))
}

/// The conditions that do not follow from `known` and the others.
pub(super) fn unproved(known: &Set<Var>, mut conditions: Vec<Condition>) -> Vec<Condition> {
    for position in (0..conditions.len()).rev() {
        let condition = conditions.remove(position);
        if !known.with(conditions.iter().cloned()).implies(&condition) {
            conditions.insert(position, condition);
        }
    }
    conditions
}
