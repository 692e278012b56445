//! Logic, shifts and bit fields.

use super::instruction::{Decoder, cheap};
use crate::program::{Dependence, Formula, Op, Reg};
use crate::syntax::Result;
use crate::types::Type;

const B32: Type = Type::B32;

/// The lowest `count` bits.
fn ones(count: u64) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// Reads `.clamp` or `.wrap`, and returns what it does to a bit count.
fn count_limit(d: &mut Decoder) -> Result<impl Fn(u64) -> u64 + use<>> {
    let clamps = d.one_of("clamp wrap")? == "clamp";
    Ok(move |count: u64| if clamps { (count as u32).min(32).into() } else { count & 31 })
}

pub(super) fn logic(d: &mut Decoder) -> Result<Op> {
    let ty = d.ty(if d.name == "cnot" { "b16 b32 b64" } else { "pred b16 b32 b64" })?;
    if d.name == "cnot" {
        return d.cheap(ty, [ty], move |[a]| u64::from(a & ty.mask() == 0));
    }
    let (to, (a, flip_a)) = (d.destination(ty)?, flipped_source(d, ty)?);
    if d.name == "not" {
        return Ok(Op::Compute(cheap(to, [a], move |[a]| !a ^ flip_a)));
    }
    let (b, flip_b) = flipped_source(d, ty)?;
    let formula = match d.name {
        "and" => cheap(to, [a, b], move |[a, b]| (a ^ flip_a) & (b ^ flip_b)),
        "or" => cheap(to, [a, b], move |[a, b]| (a ^ flip_a) | (b ^ flip_b)),
        _ => cheap(to, [a, b], move |[a, b]| a ^ b ^ flip_a ^ flip_b),
    };
    let dependence = if ty == Type::PRED && d.name != "xor" {
        let decisive = |flip| Some((d.name == "or") != (flip == 1));
        Dependence::DecidedBy([decisive(flip_a), decisive(flip_b), None])
    } else {
        Dependence::All
    };
    Ok(Op::Compute(Formula { dependence, ..formula }))
}

/// Reads a source, and the bits to flip in it: one, for a negated predicate.
pub(super) fn flipped_source(d: &mut Decoder, ty: Type) -> Result<(Reg, u64)> {
    if ty == Type::PRED { d.predicate().map(|p| (p.reg, p.negated.into())) } else { Ok((d.source(ty)?, 0)) }
}

pub(super) fn lookup(d: &mut Decoder) -> Result<Op> {
    let combiner = d.any_of("and or");
    d.ty("b32")?;
    let (value, predicate) = d.destination_pair(B32)?;
    let [a, b, c] = [d.source(B32)?, d.source(B32)?, d.source(B32)?];
    let table = d.immediate()?;
    let apply = move |[a, b, c]: [u64; 3]| {
        let choose = |selector: u64, zero: u64, one: u64| selector & one | !selector & zero;
        let entry = |index: u32| (table >> index & 1).wrapping_neg();
        let by_c = |index| choose(c, entry(index), entry(index + 1));
        choose(a, choose(b, by_c(0), by_c(2)), choose(b, by_c(4), by_c(6)))
    };
    let value = cheap(value, [a, b, c], apply);
    let Some(combiner) = combiner else { return Ok(Op::Compute(value)) };
    let (is_or, other) = (combiner == "or", d.source(Type::PRED)?);
    let predicate = cheap(predicate, [a, b, c, other], move |[a, b, c, other]| {
        let nonzero = u64::from(apply([a, b, c]) as u32 != 0);
        if is_or { nonzero | other } else { nonzero & other }
    });
    Ok(Op::ComputeMany(vec![value, predicate]))
}

pub(super) fn shift(d: &mut Decoder) -> Result<Op> {
    if d.name == "shl" {
        let ty = d.ty("b16 b32 b64")?;
        return d.cheap(ty, [ty, B32], |[a, count]| a.unbounded_shl(count as u32));
    }
    match d.ty("b16 b32 b64 u16 u32 u64 s16 s32 s64")? {
        ty if ty.is_signed() => {
            d.cheap(ty, [ty, B32], move |[a, count]| (ty.extend(a) as i64 >> (count as u32).min(63)) as u64)
        }
        ty => d.cheap(ty, [ty, B32], move |[a, count]| (a & ty.mask()).unbounded_shr(count as u32)),
    }
}

pub(super) fn funnel_shift(d: &mut Decoder) -> Result<Op> {
    let (left, limit) = (d.one_of("l r")? == "l", count_limit(d)?);
    d.ty("b32")?;
    d.cheap(B32, [B32; 3], move |[low, high, count]| {
        (high << 32 | low & B32.mask()) >> if left { 32 - limit(count) } else { limit(count) }
    })
}

pub(super) fn count(d: &mut Decoder) -> Result<Op> {
    let ty = d.ty("b32 b64")?;
    match d.name {
        "popc" => d.cheap(B32, [ty], move |[a]| (a & ty.mask()).count_ones().into()),
        "clz" => d.costly(B32, [ty], move |[a]| ((a & ty.mask()).leading_zeros() + ty.bits - 64).into()),
        _ => d.costly(ty, [ty], move |[a]| a.reverse_bits() >> (64 - ty.bits)),
    }
}

pub(super) fn find_leading(d: &mut Decoder) -> Result<Op> {
    let (as_shift, ty) = (d.flag("shiftamt"), d.ty("u32 u64 s32 s64")?);
    d.costly(B32, [ty], move |[a]| {
        let magnitude = ty.mask() & if a & ty.sign() == 0 { a } else { !a };
        magnitude.checked_ilog2().map_or(u32::MAX, |bit| if as_shift { ty.bits - 1 - bit } else { bit }).into()
    })
}

pub(super) fn find_nth(d: &mut Decoder) -> Result<Op> {
    d.ty("b32")?;
    d.costly(B32, [B32; 3], |[mask, base, offset]| {
        let (base, offset) = (base & 31, offset as i32);
        let is_set = |bit: &u64| mask >> bit & 1 == 1;
        let found = match offset {
            0 => Some(base).filter(is_set),
            1.. => (base..32).filter(is_set).nth(offset as usize - 1),
            _ => (0..=base).rev().filter(is_set).nth(offset.unsigned_abs() as usize - 1),
        };
        found.unwrap_or(u64::MAX)
    })
}

/// Widens the lowest `length` bits of `value`, with their top bit if `ty` is signed.
fn field(ty: Type, value: u64, length: u64) -> u64 {
    if length == 0 { 0 } else { Type::new(ty.kind, length.min(64) as u32).extend(value) }
}

pub(super) fn extract(d: &mut Decoder) -> Result<Op> {
    let ty = d.ty("u32 u64 s32 s64")?;
    d.costly(ty, [ty, B32, B32], move |[a, position, length]| {
        field(ty, (ty.integer(a) >> (position & 255).min(64)) as u64, length & 255)
    })
}

pub(super) fn insert(d: &mut Decoder) -> Result<Op> {
    let ty = d.ty("b32 b64")?;
    d.costly(ty, [ty, ty, B32, B32], |[a, b, position, length]| {
        let place = |bits: u64| bits.unbounded_shl(position as u32 & 255);
        let mask = place(ones(length & 255));
        place(a) & mask | b & !mask
    })
}

pub(super) fn mask(d: &mut Decoder) -> Result<Op> {
    let limit = count_limit(d)?;
    d.ty("b32")?;
    d.costly(B32, [B32; 2], move |[position, length]| ones(limit(length)) << limit(position))
}

pub(super) fn extend(d: &mut Decoder) -> Result<Op> {
    let (limit, ty) = (count_limit(d)?, d.ty("u32 s32")?);
    d.costly(ty, [ty, B32], move |[a, length]| field(ty, a, limit(length)))
}

pub(super) fn permute(d: &mut Decoder) -> Result<Op> {
    // Each mode is four ordinary selectors, of which the third operand picks one.
    let selectors: Option<[u64; 4]> = d.any_of("f4e b4e rc8 ecl ecr rc16").map(|mode| match mode {
        "f4e" => [0x3210, 0x4321, 0x5432, 0x6543],
        "b4e" => [0x5670, 0x6701, 0x7012, 0x0123],
        "rc8" => [0x0000, 0x1111, 0x2222, 0x3333],
        "ecl" => [0x3210, 0x3211, 0x3222, 0x3333],
        "ecr" => [0x0000, 0x1110, 0x2210, 0x3210],
        _ => [0x1010, 0x3232, 0x1010, 0x3232],
    });
    d.ty("b32")?;
    d.costly(B32, [B32; 3], move |[a, b, c]| {
        let bytes = (b << 32 | a & B32.mask()).to_le_bytes();
        let selector = selectors.map_or(c, |selectors| selectors[c as usize & 3]);
        let pick = |index: usize| {
            let nibble = selector as usize >> (4 * index);
            if nibble & 8 == 0 { bytes[nibble & 7] } else { (bytes[nibble & 7] as i8 >> 7) as u8 }
        };
        u32::from_le_bytes(std::array::from_fn(pick)).into()
    })
}
