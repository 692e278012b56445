//! Floating-point formats and correctly rounded arithmetic in every rounding mode.
//!
//! Values travel as `f64`, which holds every narrower format exactly. An inexact intermediate is rounded to odd, so
//! that rounding it again to a narrower format gives the same result as rounding the exact value once.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub(crate) fn to_integral(self, value: f64) -> f64 {
        match self {
            Rounding::NearestEven => value.round_ties_even(),
            Rounding::NearestAway => value.round(),
            Rounding::Zero => value.trunc(),
            Rounding::Down => value.floor(),
            Rounding::Up => value.ceil(),
        }
    }

    fn in_software(self) -> Round {
        match self {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::NearestAway => Round::NearestTiesToAway,
            Rounding::Zero => Round::TowardZero,
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
        }
    }

    /// Moves `nearest` to its neighbour if this mode asks for it, given the sign of `exact - nearest`.
    fn correct(self, nearest: f64, error: f64) -> f64 {
        match self {
            Rounding::Up if error > 0.0 => nearest.next_up(),
            Rounding::Down if error < 0.0 => nearest.next_down(),
            Rounding::Zero if nearest > 0.0 => Rounding::Down.correct(nearest, error),
            Rounding::Zero => Rounding::Up.correct(nearest, error),
            _ => nearest,
        }
    }
}

/// A binary format, by the widths of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent: u8,
    fraction: u8,
}

impl Format {
    /// The one format without infinities: its top exponent holds numbers too, and a single NaN.
    pub(crate) const E4M3: Format = Format { exponent: 4, fraction: 3 };
    pub(crate) const E5M2: Format = Format { exponent: 5, fraction: 2 };
    pub(crate) const F16: Format = Format { exponent: 5, fraction: 10 };
    pub(crate) const BF16: Format = Format { exponent: 8, fraction: 7 };
    /// Nineteen bits; a register holds them at the top of its 32.
    pub(crate) const TF32: Format = Format { exponent: 8, fraction: 10 };
    pub(crate) const F32: Format = Format { exponent: 8, fraction: 23 };
    pub(crate) const F64: Format = Format { exponent: 11, fraction: 52 };

    pub(crate) fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    /// The canonical NaN, which every operation returns in place of any NaN.
    pub(crate) fn nan(self) -> u64 {
        self.sign() - 1
    }

    fn infinity(self) -> u64 {
        if self == Format::E4M3 { self.nan() } else { self.sign() - (1 << self.fraction) }
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent - 1)) - 1
    }

    pub(crate) fn largest(self) -> f64 {
        self.decode(self.infinity() - 1)
    }

    pub(crate) fn is_subnormal(self, bits: u64) -> bool {
        (1..1 << self.fraction).contains(&(bits & self.nan()))
    }

    /// Replaces a subnormal by a zero of its sign if `ftz` is set.
    #[inline]
    pub(crate) fn flush(self, bits: u64, ftz: bool) -> u64 {
        if ftz && self.is_subnormal(bits) { bits & self.sign() } else { bits }
    }

    #[inline]
    pub(crate) fn decode(self, bits: u64) -> f64 {
        match self {
            Format::F64 => return f64::from_bits(bits),
            Format::F32 => return f32::from_bits(bits as u32).into(),
            _ => {}
        }
        let magnitude = bits & self.nan();
        let value = if magnitude == self.infinity() && self != Format::E4M3 {
            f64::INFINITY
        } else if magnitude >= self.infinity() {
            f64::NAN
        } else if magnitude >> self.fraction == 0 {
            magnitude as f64 * f64::from_bits(((1024 - self.bias() - i64::from(self.fraction)) as u64) << 52)
        } else {
            f64::from_bits((magnitude << (52 - self.fraction)) + (((1023 - self.bias()) as u64) << 52))
        };
        f64::from_bits(value.to_bits() | u64::from(bits & self.sign() != 0) << 63)
    }

    #[inline]
    pub(crate) fn encode(self, value: f64, rounding: Rounding) -> u64 {
        match (self, rounding) {
            _ if value.is_nan() => self.nan(),
            (Format::F64, _) => value.to_bits(),
            (Format::F32, Rounding::NearestEven) => (value as f32).to_bits().into(),
            _ => self.narrow(value, rounding),
        }
    }

    fn narrow(self, value: f64, rounding: Rounding) -> u64 {
        let negative = value.is_sign_negative();
        let sign = if negative { self.sign() } else { 0 };
        if value.is_infinite() {
            return sign | self.infinity();
        }
        let bits = value.abs().to_bits();
        let significand = bits & ((1 << 52) - 1) | u64::from(bits >> 52 != 0) << 52;
        let exponent = (bits >> 52) as i64 - 1023 + self.bias();
        let dropped = (52 - i64::from(self.fraction) + (1 - exponent).max(0)).min(62);
        let half = 1 << (dropped - 1);
        let increment = match (rounding, negative) {
            (Rounding::NearestEven, _) => half - 1 + (significand >> dropped & 1),
            (Rounding::NearestAway, _) => half,
            (Rounding::Up, false) | (Rounding::Down, true) => 2 * half - 1,
            _ => 0,
        };
        // The significand's leading one, and any carry out of it, add to the exponent field.
        let magnitude = (((exponent - 1).max(0) as u64) << self.fraction) + ((significand + increment) >> dropped);
        sign | magnitude.min(self.infinity() - u64::from(increment == 0))
    }

    /// `a + b`, ready for [`Format::encode`]. The same holds for the operations below.
    #[inline]
    pub(crate) fn add(self, a: f64, b: f64, rounding: Rounding) -> f64 {
        if self == Format::F64 {
            return from_software(to_software(a).add_r(to_software(b), rounding.in_software()).value);
        }
        let sum = a + b;
        if sum == 0.0 && rounding == Rounding::Down {
            return -(-a - b);
        }
        let b_part = sum - a;
        to_odd(sum, (a - (sum - b_part)) + (b - b_part))
    }

    #[inline]
    pub(crate) fn multiply(self, a: f64, b: f64, rounding: Rounding) -> f64 {
        if self == Format::F64 {
            return from_software(to_software(a).mul_r(to_software(b), rounding.in_software()).value);
        }
        a * b
    }

    #[inline]
    pub(crate) fn multiply_add(self, a: f64, b: f64, c: f64, rounding: Rounding) -> f64 {
        if self == Format::F64 {
            let result = to_software(a).mul_add_r(to_software(b), to_software(c), rounding.in_software());
            return from_software(result.value);
        }
        self.add(a * b, c, rounding)
    }

    /// A quotient or root of narrow values is never so close to a narrow value that `f64` rounds onto it.
    pub(crate) fn divide(self, a: f64, b: f64, rounding: Rounding) -> f64 {
        if self == Format::F64 && rounding != Rounding::NearestEven {
            return from_software(to_software(a).div_r(to_software(b), rounding.in_software()).value);
        }
        a / b
    }

    pub(crate) fn square_root(self, a: f64, rounding: Rounding) -> f64 {
        let root = a.sqrt();
        if self != Format::F64 || rounding == Rounding::NearestEven {
            return root;
        }
        // Scaling by a power of two keeps the residual from underflowing.
        let scale = if a < 1.0 { libm::scalbn(1.0, 256) } else { 1.0 };
        rounding.correct(root, (-root * scale).mul_add(root * scale, a * scale * scale))
    }

    #[inline]
    pub(crate) fn encode_integer(self, integer: i128, rounding: Rounding) -> u64 {
        if integer.unsigned_abs() < 1 << 53 {
            return self.encode(integer as i64 as f64, rounding);
        }
        let nearest = integer as f64;
        let error = (integer - nearest as i128) as f64;
        let value = if self == Format::F64 { rounding.correct(nearest, error) } else { to_odd(nearest, error) };
        self.encode(value, rounding)
    }
}

/// Of the two neighbours of `nearest + error`, the one whose last bit is set; `nearest` if that is exact.
#[inline]
fn to_odd(nearest: f64, error: f64) -> f64 {
    match nearest.to_bits() & 1 {
        0 if error > 0.0 => nearest.next_up(),
        0 if error < 0.0 => nearest.next_down(),
        _ => nearest,
    }
}

fn to_software(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn from_software(value: Double) -> f64 {
    f64::from_bits(value.to_bits() as u64)
}
