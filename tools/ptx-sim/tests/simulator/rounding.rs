//! Arithmetic and conversions in every rounding mode, against a software implementation of IEEE 754.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::harness::{Kernel, kernel};

const CASES: usize = 2048;
const MODES: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

/// Random bits with runs of zeros and ones, which make ties, subnormals and infinities common.
fn awkward(random: &mut fastrand::Rng, bits: usize) -> u64 {
    let mut value = random.u64(..);
    for _ in 0..random.usize(..4) {
        let run = u64::MAX >> (64 - bits) >> random.usize(..bits) << random.usize(..bits);
        value = if random.bool() { value | run } else { value & !run };
    }
    value & u64::MAX >> (64 - bits)
}

fn register(bits: usize, number: usize) -> String {
    format!("{}{number}", ["h", "r", "d"][bits / 32])
}

fn check<const N: usize>(opcode: &str, from_bits: usize, to_bits: usize, expected: impl Fn([u64; N]) -> u64) {
    let mut random = fastrand::Rng::with_seed(7);
    let mut case = || {
        let mut operands = [0; 4].map(|_| awkward(&mut random, from_bits));
        // Operands that differ only in sign and low bits cancel.
        if random.bool() {
            operands[1] = operands[0] ^ operands[1] & (1 << (from_bits - 1) | u64::MAX >> (64 - from_bits / 2));
        }
        operands
    };
    let cases: Vec<_> = (0..CASES).map(|_| case()).collect();
    let sources: Vec<_> = (1..=N).map(|number| register(from_bits, number)).collect();
    let load = |(index, source)| format!("ld.global.b{from_bits} {source}, [d6+{}];", 8 * index);
    let (loads, result): (String, _) = (sources.iter().enumerate().map(load).collect(), register(to_bits, 0));
    let body = format!(
        "mad.lo.u32 r9, b, 256, t; mad.wide.u32 d6, r9, 32, in; mad.wide.u32 d7, r9, 8, out; {loads}
         {opcode} {result}, {}; st.global.b{to_bits} [d7], {result};",
        sources.join(", ")
    );
    let input = cases.iter().flatten().flat_map(|&operand| [operand as u32, (operand >> 32) as u32]).collect();
    let output = Kernel { input, ..kernel(256, &body).blocks(CASES as u32 / 256) }.output();
    for (case, words) in cases.iter().zip(output.chunks(2)) {
        let operands = std::array::from_fn(|index| case[index]);
        assert_eq!(u64::from(words[1]) << 32 | u64::from(words[0]), expected(operands), "{opcode} {operands:x?}");
    }
}

fn value<F: Float>(bits: u64) -> F {
    F::from_bits(bits.into())
}

fn bits<F: Float>(value: F) -> u64 {
    if value.is_nan() { u64::MAX >> (65 - F::BITS) } else { value.to_bits() as u64 }
}

fn arithmetic<F: Float>(ty: &str) {
    for &(name, mode) in &MODES[..if F::BITS == 16 { 1 } else { 4 }] {
        let (width, x) = (F::BITS, value::<F>);
        check(&format!("add.{name}.{ty}"), width, width, |[a, b]| bits(x(a).add_r(x(b), mode).value));
        check(&format!("sub.{name}.{ty}"), width, width, |[a, b]| bits(x(a).sub_r(x(b), mode).value));
        check(&format!("mul.{name}.{ty}"), width, width, |[a, b]| bits(x(a).mul_r(x(b), mode).value));
        check(&format!("fma.{name}.{ty}"), width, width, |[a, b, c]| bits(x(a).mul_add_r(x(b), x(c), mode).value));
        if width > 16 {
            check(&format!("div.{name}.{ty}"), width, width, |[a, b]| bits(x(a).div_r(x(b), mode).value));
        }
    }
}

fn narrowing<From: FloatConvert<To>, To: Float>(types: &str) {
    for (name, mode) in MODES {
        let convert = |[a]: [u64; 1]| bits::<To>(value::<From>(a).convert_r(mode, &mut false).value);
        check(&format!("cvt.{name}.{types}"), From::BITS, To::BITS, convert);
    }
}

fn from_integers<F: Float>(ty: &str) {
    for (name, mode) in MODES {
        let convert = |integer: i128| bits(F::from_i128_r(integer, mode).value);
        check(&format!("cvt.{name}.{ty}.s64"), 64, F::BITS, |[a]| convert((a as i64).into()));
        check(&format!("cvt.{name}.{ty}.u64"), 64, F::BITS, |[a]| convert(a.into()));
        check(&format!("cvt.{name}.{ty}.s32"), 32, F::BITS, |[a]| convert((a as i32).into()));
    }
}

#[test]
fn arithmetic_rounds_once() {
    arithmetic::<Half>("f16");
    arithmetic::<BFloat>("bf16");
    arithmetic::<Single>("f32");
    arithmetic::<Double>("f64");
}

#[test]
fn conversions_round_once() {
    narrowing::<Double, Single>("f32.f64");
    narrowing::<Double, Half>("f16.f64");
    narrowing::<Double, BFloat>("bf16.f64");
    narrowing::<Single, Half>("f16.f32");
    narrowing::<Single, BFloat>("bf16.f32");
    from_integers::<Half>("f16");
    from_integers::<BFloat>("bf16");
    from_integers::<Single>("f32");
    from_integers::<Double>("f64");
}

#[test]
fn widening_is_exact() {
    check("cvt.f32.f16", 16, 32, |[a]| bits::<Single>(value::<Half>(a).convert(&mut false).value));
    check("cvt.f64.bf16", 16, 64, |[a]| bits::<Double>(value::<BFloat>(a).convert(&mut false).value));
}
