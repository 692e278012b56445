//! Identities that hold for every value of the operands: with wrapping, NaN and both zeros.

pub(super) mod cast;
pub(super) mod compare;
pub(super) mod floats;
pub(super) mod integers;

use ptxir_core::interfaces::{Fold, Folded};
use ptxir_core::{Declared, Ir, Op, Rewriter, Trait, Value, View};

use super::{Constant, Scalar};

/// The operands of a binary op.
fn pair(ir: &Ir, op: impl View) -> (Value, Value) {
    let operands = ir.operands(op);
    (operands[0], operands[1])
}

/// The operands of the binary op that makes `value`, if that is a `T`.
fn pair_of<T: Declared>(ir: &Ir, value: Value) -> Option<(Value, Value)> {
    Some(pair(ir, ir.producer::<T>(value)?))
}

/// The constant with these bits and the type of the op's result.
fn known(ir: &Ir, op: impl View, bits: i128) -> Option<Folded> {
    let ty = ir.ty(ir.result(op, 0));
    Some(Scalar::zero(ir, ty)?.with_bits(bits).to_attr(ir, ty)?.into())
}

/// Makes a constant of the type of `like`.
fn emit(rw: &mut Rewriter, number: Scalar, like: Value) -> Option<Value> {
    Some(Constant::emit(rw, number.to_attr(rw, rw.ty(like))?))
}

fn replace(rw: &mut Rewriter, op: impl View, value: Value) -> Option<()> {
    rw.replace_op(op, &[value]);
    Some(())
}

/// `x op c => x` for the constants that pass `test`.
pub(super) fn neutral(test: fn(Scalar) -> bool) -> Fold {
    Fold::new(move |op: Op, ir: &Ir| {
        let (lhs, rhs) = pair(ir, op);
        test(Scalar::of(ir, rhs)?).then_some(lhs.into())
    })
}

/// `x op c => c` for the constants that pass `test`.
pub(super) fn absorbing(test: fn(Scalar) -> bool) -> Fold {
    Fold::new(move |op: Op, ir: &Ir| {
        let (_, rhs) = pair(ir, op);
        test(Scalar::of(ir, rhs)?).then_some(rhs.into())
    })
}

/// `x op x => x`
pub(super) fn idempotent(op: Op, ir: &Ir) -> Option<Folded> {
    let (lhs, rhs) = pair(ir, op);
    (lhs == rhs).then_some(lhs.into())
}

/// `c op x => x op c`, so that the other rules look in one place.
pub(super) fn constant_to_right(op: Op, rw: &mut Rewriter) -> Option<()> {
    if !rw.has_trait(op, Trait::Commutative) {
        return None;
    }
    let (lhs, rhs) = pair(rw, op);
    (rw.constant(lhs).is_some() && rw.constant(rhs).is_none()).then(|| rw.set_operands(op, &[rhs, lhs]))
}
