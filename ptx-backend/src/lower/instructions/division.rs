//! Integer division, on registers all of whose bits count.
//!
//! The hardware has none, and ptxas expands `div` in full even when the divisor is a constant. So a constant divisor
//! becomes a multiplication by its scaled reciprocal, as Granlund and Montgomery describe.

use ptxir_core::Value;
use ptxir_dialects::ptx::{Add, Combine, Comparison, Div, Mad, Mul, MulHi, Neg, Rem, Selp, Setp, Sub, Xor};

use super::integers::Sign::{self, Signed, Unsigned};
use super::integers::{low_bits, with_sign};
use super::kernel::Kernel;

/// The number that a divisor stands for, if it is a constant other than zero.
fn known_divisor(k: &Kernel, divisor: Value, sign: Sign) -> Option<i128> {
    let number = k.constant_int(divisor).filter(|&number| number != 0)?;
    Some(if sign == Signed { number.into() } else { ((number & low_bits(k.width(k.ty(divisor)))) as u64).into() })
}

pub(super) fn quotient(k: &mut Kernel, lhs: Value, rhs: Value, sign: Sign) -> Value {
    let Some(divisor) = known_divisor(k, rhs, sign) else { return with_sign!(k, sign, Div(lhs, rhs)) };
    let by_magnitude = match sign {
        Signed => signed_quotient(k, lhs, divisor.unsigned_abs()),
        Unsigned => unsigned_quotient(k, lhs, divisor.unsigned_abs()),
    };
    if divisor < 0 { Neg::emit(k, by_magnitude) } else { by_magnitude }
}

pub(super) fn remainder(k: &mut Kernel, lhs: Value, rhs: Value, sign: Sign) -> Value {
    match known_divisor(k, rhs, sign) {
        Some(divisor) if sign == Unsigned && divisor.count_ones() == 1 => k.mask(lhs, (divisor - 1) as i64),
        Some(divisor) => {
            let (quotient, negated) = (quotient(k, lhs, rhs, sign), k.int_like(lhs, -divisor as i64));
            Mad::emit(k, quotient, negated, lhs)
        }
        None => with_sign!(k, sign, Rem(lhs, rhs)),
    }
}

/// The least `shift` with a `factor` of `width` bits for which `n * factor >> (width + shift)` is `n / divisor` whenever
/// `n` is below `2^precision`. The divisor is no power of two.
fn reciprocal(divisor: u128, width: u32, precision: u32) -> Option<(u128, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let scale = 1_u128 << (width + shift);
        let factor = scale.div_ceil(divisor);
        (factor * divisor - scale <= scale >> precision).then_some((factor, shift))
    })
}

fn high_product(k: &mut Kernel, value: Value, factor: u128, sign: Sign) -> Value {
    let factor = k.int_like(value, factor as i64);
    with_sign!(k, sign, MulHi(value, factor))
}

fn unsigned_quotient(k: &mut Kernel, dividend: Value, divisor: u128) -> Value {
    let (width, log) = (k.width(k.ty(dividend)), divisor.ilog2());
    if divisor.is_power_of_two() {
        return k.shift_right(dividend, log, Unsigned);
    }
    if let Some((factor, shift)) = reciprocal(divisor, width, width) {
        let high = high_product(k, dividend, factor, Unsigned);
        return k.shift_right(high, shift, Unsigned);
    }
    // The factor needs one more bit. That bit adds the dividend, and halving the sum keeps it in range.
    let high = high_product(k, dividend, (((2 << log) - divisor) << width).div_ceil(divisor), Unsigned);
    let difference = Sub::emit(k, dividend, high);
    let half = k.shift_right(difference, 1, Unsigned);
    let mean = Add::emit(k, half, high);
    k.shift_right(mean, log, Unsigned)
}

fn signed_quotient(k: &mut Kernel, dividend: Value, divisor: u128) -> Value {
    let (width, log) = (k.width(k.ty(dividend)), divisor.ilog2());
    if divisor == 1 {
        return dividend;
    }
    // Shifts round down, so a negative dividend needs a correction.
    let signs = k.shift_right(dividend, width - 1, Signed);
    if divisor.is_power_of_two() {
        let bias = k.shift_right(signs, width - log, Unsigned);
        let biased = Add::emit(k, dividend, bias);
        return k.shift_right(biased, log, Signed);
    }
    let (factor, shift) = reciprocal(divisor, width, width - 1).expect("the sign leaves a bit to spare");
    let mut high = high_product(k, dividend, factor, Signed);
    if factor >> (width - 1) != 0 {
        // The multiplication read the factor as negative.
        high = Add::emit(k, high, dividend);
    }
    let rounded_down = k.shift_right(high, shift, Signed);
    Sub::emit(k, rounded_down, signs)
}

pub(super) fn floor_quotient(k: &mut Kernel, lhs: Value, rhs: Value, sign: Sign) -> Value {
    match known_divisor(k, rhs, sign) {
        Some(divisor) if divisor.count_ones() == 1 => k.shift_right(lhs, divisor.ilog2(), Signed),
        _ => quotient_away_from_zero(k, lhs, rhs, sign, -1),
    }
}

pub(super) fn ceiling_quotient(k: &mut Kernel, lhs: Value, rhs: Value, sign: Sign) -> Value {
    quotient_away_from_zero(k, lhs, rhs, sign, 1)
}

/// The quotient, moved by `step` if it is inexact and the true one has the sign of `step`.
fn quotient_away_from_zero(k: &mut Kernel, lhs: Value, rhs: Value, sign: Sign, step: i64) -> Value {
    let truncated = quotient(k, lhs, rhs, sign);
    let product = Mul::emit(k, truncated, rhs);
    let mut moves = Setp::compare(k, Comparison::Ne, product, lhs);
    if sign == Signed {
        let (signs, zero) = (Xor::emit(k, lhs, rhs), k.int_like(lhs, 0));
        let comparison = if step < 0 { Comparison::Lt } else { Comparison::Ge };
        let both = Setp::build(k, signs, zero, Some(moves), comparison, None);
        both.set_combine(k, Some(Combine::And));
        moves = both.result(k);
    }
    let step = k.int_like(lhs, step);
    let moved = Add::emit(k, truncated, step);
    Selp::emit(k, moved, truncated, moves)
}
