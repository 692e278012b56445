//! Identities of wrapping integers.

use ptxir_core::interfaces::Folded;
use ptxir_core::{Ir, Op, OpState, Rewriter, Value};

use super::{emit, known, pair, pair_of, replace};
use crate::arith::{AddI, Meaning, MulI, Scalar, SubI, XOrI};

/// `(a - b) + b => a`, either way round.
pub(crate) fn add_undoes_sub(op: Op, ir: &Ir) -> Option<Folded> {
    let (lhs, rhs) = pair(ir, op);
    let undo = |difference, added| pair_of::<SubI>(ir, difference).filter(|&(_, b)| b == added);
    Some(undo(lhs, rhs).or_else(|| undo(rhs, lhs))?.0.into())
}

/// The other one of a pair that has `value`.
fn other((a, b): (Value, Value), value: Value) -> Option<Value> {
    if b == value { Some(a) } else { (a == value).then_some(b) }
}

/// `(a + b) - b => a` and `a - (a - b) => b`
pub(crate) fn sub_undoes(op: Op, ir: &Ir) -> Option<Folded> {
    let (lhs, rhs) = pair(ir, op);
    let of_sum = pair_of::<AddI>(ir, lhs).and_then(|terms| other(terms, rhs));
    Some(of_sum.or_else(|| Some(pair_of::<SubI>(ir, rhs).filter(|&(a, _)| a == lhs)?.1))?.into())
}

/// `(a ^ b) ^ b => a`, in any order.
pub(crate) fn xor_undoes(op: Op, ir: &Ir) -> Option<Folded> {
    let (lhs, rhs) = pair(ir, op);
    let undo = |mixed, again| other(pair_of::<XOrI>(ir, mixed)?, again);
    Some(undo(lhs, rhs).or_else(|| undo(rhs, lhs))?.into())
}

/// `x op x => 0`
pub(crate) fn cancels(op: Op, ir: &Ir) -> Option<Folded> {
    let (lhs, rhs) = pair(ir, op);
    (lhs == rhs).then(|| known(ir, op, 0))?
}

/// `x % 1 => 0`
pub(crate) fn remainder_of_one(op: Op, ir: &Ir) -> Option<Folded> {
    (Scalar::of(ir, pair(ir, op).1)?.unsigned() == 1).then(|| known(ir, op, 0))?
}

/// `(x op a) op b => x op (a op b)` for an associative op. The new op promises nothing about overflow.
pub(crate) fn reassociate(op: Op, rw: &mut Rewriter) -> Option<()> {
    let (lhs, rhs) = pair(rw, op);
    let outer = Scalar::of(rw, rhs)?;
    let (x, inner) = pair(rw, rw.defining_op(lhs).filter(|&inner| inner != op && rw.def(inner) == rw.def(op))?);
    let both = rw.interface::<Meaning>(op)?.evaluate(op, rw, &[Scalar::of(rw, inner)?, outer], 0)?;
    let mut state = OpState::new(rw, rw.name_id(op), rw.location(op));
    state.operands.extend([x, emit(rw, both, x)?]);
    state.result_types.push(rw.ty(x));
    let new = rw.create(&state);
    replace(rw, op, rw.result(new, 0))
}

/// An addition or subtraction with one constant operand, as `(x, sign, c)` for `sign * x + c`.
fn as_offset(ir: &Ir, op: Op) -> Option<(Value, i128, Scalar)> {
    let is_sub = ir.is::<SubI>(op);
    let (lhs, rhs) = (is_sub || ir.is::<AddI>(op)).then(|| pair(ir, op))?;
    let sign = if is_sub { -1 } else { 1 };
    match Scalar::of(ir, rhs) {
        Some(c) => Some((lhs, 1, c.with_bits(sign * c.signed()))),
        None => Some((rhs, sign, Scalar::of(ir, lhs)?)),
    }
}

/// `(x + a) - b => x + (a - b)`, and so on for all pairs of additions and subtractions of constants.
pub(crate) fn merge_offsets(op: Op, rw: &mut Rewriter) -> Option<()> {
    let (middle, outer_sign, outer) = as_offset(rw, op)?;
    let (x, inner_sign, inner) = as_offset(rw, rw.defining_op(middle).filter(|&inner| inner != op)?)?;
    let offset = emit(rw, outer.with_bits(outer_sign * inner.signed() + outer.signed()), x)?;
    let value = if outer_sign == inner_sign { AddI::emit(rw, x, offset) } else { SubI::emit(rw, offset, x) };
    replace(rw, op, value)
}

/// `a + b * -1 => a - b`, either way round.
pub(crate) fn add_negated(op: AddI, rw: &mut Rewriter) -> Option<()> {
    let (lhs, rhs) = pair(rw, op);
    let negated =
        |value| pair_of::<MulI>(rw, value).filter(|&(_, c)| Scalar::of(rw, c).is_some_and(Scalar::is_all_ones));
    let (a, (b, _)) = Some(lhs).zip(negated(rhs)).or_else(|| Some(rhs).zip(negated(lhs)))?;
    let difference = SubI::emit(rw, a, b);
    replace(rw, op, difference)
}
