//! Floating-point arithmetic.
//!
//! Plain `f32` and `f64` instructions use the host's own; every other type and modifier goes through [`Mode`].

use super::instruction::{Decoder, cheap, costly};
use crate::float::{Format, Rounding};
use crate::program::{Op, Reg};
use crate::syntax::Result;
use crate::types::Type;

pub(super) const FLOATS: &str = "f16 f16x2 bf16 bf16x2 f32 f64";

/// An instruction's type, with the modifiers that say how it reads operands and rounds its result.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub ty: Type,
    pub format: Format,
    pub rounding: Rounding,
    pub ftz: bool,
    pub saturates: bool,
    pub relu: bool,
}

impl Mode {
    /// For a floating-point type: round to nearest, and nothing else.
    pub(super) fn plain(ty: Type) -> Mode {
        let format = ty.format().expect("callers pass only floating-point types");
        Mode { ty, format, rounding: Rounding::NearestEven, ftz: false, saturates: false, relu: false }
    }

    /// Takes the type, and `.ftz` where arithmetic allows it.
    fn read(d: &mut Decoder, types: &str) -> Result<Mode> {
        let mode = Mode::plain(d.ty(types)?);
        Ok(Mode { ftz: mode.has_ftz() && d.flag("ftz"), ..mode })
    }

    pub(super) fn has_ftz(self) -> bool {
        matches!(self.format, Format::F16 | Format::F32)
    }

    fn is_half(self) -> bool {
        self.ty.element().bits == 16
    }

    fn is_plain(self, format: Format) -> bool {
        self.format == format && self.rounding == Rounding::NearestEven && !self.ftz && !self.saturates
    }

    #[inline]
    pub(super) fn input(self, bits: u64) -> f64 {
        self.format.decode(self.format.flush(bits, self.ftz))
    }

    #[inline]
    pub(super) fn output(self, value: f64) -> u64 {
        let value = match value {
            _ if self.saturates && value > 0.0 => value.min(1.0),
            _ if self.saturates || self.relu && value <= 0.0 => 0.0,
            _ => value,
        };
        self.format.flush(self.format.encode(value, self.rounding), self.ftz)
    }

    #[inline]
    pub(super) fn apply<const N: usize>(self, values: [u64; N], f: impl Fn([f64; N]) -> f64) -> u64 {
        self.ty.per_element(values, |values| self.output(f(values.map(|bits| self.input(bits)))))
    }
}

pub(super) fn rounding_named(name: &str) -> Rounding {
    match name.trim_end_matches('i') {
        "rna" => Rounding::NearestAway,
        "rz" => Rounding::Zero,
        "rm" => Rounding::Down,
        "rp" => Rounding::Up,
        _ => Rounding::NearestEven,
    }
}

#[inline]
fn singles<const N: usize>(values: [u64; N], f: impl Fn([f32; N]) -> f32) -> u64 {
    let result = f(std::array::from_fn(|index| f32::from_bits(values[index] as u32)));
    u64::from(if result.is_nan() { Format::F32.nan() as u32 } else { result.to_bits() })
}

#[inline]
fn doubles<const N: usize>(values: [u64; N], f: impl Fn([f64; N]) -> f64) -> u64 {
    Format::F64.encode(f(std::array::from_fn(|index| f64::from_bits(values[index]))), Rounding::NearestEven)
}

pub(super) fn arithmetic(d: &mut Decoder) -> Result<Op> {
    let is_fused = matches!(d.name, "fma" | "mad");
    let mut mode = Mode::read(d, if d.name == "mad" { "f32 f64" } else { FLOATS })?;
    let roundings = if mode.is_half() { "rn" } else { "rn rz rm rp" };
    mode.rounding = rounding_named(if is_fused { d.one_of(roundings)? } else { d.any_of(roundings).unwrap_or("rn") });
    mode.saturates = mode.has_ftz() && d.flag("sat");
    mode.relu = is_fused && mode.is_half() && !mode.saturates && d.flag("relu");

    let Mode { ty, format, rounding, .. } = mode;
    let (to, [a, b]) = d.operands(ty, [ty; 2])?;
    let c = if is_fused { d.source(ty)? } else { Reg::ZERO };
    let (single, double) = (mode.is_plain(Format::F32), mode.is_plain(Format::F64));
    Ok(Op::Compute(match d.name {
        "add" if single => cheap(to, [a, b], |x| singles(x, |[a, b]| a + b)),
        "sub" if single => cheap(to, [a, b], |x| singles(x, |[a, b]| a - b)),
        "mul" if single => cheap(to, [a, b], |x| singles(x, |[a, b]| a * b)),
        "add" if double => cheap(to, [a, b], |x| doubles(x, |[a, b]| a + b)),
        "sub" if double => cheap(to, [a, b], |x| doubles(x, |[a, b]| a - b)),
        "mul" if double => cheap(to, [a, b], |x| doubles(x, |[a, b]| a * b)),
        "add" => costly(to, [a, b], move |x| mode.apply(x, |[a, b]| format.add(a, b, rounding))),
        "sub" => costly(to, [a, b], move |x| mode.apply(x, |[a, b]| format.add(a, -b, rounding))),
        "mul" => costly(to, [a, b], move |x| mode.apply(x, |[a, b]| format.multiply(a, b, rounding))),
        _ if single => costly(to, [a, b, c], |x| singles(x, |[a, b, c]| a.mul_add(b, c))),
        _ if double => costly(to, [a, b, c], |x| doubles(x, |[a, b, c]| a.mul_add(b, c))),
        _ => costly(to, [a, b, c], move |x| mode.apply(x, |[a, b, c]| format.multiply_add(a, b, c, rounding))),
    }))
}

/// `min` or `max`: a NaN loses to a number, and -0 is below +0.
#[inline]
pub(super) fn pick_extreme(a: f64, b: f64, is_min: bool) -> f64 {
    if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_lt() == is_min { a } else { b }
}

pub(super) fn extremum(d: &mut Decoder) -> Result<Op> {
    let (mode, is_min) = (Mode::read(d, FLOATS)?, d.name == "min");
    let keeps_nan = mode.format != Format::F64 && d.flag("NaN");
    let by_magnitude = mode.format != Format::F64 && d.flag("xorsign") && d.one_of("abs").map(|_| true)?;
    if mode.is_plain(Format::F32) && !by_magnitude {
        return d.cheap(mode.ty, [mode.ty; 2], move |x| {
            singles(x, |[a, b]| {
                let key = |value: f32| value.to_bits() as i32 ^ (value.to_bits() as i32 >> 31 & i32::MAX);
                let takes_a = if a.is_nan() {
                    keeps_nan
                } else if b.is_nan() {
                    !keeps_nan
                } else {
                    (key(a) < key(b)) == is_min
                };
                if takes_a { a } else { b }
            })
        });
    }
    d.costly(mode.ty, [mode.ty; 2], move |x| {
        mode.apply(x, |[a, b]| match (keeps_nan && (a.is_nan() || b.is_nan()), by_magnitude) {
            (true, _) => f64::NAN,
            (false, false) => pick_extreme(a, b, is_min),
            (false, true) if a.is_sign_negative() == b.is_sign_negative() => pick_extreme(a.abs(), b.abs(), is_min),
            (false, true) => -pick_extreme(a.abs(), b.abs(), is_min),
        })
    })
}

pub(super) fn sign(d: &mut Decoder) -> Result<Op> {
    let Mode { ty, format, ftz, .. } = Mode::read(d, FLOATS)?;
    let signs = ty.per_element([], |[]| format.sign());
    let (cleared, flipped) = if d.name == "abs" { (signs, 0) } else { (0, signs) };
    if ftz {
        return d.costly(ty, [ty], move |x| ty.per_element(x, |[a]| format.flush(a, true)) & !cleared ^ flipped);
    }
    d.cheap(ty, [ty], move |[a]| a & !cleared ^ flipped)
}

pub(super) fn copy_sign(d: &mut Decoder) -> Result<Op> {
    let Mode { ty, format, .. } = Mode::plain(d.ty("f32 f64")?);
    d.cheap(ty, [ty; 2], move |[sign, magnitude]| sign & format.sign() | magnitude & !format.sign())
}

pub(super) fn test(d: &mut Decoder) -> Result<Op> {
    let passes: fn(f64, bool) -> bool = match d.one_of("finite infinite number notanumber normal subnormal")? {
        "finite" => |value, _| value.is_finite(),
        "infinite" => |value, _| value.is_infinite(),
        "number" => |value, _| !value.is_nan(),
        "notanumber" => |value, _| value.is_nan(),
        // PTX counts zero as normal.
        "normal" => |value, is_subnormal| value.is_finite() && !is_subnormal,
        _ => |_, is_subnormal| is_subnormal,
    };
    let Mode { ty, format, .. } = Mode::plain(d.ty("f32 f64")?);
    d.costly(Type::PRED, [ty], move |[a]| passes(format.decode(a), format.is_subnormal(a)).into())
}

pub(super) fn divide(d: &mut Decoder) -> Result<Op> {
    let mut mode = Mode::read(d, "f32 f64")?;
    let method = d.one_of(if mode.format == Format::F32 { "rn rz rm rp approx full" } else { "rn rz rm rp" })?;
    mode.rounding = rounding_named(method);
    let Mode { ty, format, rounding, .. } = mode;
    if method == "approx" {
        // The hardware multiplies by a reciprocal, which it flushes to zero when it is subnormal.
        let limit = f64::from(f32::MIN_POSITIVE).recip();
        let quotient = move |[a, b]: [f64; 2]| if b.abs() > limit { a * 0f64.copysign(b) } else { a / b };
        return d.costly(ty, [ty; 2], move |x| mode.apply(x, quotient));
    }
    if mode.is_plain(Format::F32) {
        return d.cheap(ty, [ty; 2], |x| singles(x, |[a, b]| a / b));
    }
    d.costly(ty, [ty; 2], move |x| mode.apply(x, |[a, b]| format.divide(a, b, rounding)))
}

/// Functions of one operand. An approximation is the `f64` result, rounded to nearest.
pub(super) fn function(d: &mut Decoder) -> Result<Op> {
    let mut mode = Mode::plain(d.ty(match d.name {
        "rcp" | "sqrt" | "rsqrt" => "f32 f64",
        "ex2" | "tanh" => "f16 f16x2 bf16 bf16x2 f32",
        _ => "f32",
    })?);
    let method = d.one_of(match (d.name, mode.format) {
        ("sqrt", Format::F64) => "rn rz rm rp",
        ("rcp" | "sqrt", _) => "rn rz rm rp approx",
        _ => "approx",
    })?;
    mode.rounding = rounding_named(method);
    mode.ftz = match (d.name, mode.format, method) {
        ("ex2", Format::BF16, _) | ("rcp", Format::F64, "approx") => d.one_of("ftz").map(|_| true)?,
        ("tanh", ..) | (_, Format::F16, _) | ("sqrt", Format::F64, _) => false,
        _ => d.flag("ftz"),
    };
    let f: fn(f64, Format, Rounding) -> f64 = match d.name {
        "rcp" => |a, format, rounding| format.divide(1.0, a, rounding),
        "sqrt" => |a, format, rounding| format.square_root(a, rounding),
        "rsqrt" => |a, _, _| a.sqrt().recip(),
        "sin" => |a, _, _| libm::sin(a),
        "cos" => |a, _, _| libm::cos(a),
        "lg2" => |a, _, _| libm::log2(a),
        "ex2" => |a, _, _| libm::exp2(a),
        _ => |a, _, _| libm::tanh(a),
    };
    // The flushing `f64` approximations read and write only the upper word.
    let kept = if mode.format == Format::F64 && mode.ftz && method == "approx" { u64::MAX << 32 } else { u64::MAX };
    d.costly(mode.ty, [mode.ty], move |[a]| mode.apply([a & kept], |[a]| f(a, mode.format, mode.rounding)) & kept)
}
