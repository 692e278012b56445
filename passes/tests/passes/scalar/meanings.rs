//! Each op's meaning against Rust's own arithmetic.

use std::cmp::{max_by, min_by};

use ptxir_dialects::arith::Scalar;

use super::run;
use crate::read;

/// The op `%r = BODY` on `%a` and `%b` of type `input`, as a function of their bits.
fn compile(input: &str, body: &str, output: &str) -> impl Fn(i128, i128) -> Option<Scalar> + use<> {
    let header = format!("func.func @f(%a: {input}, %b: {input}) -> {output}");
    let (ir, module) = read(&format!("{header} {{\n%r = {body}\nreturn %r : {output}\n}}"));
    move |a, b| Some(run(&ir, module, &[a, b])?[0])
}

#[test]
fn integer_ops_match_rust() {
    fn rounded(a: i8, b: i8, round: fn(f64) -> f64) -> Option<i8> {
        a.checked_div(b).map(|_| round(f64::from(a) / f64::from(b)) as i8)
    }
    type Native = fn(i8, i8) -> Option<i8>;
    let ops: [(&str, Native); 20] = [
        ("arith.addi", |a, b| Some(a.wrapping_add(b))),
        ("arith.subi", |a, b| Some(a.wrapping_sub(b))),
        ("arith.muli", |a, b| Some(a.wrapping_mul(b))),
        ("arith.divsi", i8::checked_div),
        ("arith.divui", |a, b| Some((a as u8).checked_div(b as u8)? as i8)),
        ("arith.ceildivsi", |a, b| rounded(a, b, f64::ceil)),
        ("arith.floordivsi", |a, b| rounded(a, b, f64::floor)),
        ("arith.ceildivui", |a, b| (b != 0).then(|| (a as u8).div_ceil(b as u8) as i8)),
        ("arith.remsi", |a, b| (b != 0).then(|| a.wrapping_rem(b))),
        ("arith.remui", |a, b| Some((a as u8).checked_rem(b as u8)? as i8)),
        ("arith.shli", |a, b| a.checked_shl(b as u32)),
        ("arith.shrsi", |a, b| a.checked_shr(b as u32)),
        ("arith.shrui", |a, b| Some((a as u8).checked_shr(b as u32)? as i8)),
        ("arith.andi", |a, b| Some(a & b)),
        ("arith.ori", |a, b| Some(a | b)),
        ("arith.xori", |a, b| Some(a ^ b)),
        ("arith.maxsi", |a, b| Some(a.max(b))),
        ("arith.minsi", |a, b| Some(a.min(b))),
        ("arith.maxui", |a, b| Some((a as u8).max(b as u8) as i8)),
        ("arith.minui", |a, b| Some((a as u8).min(b as u8) as i8)),
    ];
    let samples = [-128, -127, -11, -8, -2, -1, 0, 1, 2, 3, 7, 8, 11, 126, 127];
    for (name, native) in ops {
        let op = compile("i8", &format!("{name} %a, %b : i8"), "i8");
        for (a, b) in samples.into_iter().flat_map(|a| samples.map(|b| (a, b))) {
            assert_eq!(op(a.into(), b.into()).map(|r| r.signed() as i8), native(a, b), "{name} {a}, {b}");
        }
    }
}

#[test]
fn float_ops_match_rust() {
    type Native = fn(f32, f32) -> f32;
    let ops: [(&str, Native); 12] = [
        ("arith.addf %a, %b", |a, b| a + b),
        ("arith.subf %a, %b", |a, b| a - b),
        ("arith.mulf %a, %b", |a, b| a * b),
        ("arith.divf %a, %b", |a, b| a / b),
        ("arith.remf %a, %b", |a, b| a % b),
        ("arith.negf %a", |a, _| -a),
        ("arith.maximumf %a, %b", |a, b| if a.is_nan() || b.is_nan() { f32::NAN } else { max_by(a, b, f32::total_cmp) }),
        ("arith.minnumf %a, %b", |a, b| if a.is_nan() || b.is_nan() { a.min(b) } else { min_by(a, b, f32::total_cmp) }),
        ("math.copysign %a, %b", f32::copysign),
        ("math.sqrt %a", |a, _| a.sqrt()),
        ("math.roundeven %a", |a, _| a.round_ties_even()),
        ("math.fma %a, %a, %b", |a, b| a.mul_add(a, b)),
    ];
    let mut rng = fastrand::Rng::with_seed(0);
    let mut samples = vec![0.0, -0.0, 1.0, -2.5, 0.1, 1e-45, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    samples.extend((0..20).map(|_| f32::from_bits(rng.u32(..))));
    for (body, native) in ops {
        let op = compile("f32", &format!("{body} : f32"), "f32");
        for (a, b) in samples.iter().flat_map(|&a| samples.iter().map(move |&b| (a, b))) {
            let found = f32::from_bits(op(a.to_bits().into(), b.to_bits().into()).unwrap().unsigned() as u32);
            let wanted = native(a, b);
            assert!(found.to_bits() == wanted.to_bits() || (found.is_nan() && wanted.is_nan()), "{body} of {a}, {b}");
        }
    }
}

#[test]
fn edge_cases() {
    let float = |value: f32| i128::from(value.to_bits());
    // Rounding this to `f64` first would leave a tie, which would then go the wrong way.
    let above_tie = (1 << 60) + (1 << 36) + 1;
    let cases = [
        ("i64", "arith.sitofp %a : i64 to f32", "f32", [above_tie, 0], Some(float(above_tie as f32))),
        ("i8", "arith.uitofp %a : i8 to f32", "f32", [-1, 0], Some(float(255.0))),
        ("f32", "arith.fptosi %a : f32 to i8", "i8", [float(-128.9), 0], Some(128)),
        ("f32", "arith.fptosi %a : f32 to i8", "i8", [float(128.0), 0], None),
        ("f32", "arith.fptoui %a : f32 to i8", "i8", [float(-0.9), 0], Some(0)),
        ("f32", "arith.fptoui %a : f32 to i8", "i8", [float(-1.0), 0], None),
        ("f32", "arith.fptoui %a : f32 to i8", "i8", [float(f32::NAN), 0], None),
        ("f32", "arith.truncf %a : f32 to bf16", "bf16", [0x3F80_8000, 0], Some(0x3F80)),
        ("f32", "arith.truncf %a upward : f32 to bf16", "bf16", [0x3F80_0001, 0], Some(0x3F81)),
        ("f32", "arith.truncf %a : f32 to f16", "f16", [float(65520.0), 0], Some(0x7C00)),
        ("f16", "math.isnormal %a : f16", "i1", [0x03FF, 0], Some(0)),
        ("f32", "arith.cmpf one, %a, %b : f32", "i1", [float(f32::NAN), 0], Some(0)),
        ("f32", "arith.cmpf oeq, %a, %b : f32", "i1", [float(-0.0), 0], Some(1)),
        ("i1", "arith.cmpi slt, %a, %b : i1", "i1", [1, 0], Some(1)),
        ("i8", "arith.cmpi ule, %a, %b : i8", "i1", [-1, 1], Some(0)),
        ("i8", "arith.index_castui %a : i8 to index", "index", [-1, 0], Some(255)),
        ("i8", "math.ctlz %a : i8", "i8", [0, 0], Some(8)),
        ("i8", "math.cttz %a : i8", "i8", [0, 0], Some(8)),
        ("i8", "math.ipowi %a, %b : i8", "i8", [3, 5], Some(243)),
        ("i8", "math.ipowi %a, %b : i8", "i8", [-1, -3], Some(255)),
        ("i8", "math.ipowi %a, %b : i8", "i8", [2, -1], Some(0)),
        ("i8", "math.ipowi %a, %b : i8", "i8", [0, -1], None),
    ];
    for (input, body, output, [a, b], wanted) in cases {
        assert_eq!(compile(input, body, output)(a, b).map(Scalar::unsigned), wanted, "{body} of {a}, {b}");
    }
}
