//! Integer comparisons of which only the order, or the ranges, of the two sides are known.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use ptxir_dialects::arith::{IntPredicate, Scalar};

/// Whether two integers that are so ordered, in the predicate's signedness, meet it.
pub(crate) fn holds(predicate: IntPredicate, order: Ordering) -> bool {
    predicate.holds(Scalar::index(1 + order as i64), Scalar::index(1))
}

pub(crate) fn is_unsigned(predicate: IntPredicate) -> bool {
    matches!(predicate, IntPredicate::Ult | IntPredicate::Ule | IntPredicate::Ugt | IntPredicate::Uge)
}

/// The outcome, if it is the same wherever the sides, and the first minus the second, lie in these signed ranges.
pub(crate) fn settle(
    predicate: IntPredicate,
    sides: [RangeInclusive<i64>; 2],
    difference: RangeInclusive<i64>,
) -> Option<bool> {
    if is_unsigned(predicate) && sides.iter().any(|side| *side.start() < 0) {
        return None;
    }
    let signs = difference.start().signum()..=difference.end().signum();
    let mut outcomes = signs.map(|sign| holds(predicate, sign.cmp(&0)));
    let first = outcomes.next()?;
    outcomes.all(|outcome| outcome == first).then_some(first)
}
