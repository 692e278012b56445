//! The floating-point formats.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

macro_rules! float_kinds {
    ($($kind:ident $name:literal $width:literal,)*) => {
        /// A floating-point format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum FloatKind {
            $(#[doc = concat!("`", $name, "`")] $kind,)*
        }

        impl FloatKind {
            /// The format that MLIR spells this way.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$kind),)*
                    _ => None,
                }
            }

            /// MLIR's spelling.
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            /// The number of bits.
            pub fn width(self) -> u32 {
                match self { $(Self::$kind => $width,)* }
            }
        }
    };
}

float_kinds! {
    F16 "f16" 16,
    BF16 "bf16" 16,
    F32 "f32" 32,
    F64 "f64" 64,
    F80 "f80" 80,
    F128 "f128" 128,
    TF32 "tf32" 19,
    F8E5M2 "f8E5M2" 8,
    F8E4M3 "f8E4M3" 8,
    F8E4M3FN "f8E4M3FN" 8,
    F8E5M2FNUZ "f8E5M2FNUZ" 8,
    F8E4M3FNUZ "f8E4M3FNUZ" 8,
    F8E4M3B11FNUZ "f8E4M3B11FNUZ" 8,
    F8E3M4 "f8E3M4" 8,
    F8E8M0FNU "f8E8M0FNU" 8,
    F6E2M3FN "f6E2M3FN" 6,
    F6E3M2FN "f6E3M2FN" 6,
    F4E2M1FN "f4E2M1FN" 4,
}

fn convert<From: FloatConvert<To>, To: Float>(bits: u128) -> u128 {
    From::from_bits(bits).convert(&mut false).value.to_bits()
}

impl FloatKind {
    /// The bits of `value` rounded to nearest, or `None` for a format without arithmetic.
    pub fn encode(self, value: f64) -> Option<u128> {
        let bits = value.to_bits().into();
        Some(match self {
            Self::F16 => convert::<Double, Half>(bits),
            Self::BF16 => convert::<Double, BFloat>(bits),
            Self::F32 => convert::<Double, Single>(bits),
            Self::F64 => bits,
            Self::F80 => convert::<Double, X87DoubleExtended>(bits),
            Self::F128 => convert::<Double, Quad>(bits),
            _ => return None,
        })
    }

    /// The value of `bits`, or `None` for a format that an `f64` cannot hold or that has no arithmetic.
    pub fn decode(self, bits: u128) -> Option<f64> {
        let double = match self {
            Self::F16 => convert::<Half, Double>(bits),
            Self::BF16 => convert::<BFloat, Double>(bits),
            Self::F32 => convert::<Single, Double>(bits),
            Self::F64 => bits,
            _ => return None,
        };
        Some(f64::from_bits(double as u64))
    }

    /// The bits of `value` rounded to nearest in any format, or `None` for a NaN or a sign that the format lacks.
    pub fn nearest(self, value: f64) -> Option<u128> {
        self.narrow().map_or_else(|| self.encode(value), |format| format.nearest(value).map(u128::from))
    }

    /// The value of `bits` in any format that an `f64` holds exactly.
    pub fn widen(self, bits: u128) -> Option<f64> {
        self.narrow().map_or_else(|| self.decode(bits), |format| Some(format.value(bits as u32)))
    }

    fn narrow(self) -> Option<Narrow> {
        let (exponent_bits, fraction_bits, bias, specials) = match self {
            Self::TF32 => (8, 10, 127, Specials::Ieee),
            Self::F8E5M2 => (5, 2, 15, Specials::Ieee),
            Self::F8E4M3 => (4, 3, 7, Specials::Ieee),
            Self::F8E3M4 => (3, 4, 3, Specials::Ieee),
            Self::F8E4M3FN => (4, 3, 7, Specials::AllOnesIsNan),
            Self::F8E8M0FNU => (8, 0, 127, Specials::AllOnesIsNan),
            Self::F8E5M2FNUZ => (5, 2, 16, Specials::NegativeZeroIsNan),
            Self::F8E4M3FNUZ => (4, 3, 8, Specials::NegativeZeroIsNan),
            Self::F8E4M3B11FNUZ => (4, 3, 11, Specials::NegativeZeroIsNan),
            Self::F6E2M3FN => (2, 3, 1, Specials::None),
            Self::F6E3M2FN => (3, 2, 3, Specials::None),
            Self::F4E2M1FN => (2, 1, 1, Specials::None),
            _ => return None,
        };
        Some(Narrow { sign: 1 << (exponent_bits + fraction_bits), fraction_bits, bias, specials })
    }
}

/// Which bit patterns of a format are no numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    Ieee,
    AllOnesIsNan,
    NegativeZeroIsNan,
    None,
}

/// A storage format. One without a fraction holds only powers of two: it has no sign and no zero.
#[derive(Clone, Copy)]
struct Narrow {
    /// The sign bit, just above the bits of the magnitude.
    sign: u32,
    fraction_bits: i32,
    bias: i32,
    specials: Specials,
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Narrow {
    /// The bits of the largest finite number.
    fn largest(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.sign - (1 << self.fraction_bits) - 1,
            Specials::AllOnesIsNan => self.sign - 2,
            Specials::NegativeZeroIsNan | Specials::None => self.sign - 1,
        }
    }

    fn value(self, bits: u32) -> f64 {
        let (magnitude, unit) = (bits & (self.sign - 1), 1 << self.fraction_bits);
        let (exponent, fraction) = ((magnitude / unit) as i32, magnitude % unit);
        let size = match self.specials {
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            Specials::NegativeZeroIsNan if bits == self.sign => f64::NAN,
            _ if magnitude > self.largest() => f64::NAN,
            _ if exponent == 0 && unit > 1 => f64::from(fraction) * power_of_two(1 - self.bias - self.fraction_bits),
            _ => f64::from(unit + fraction) * power_of_two(exponent - self.bias - self.fraction_bits),
        };
        if bits & self.sign == 0 { size } else { -size }
    }

    fn nearest(self, value: f64) -> Option<u32> {
        let is_unsigned = self.fraction_bits == 0;
        let sign = if value.is_sign_negative() && !is_unsigned { self.sign } else { 0 };
        let lowest = i32::from(!is_unsigned) - self.bias;
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(lowest, 256);
        let steps = (value.abs() * power_of_two(self.fraction_bits - exponent)).round_ties_even() as u32;
        let magnitude = (((exponent - lowest) as u32) << self.fraction_bits).saturating_add(steps);
        let magnitude = magnitude.saturating_sub(is_unsigned.into());
        let is_finite = !value.is_nan() && magnitude <= self.largest();
        Some(match self.specials {
            _ if is_unsigned && value < 0.0 => return None,
            Specials::NegativeZeroIsNan if is_finite && magnitude == 0 => 0,
            _ if is_finite => sign | magnitude,
            Specials::Ieee if value.is_nan() => sign | (self.largest() + 1) | 1 << (self.fraction_bits - 1),
            Specials::Ieee | Specials::AllOnesIsNan => sign | (self.largest() + 1),
            Specials::NegativeZeroIsNan => self.sign,
            Specials::None if value.is_nan() => return None,
            Specials::None => sign | self.largest(),
        })
    }
}
