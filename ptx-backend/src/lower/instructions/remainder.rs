//! The exact floating-point remainder, which PTX lacks.

use ptxir_core::{InsertPoint, Type, Value};
use ptxir_dialects::ptx::{Abs, Bra, BraIf, Comparison, Copysign, Div, Fma, Mul, Neg, Rounding, Selp, Setp};

use super::integers::Sign;
use super::kernel::Kernel;

/// C's `fmod` for `f32` or `f64`: long division, with a whole significand for each digit.
///
/// A quotient rounded towards zero is the true quotient by the divisor times some power of two, so taking it off with an
/// `fma` is exact. Only a quotient that overflows is not; then the divisor is scaled up and the step tried again. One
/// step is enough unless the operands' ratio is beyond the type's precision.
pub(super) fn remainder(k: &mut Kernel, lhs: Value, rhs: Value) -> Value {
    let ty = k.ty(lhs);
    let (greatest, scale) =
        if ty == Type::F32 { (f32::MAX.into(), 2_f64.powi(120)) } else { (f64::MAX, 2_f64.powi(1000)) };
    let (greatest, scale) = (k.float(ty, greatest), k.float(ty, scale));
    let (dividend, divisor) = (Abs::emit(k, lhs), Abs::emit(k, rhs));
    let done = k.following_block(&[]);
    let step = k.following_block(&[ty, ty]);
    Bra::build(k, &[dividend, divisor], step);

    k.set_point(InsertPoint::End(step));
    let (rest, multiple) = (k.arguments(step)[0], k.arguments(step)[1]);
    let ratio = Div::build(k, rest, multiple);
    ratio.set_rounding(k, Some(Rounding::Rz));
    let ratio = ratio.result(k);
    let digit = k.cvt(ratio, ty, Some(Rounding::Rzi), Sign::Signed);
    let negated = Neg::emit(k, digit);
    // A zero divisor, an infinity or a NaN gives NaN here, which ends the loop.
    let reduced = Fma::emit(k, negated, multiple, rest);
    let overflows = Setp::compare(k, Comparison::Eq, ratio, greatest);
    let scaled = Mul::emit(k, multiple, scale);
    let (rest, multiple) = (Selp::emit(k, rest, reduced, overflows), Selp::emit(k, scaled, divisor, overflows));
    let goes_on = Setp::compare(k, Comparison::Ge, rest, divisor);
    BraIf::build(k, goes_on, &[rest, multiple], &[], step, done);

    k.set_point(InsertPoint::End(done));
    let signed = Copysign::emit(k, lhs, rest);
    let is_smaller = Setp::compare(k, Comparison::Lt, dividend, divisor);
    Selp::emit(k, lhs, signed, is_smaller)
}
