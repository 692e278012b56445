//! The float types as bit patterns: inputs worth trying, and the distance of a result from the truth.

use std::f64::consts::{FRAC_PI_2, LN_2};

use fastrand::Rng;
use half::{bf16, f16};
use ptxir_backend::plan::DType;

#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub(crate) dtype: DType,
    pub(crate) precision: i32,
    pub(crate) max_exponent: i32,
}

pub(crate) const F16: Format = Format { dtype: DType::F16, precision: 11, max_exponent: 15 };
pub(crate) const BF16: Format = Format { dtype: DType::BF16, precision: 8, max_exponent: 127 };
pub(crate) const F32: Format = Format { dtype: DType::F32, precision: 24, max_exponent: 127 };
pub(crate) const F64: Format = Format { dtype: DType::F64, precision: 53, max_exponent: 1023 };
pub(crate) const FORMATS: [Format; 4] = [F16, BF16, F32, F64];

/// How many random inputs each function gets.
pub(crate) fn sample_count() -> usize {
    std::env::var("PTXIR_MATH_SAMPLES").map_or(3000, |count| count.parse().expect("a number of samples"))
}

impl Format {
    pub(crate) fn encode(self, value: f64) -> u64 {
        match self.dtype {
            DType::F16 => f16::from_f64(value).to_bits().into(),
            DType::BF16 => bf16::from_f64(value).to_bits().into(),
            DType::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub(crate) fn decode(self, bits: u64) -> f64 {
        match self.dtype {
            DType::F16 => f16::from_bits(bits as u16).into(),
            DType::BF16 => bf16::from_bits(bits as u16).into(),
            DType::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub(crate) fn round(self, value: f64) -> f64 {
        self.decode(self.encode(value))
    }

    /// An operand for a kernel.
    pub(crate) fn operand(self, values: impl IntoIterator<Item = f64>) -> (DType, Vec<u64>) {
        (self.dtype, values.into_iter().map(|value| self.encode(value)).collect())
    }

    pub(crate) fn least_normal(self) -> f64 {
        libm::ldexp(1.0, 1 - self.max_exponent)
    }

    /// The values for which C lists results, with their neighbours.
    pub(crate) fn specials(self) -> Vec<f64> {
        let odd_limit = libm::ldexp(1.0, self.precision);
        let centres = [0.0, self.least_normal(), 0.5, 1.0, 2.0, 3.0, odd_limit / 2.0, odd_limit, f64::INFINITY];
        centres.into_iter().flat_map(|centre| self.around(centre, 1)).collect()
    }

    /// Both signs of the numbers within some steps of one.
    fn around(self, centre: f64, steps: u64) -> impl Iterator<Item = f64> {
        let bits = self.encode(centre);
        (bits.saturating_sub(steps)..=bits + steps).flat_map(move |bits| [self.decode(bits), -self.decode(bits)])
    }

    /// Special values, the places where formulas change or results leave the range, and random numbers.
    pub(crate) fn inputs(self, rng: &mut Rng) -> Vec<f64> {
        if self.dtype.size_bytes() == 2 && sample_count() >= 1 << 16 {
            return (0..1 << 16).map(|bits| self.decode(bits)).collect();
        }
        let exponents = [self.max_exponent - 1, self.max_exponent + 1, self.max_exponent + 2];
        let exponents = exponents.into_iter().chain([self.max_exponent + self.precision - 1]).map(f64::from);
        let seams =
            [0.6, 0.7, 1.5, 4.0, 6.0, 10.5, 27.5, 0.5f64.sqrt(), 2f64.sqrt(), 65536.0, 2f64.powi(30), 2f64.powi(60)];
        // The `f32` and the `f64` that lie nearest to a multiple of pi / 2.
        let hardest_angles = [libm::ldexp(16367173.0, 72), libm::ldexp(6381956970095103.0, 797)];
        let centres = exponents.flat_map(|n| [n, n * LN_2]).chain(seams).chain(hardest_angles);
        let edges = centres.flat_map(|centre| self.around(centre, 2));
        self.specials().into_iter().chain(edges).chain((0..sample_count()).map(|_| self.random(rng))).collect()
    }

    pub(crate) fn random(self, rng: &mut Rng) -> f64 {
        let magnitude = match rng.u32(0..8) {
            0 | 1 => self.decode(rng.u64(..)),
            2 | 3 => rng.f64() * 2.0,
            4 => rng.f64() * 1.1 * f64::from(self.max_exponent),
            5 => (rng.f64() * 40.0 - 32.0).exp2(),
            6 => 1.0 + libm::ldexp(rng.f64() - 0.5, -rng.i32(0..self.precision)),
            _ => (rng.f64() * 32.0).exp2().floor() * FRAC_PI_2,
        };
        self.round(if rng.bool() { magnitude } else { -magnitude })
    }

    /// The error in units of the last place of `exact`. Infinity counts as the number after the greatest.
    pub(crate) fn ulps(self, got: f64, exact: f64) -> f64 {
        if got.is_nan() || exact.is_nan() || got.is_sign_negative() != exact.is_sign_negative() {
            return if got.is_nan() && exact.is_nan() { 0.0 } else { f64::INFINITY };
        }
        let exponent = libm::ilogb(exact).clamp(1 - self.max_exponent, self.max_exponent);
        let overflow = libm::ldexp(1.0, self.max_exponent - exponent + self.precision);
        let in_ulps = |value: f64| libm::ldexp(value.abs(), self.precision - 1 - exponent).min(overflow);
        (in_ulps(got) - in_ulps(exact)).abs()
    }
}
