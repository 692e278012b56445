//! Identities of comparisons and selections.

use ptxir_core::interfaces::Folded;
use ptxir_core::{Ir, Rewriter, Type, Value};

use super::{emit, known, pair, pair_of, replace};
use crate::arith::{CmpF, CmpI, ExtSI, ExtUI, FloatPredicate, IntPredicate, Scalar, Select, XOrI};

/// A comparison of a value with itself, or with an end of its range that settles it.
pub(crate) fn settled_int(op: CmpI, ir: &Ir) -> Option<Folded> {
    let ((lhs, rhs), predicate) = (pair(ir, op), op.predicate(ir));
    if lhs == rhs {
        let any = Scalar::zero(ir, Type::I1)?;
        return known(ir, op, predicate.holds(any, any).into());
    }
    let bound = Scalar::of(ir, rhs)?;
    // If the ends of both ranges and the bound itself agree, so does all between them.
    let probes =
        [0, -1, bound.sign_bit(), bound.sign_bit() - 1].map(|bits| predicate.holds(bound.with_bits(bits), bound));
    let at_bound = predicate.holds(bound, bound);
    (probes == [at_bound; 4]).then(|| known(ir, op, at_bound.into()))?
}

/// `ext(b) != 0 => b` and `b == true => b` for a boolean `b`.
pub(crate) fn tests_boolean(op: CmpI, ir: &Ir) -> Option<Folded> {
    let (lhs, bound) = (op.lhs(ir), Scalar::of(ir, op.rhs(ir))?);
    let (flag, when_set) = match lhs {
        _ if let Some(extension) = ir.producer::<ExtUI>(lhs) => (extension.input(ir), 1),
        _ if let Some(extension) = ir.producer::<ExtSI>(lhs) => (extension.input(ir), -1),
        _ => (lhs, 1),
    };
    let outcomes = [0, when_set].map(|bits| op.predicate(ir).holds(bound.with_bits(bits), bound));
    (ir.ty(flag) == ir.ty(op.result(ir)) && outcomes == [false, true]).then_some(flag.into())
}

/// `c < x => x > c`
pub(crate) fn bound_to_right(op: CmpI, rw: &mut Rewriter) -> Option<()> {
    let ((lhs, rhs), predicate) = (pair(rw, op), op.predicate(rw));
    (rw.constant(lhs).is_some() && rw.constant(rhs).is_none()).then(|| {
        rw.set_operands(op, &[rhs, lhs]);
        op.set_predicate(rw, predicate.swapped());
    })
}

/// A comparison that is always false or true, or that has a NaN operand.
pub(crate) fn settled_float(op: CmpF, ir: &Ir) -> Option<Folded> {
    let has_nan = || ir.operands(op).iter().any(|&value| Scalar::of(ir, value).is_some_and(|c| c.float().is_nan()));
    let is_settled = matches!(op.predicate(ir), FloatPredicate::False | FloatPredicate::True) || has_nan();
    is_settled.then(|| known(ir, op, op.predicate(ir).holds(f64::NAN, f64::NAN).into()))?
}

/// `x`, if `value` is `x ^ true`.
fn negated(ir: &Ir, value: Value) -> Option<Value> {
    let (x, mask) = pair_of::<XOrI>(ir, value)?;
    Scalar::of(ir, mask)?.is_all_ones().then_some(x)
}

/// `!(a < b) => a >= b`
pub(crate) fn negates_comparison(op: XOrI, rw: &mut Rewriter) -> Option<()> {
    let compare = rw.producer::<CmpI>(negated(rw, op.result(rw))?)?;
    let opposite = CmpI::emit(rw, compare.lhs(rw), compare.rhs(rw), compare.predicate(rw).negated());
    replace(rw, op, opposite)
}

/// The constants that a select between booleans chooses from.
fn boolean_arms(op: Select, ir: &Ir) -> Option<[Scalar; 2]> {
    let arms = [Scalar::of(ir, op.true_value(ir))?, Scalar::of(ir, op.false_value(ir))?];
    (ir.ty(op.condition(ir)) == ir.ty(op.result(ir))).then_some(arms)
}

/// A select whose choice is known or makes no difference.
pub(crate) fn settled_select(op: Select, ir: &Ir) -> Option<Folded> {
    let (condition, yes, no) = (op.condition(ir), op.true_value(ir), op.false_value(ir));
    if let Some(choice) = Scalar::of(ir, condition) {
        return Some(if choice.is_zero() { no } else { yes }.into());
    }
    if yes == no {
        return Some(yes.into());
    }
    if boolean_arms(op, ir).is_some_and(|arms| arms.map(Scalar::is_zero) == [false, true]) {
        return Some(condition.into());
    }
    let compare =
        ir.producer::<CmpI>(condition).filter(|&compare| [(yes, no), (no, yes)].contains(&pair(ir, compare)))?;
    match compare.predicate(ir) {
        IntPredicate::Eq => Some(no.into()),
        IntPredicate::Ne => Some(yes.into()),
        _ => None,
    }
}

/// `select(!c, a, b) => select(c, b, a)`
pub(crate) fn selects_by_negation(op: Select, rw: &mut Rewriter) -> Option<()> {
    let operands = [negated(rw, op.condition(rw))?, op.false_value(rw), op.true_value(rw)];
    rw.set_operands(op, &operands);
    Some(())
}

/// `select(c, select(c, a, _), b) => select(c, a, b)`, in either arm.
pub(crate) fn selects_twice(op: Select, rw: &mut Rewriter) -> Option<()> {
    let (arm, inner) = [1, 2].into_iter().find_map(|arm| {
        let inner = rw.producer::<Select>(rw.operands(op)[arm])?;
        (inner != op && inner.condition(rw) == op.condition(rw)).then_some((arm, inner))
    })?;
    let value = rw.operands(inner)[arm];
    rw.set_operand(op, arm, value);
    Some(())
}

/// `select(c, false, true) => !c`
pub(crate) fn selects_opposite(op: Select, rw: &mut Rewriter) -> Option<()> {
    let [_, set] = boolean_arms(op, rw).filter(|arms| arms.map(Scalar::is_zero) == [true, false])?;
    let mask = emit(rw, set, op.result(rw))?;
    let opposite = XOrI::emit(rw, op.condition(rw), mask);
    replace(rw, op, opposite)
}
