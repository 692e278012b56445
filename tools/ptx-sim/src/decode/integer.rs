//! Integer arithmetic, including the instructions that use the carry flag.

use super::instruction::{Decoder, cheap, costly};
use crate::program::{Op, Reg};
use crate::syntax::Result;
use crate::types::{Kind, Type};

const INTEGERS: &str = "u16 u32 u64 s16 s32 s64";
const INTEGERS_AND_PAIRS: &str = "u16 u32 u64 s16 s32 s64 u16x2 s16x2";
const WORDS: &str = "u32 u64 s32 s64";
const S32: Type = Type::new(Kind::Signed, 32);

pub(super) fn add(d: &mut Decoder) -> Result<Op> {
    let subtracts = d.name.starts_with("sub");
    let (carry_in, carry_out) = (d.name.ends_with('c'), d.flag("cc"));
    if carry_in || carry_out {
        let ty = d.ty(WORDS)?;
        let (destination, [a, b]) = d.operands(ty, [ty; 2])?;
        // The hardware subtracts by adding the complement, so its flag is the inverse of a borrow. The manual says
        // otherwise, but the 128-bit division that NVRTC emits feeds `sub.cc` into `addc` and relies on it.
        let (complement, one) = if subtracts { (u64::MAX, u64::from(!carry_in)) } else { (0, 0) };
        return Ok(with_carry(ty, destination, [a, b, Reg::ZERO], carry_in, carry_out, move |[a, b, _, carry]| {
            i128::from(a & ty.mask()) + i128::from((b ^ complement) & ty.mask()) + i128::from(carry & 1 | one)
        }));
    }
    if d.flag("sat") {
        let (ty, sign) = (d.ty("s32")?, if subtracts { -1 } else { 1 });
        return d.costly(ty, [ty; 2], move |[a, b]| ty.saturate(ty.integer(a) + sign * ty.integer(b)));
    }
    match d.ty(if subtracts { INTEGERS } else { INTEGERS_AND_PAIRS })? {
        ty if subtracts => d.cheap(ty, [ty; 2], |[a, b]| a.wrapping_sub(b)),
        ty if ty.packed => d.costly(ty, [ty; 2], move |pair| ty.per_element(pair, |[a, b]| a.wrapping_add(b))),
        ty => d.cheap(ty, [ty; 2], |[a, b]| a.wrapping_add(b)),
    }
}

/// `exact` gets the carry as its last argument; the bit above its result is the carry out.
fn with_carry(
    ty: Type,
    destination: Reg,
    [a, b, c]: [Reg; 3],
    carry_in: bool,
    carry_out: bool,
    exact: impl Fn([u64; 4]) -> i128 + Copy + Send + Sync + 'static,
) -> Op {
    let sources = [a, b, c, if carry_in { Reg::CARRY } else { Reg::ZERO }];
    Op::ComputeMany(vec![
        costly(destination, sources, move |values| exact(values) as u64),
        costly(if carry_out { Reg::CARRY } else { Reg::SINK }, sources, move |values| {
            (exact(values) >> ty.bits) as u64
        }),
    ])
}

fn high_product(ty: Type, a: u64, b: u64) -> u64 {
    (ty.integer(a).wrapping_mul(ty.integer(b)) >> ty.bits) as u64
}

/// Reads `d, a, b` and, unless the instruction only multiplies, the addend.
fn product_operands(d: &mut Decoder, result: Type, factor: Type) -> Result<(Reg, [Reg; 3])> {
    let (destination, [a, b]) = d.operands(result, [factor; 2])?;
    Ok((destination, [a, b, if d.name.starts_with("mul") { Reg::ZERO } else { d.source(result)? }]))
}

pub(super) fn multiply(d: &mut Decoder) -> Result<Op> {
    let (carry_in, carry_out) = (d.name == "madc", d.name != "mul" && d.flag("cc"));
    if carry_in || carry_out {
        let (high, ty) = (d.one_of("lo hi")? == "hi", d.ty(WORDS)?);
        let (destination, sources) = product_operands(d, ty, ty)?;
        return Ok(with_carry(ty, destination, sources, carry_in, carry_out, move |[a, b, c, carry]| {
            let product = if high { high_product(ty, a, b) } else { a.wrapping_mul(b) };
            i128::from(product & ty.mask()) + i128::from(c & ty.mask()) + i128::from(carry & 1)
        }));
    }
    let mode = d.one_of("lo hi wide")?;
    let ty = d.ty(if mode == "wide" { "u16 u32 s16 s32" } else { INTEGERS })?;
    let saturates = d.name == "mad" && mode == "hi" && ty == S32 && d.flag("sat");
    let result = if mode == "wide" { Type::new(ty.kind, ty.bits * 2) } else { ty };
    let (to, from) = product_operands(d, result, ty)?;
    Ok(Op::Compute(match mode {
        "lo" if ty.bits <= 32 => {
            cheap(to, from, |[a, b, c]| (u64::from(a as u32) * u64::from(b as u32)).wrapping_add(c))
        }
        "lo" => cheap(to, from, |[a, b, c]| a.wrapping_mul(b).wrapping_add(c)),
        "wide" => cheap(to, from, move |[a, b, c]| ty.extend(a).wrapping_mul(ty.extend(b)).wrapping_add(c)),
        _ if saturates => {
            costly(to, from, move |[a, b, c]| ty.saturate(ty.integer(high_product(ty, a, b)) + ty.integer(c)))
        }
        _ if ty.bits <= 32 => {
            cheap(to, from, move |[a, b, c]| (ty.extend(a).wrapping_mul(ty.extend(b)) >> ty.bits).wrapping_add(c))
        }
        _ => costly(to, from, move |[a, b, c]| high_product(ty, a, b).wrapping_add(c)),
    }))
}

pub(super) fn multiply_24(d: &mut Decoder) -> Result<Op> {
    let (high, ty) = (d.one_of("lo hi")? == "hi", d.ty("u32 s32")?);
    let saturates = d.name == "mad24" && high && ty == S32 && d.flag("sat");
    let factor = Type::new(ty.kind, 24);
    let (destination, sources) = product_operands(d, ty, ty)?;
    Ok(Op::Compute(costly(destination, sources, move |[a, b, c]| {
        let sum = ((factor.integer(a) * factor.integer(b)) >> if high { 16 } else { 0 }) + ty.integer(c);
        if saturates { ty.saturate(sum) } else { sum as u64 }
    })))
}

/// Division by zero is unspecified; it gives all ones.
pub(super) fn divide(d: &mut Decoder) -> Result<Op> {
    let (ty, remainder) = (d.ty(INTEGERS)?, d.name == "rem");
    d.costly(ty, [ty; 2], move |[a, b]| match (ty.extend(a), ty.extend(b), ty.is_signed(), remainder) {
        (_, 0, ..) => u64::MAX,
        (a, b, true, false) => (a as i64).wrapping_div(b as i64) as u64,
        (a, b, true, true) => (a as i64).wrapping_rem(b as i64) as u64,
        (a, b, false, false) => a / b,
        (a, b, false, true) => a % b,
    })
}

pub(super) fn extremum(d: &mut Decoder) -> Result<Op> {
    let relu = d.flag("relu");
    let ty = d.ty(if relu { "s32 s16x2" } else { INTEGERS_AND_PAIRS })?;
    let (element, is_min) = (ty.element(), d.name == "min");
    let key = move |value: u64| (value & element.mask()) ^ element.sign();
    let pick = move |[a, b]: [u64; 2]| if (key(a) < key(b)) == is_min { a } else { b };
    if !relu && !ty.packed {
        return d.cheap(ty, [ty; 2], pick);
    }
    d.costly(ty, [ty; 2], move |values| {
        ty.per_element(values, |pair| if relu && pick(pair) & element.sign() != 0 { 0 } else { pick(pair) })
    })
}

pub(super) fn sign(d: &mut Decoder) -> Result<Op> {
    let ty = d.ty("s16 s32 s64")?;
    match d.name {
        "neg" => d.cheap(ty, [ty], |[a]| a.wrapping_neg()),
        _ => d.cheap(ty, [ty], move |[a]| (ty.extend(a) as i64).unsigned_abs()),
    }
}

pub(super) fn absolute_difference(d: &mut Decoder) -> Result<Op> {
    let ty = d.ty(INTEGERS)?;
    d.costly(ty, [ty; 3], move |[a, b, c]| c.wrapping_add(ty.integer(a).abs_diff(ty.integer(b)) as u64))
}

pub(super) fn dot_product(d: &mut Decoder) -> Result<Op> {
    let (terms, skipped) = if d.name == "dp4a" { (4, 0) } else { (2, if d.one_of("lo hi")? == "hi" { 2 } else { 0 }) };
    let left = Type::new(d.ty("u32 s32")?.kind, 32 / terms);
    let right = Type::new(d.ty("u32 s32")?.kind, 8);
    d.costly(Type::B32, [Type::B32; 3], move |[a, b, c]| {
        let term = |i| left.extend(a >> (left.bits * i)).wrapping_mul(right.extend(b >> (8 * (i + skipped))));
        (0..terms).map(term).fold(c, u64::wrapping_add)
    })
}
