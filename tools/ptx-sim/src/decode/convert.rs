//! Moves, packing and conversions.

use super::bits::flipped_source;
use super::float::{Mode, rounding_named};
use super::instruction::{Decoder, cheap};
use super::special::clock_shift;
use crate::float::Format;
use crate::program::{Op, Reg};
use crate::syntax::{OperandKind, Result};
use crate::types::{Kind, Type};

const CONVERTIBLE: &str = "u8 u16 u32 u64 s8 s16 s32 s64 f16 bf16 f32 f64 tf32 f16x2 bf16x2 e4m3x2 e5m2x2";

pub(super) fn mov(d: &mut Decoder) -> Result<Op> {
    let ty = d.ty("pred b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64")?;
    let parts = |operand: Option<&OperandKind>| match operand {
        Some(OperandKind::Vector(parts)) if matches!(parts.len(), 2 | 4) && ty.bits as usize >= 8 * parts.len() => {
            Some((parts.len(), Type::new(Kind::Untyped, ty.bits / parts.len() as u32)))
        }
        _ => None,
    };
    if let Some((count, part)) = parts(d.peek(0)) {
        let (destinations, whole) = (d.destinations(count, part)?, d.source(ty)?);
        let extract = |(to, index)| cheap(to, [whole], move |[whole]| whole >> (part.bits * index));
        return Ok(Op::ComputeMany(destinations.into_iter().zip(0u32..).map(extract).collect()));
    }
    if let Some((count, part)) = parts(d.peek(1)) {
        let (destination, parts) = (d.destination(ty)?, d.sources(count, part)?);
        let sources: [Reg; 4] = std::array::from_fn(|index| parts.get(index).copied().unwrap_or(Reg::ZERO));
        let join = move |low: u64, high: u64| low & part.mask() | high << part.bits;
        return Ok(Op::Compute(cheap(destination, sources, move |[a, b, c, d]| join(a, join(b, join(c, d))))));
    }
    if let Some(&OperandKind::Symbol(name, 0)) = d.peek(1)
        && let Some(shift) = clock_shift(name)
    {
        let destination = d.destination(ty)?;
        return d.operand().map(|_| Op::Clock { destination, shift });
    }
    let (destination, (source, flip)) = (d.destination(ty)?, flipped_source(d, ty)?);
    Ok(Op::Compute(cheap(destination, [source], move |[a]| a ^ flip)))
}

pub(super) fn convert(d: &mut Decoder) -> Result<Op> {
    if d.flag("pack") {
        return pack(d);
    }
    let (to, from) = (d.ty(CONVERTIBLE)?, d.ty(CONVERTIBLE)?);
    d.allows_wider_registers = true;
    let ftz = [to, from].iter().any(|ty| ty.format() == Some(Format::F32)) && d.flag("ftz");
    let saturates = d.flag("sat");
    let mode = |ty: Type| Mode { ftz: ftz && ty.format() == Some(Format::F32), saturates, ..Mode::plain(ty) };
    let is_scalar = |ty: Type| !ty.packed && ty.format() != Some(Format::TF32);
    match (to.format(), from.format()) {
        (Some(_), Some(_)) => between_floats(d, mode(to), mode(from)),
        _ if !is_scalar(to) || !is_scalar(from) => d.unsupported(),
        (None, None) if saturates => d.costly(to, [from], move |[a]| to.saturate(from.integer(a))),
        (None, None) => d.cheap(to, [from], move |[a]| to.extend(from.extend(a))),
        (Some(format), None) => {
            let rounding = rounding_named(d.one_of("rn rz rm rp")?);
            d.costly(to, [from], move |[a]| {
                format.encode_integer(if saturates { from.integer(a).clamp(0, 1) } else { from.integer(a) }, rounding)
            })
        }
        (None, Some(_)) => {
            let (source, rounding) = (mode(from), rounding_named(d.one_of("rni rzi rmi rpi")?));
            let for_nan = if to.bits == 64 || from.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
            d.costly(to, [from], move |[a]| match source.input(a) {
                value if value.is_nan() => for_nan,
                value => to.saturate(rounding.to_integral(value) as i128),
            })
        }
    }
}

fn between_floats(d: &mut Decoder, mut to: Mode, from: Mode) -> Result<Op> {
    let is_byte = |mode: Mode| mode.ty.element().bits == 8;
    let is_half_pair = |mode: Mode| mode.ty.packed && mode.format == Format::F16;
    let is_tf32 = to.format == Format::TF32;
    let is_supported = match from.format {
        Format::F32 => true,
        Format::TF32 => false,
        _ if from.ty.packed => is_byte(from) && is_half_pair(to) || is_half_pair(from) && is_byte(to),
        _ => !to.ty.packed && !is_tf32,
    };
    if !is_supported {
        return d.unsupported();
    }
    if to.ty == from.ty
        && let Some(rounding) = d.any_of("rni rzi rmi rpi").map(rounding_named)
    {
        return d.costly(to.ty, [from.ty], move |[a]| to.output(rounding.to_integral(from.input(a))));
    }

    to.rounding = rounding_named(match to.format {
        _ if is_byte(to) || is_byte(from) => d.one_of("rn")?,
        Format::TF32 => d.one_of("rna rn rz")?,
        _ if to.ty.packed => d.one_of("rn rz")?,
        _ if to.ty.bits < from.ty.bits => d.one_of("rn rz rm rp")?,
        _ if to.ty != from.ty && (from.format == Format::BF16 || to.format == Format::BF16) => {
            d.any_of("rn rz rm rp").unwrap_or("rn")
        }
        _ => "rn",
    });
    let is_narrow = to.ty.element().bits <= 16 || is_tf32;
    to.relu = is_narrow && d.flag("relu");
    let stays_finite =
        if is_byte(to) { d.one_of("satfinite").map(|_| true)? } else { is_narrow && d.flag("satfinite") };
    let limit = if stays_finite { to.format.largest() } else { f64::INFINITY };
    let one = move |bits: u64| to.output(from.input(bits).clamp(-limit, limit));
    let two = move |high: u64, low: u64| one(high) << (to.ty.bits / 2) | one(low);
    match (to.ty.packed, from.ty.packed) {
        (true, true) => d.costly(to.ty, [from.ty], move |[a]| two(a >> (from.ty.bits / 2), a)),
        (true, false) => d.costly(to.ty, [from.ty; 2], move |[high, low]| two(high, low)),
        _ => d.costly(to.ty, [from.ty], move |[a]| one(a) << if is_tf32 { 13 } else { 0 }),
    }
}

fn pack(d: &mut Decoder) -> Result<Op> {
    d.one_of("sat")?;
    let name = d.one_of("u2 s2 u4 s4 u8 s8 u16 s16")?;
    let kind = if name.starts_with('s') { Kind::Signed } else { Kind::Unsigned };
    let (part, from) = (Type::new(kind, name[1..].parse().unwrap_or(16)), d.ty("s32")?);
    let narrow = move |value| part.saturate(from.integer(value)) & part.mask();
    let join = move |a, b| narrow(a) << part.bits | narrow(b);
    if part.bits == 16 {
        return d.costly(Type::B32, [from; 2], move |[a, b]| join(a, b));
    }
    d.ty("b32")?;
    d.costly(Type::B32, [from; 3], move |[a, b, c]| c << (2 * part.bits) | join(a, b))
}
