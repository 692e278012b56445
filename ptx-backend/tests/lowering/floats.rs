//! Floating-point ops against arithmetic on `f64`, which is wide enough for a second rounding to change nothing.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};

use crate::harness::{compile, run_on_words};
use crate::scalars::{BF16, BOOL, F16, F32, F64, FLOATS, Scalar, check};

fn unary(op: &str, reference: fn(f64) -> f64) {
    for ty in FLOATS {
        check(&format!("%r = {op} %a : {ty}"), [ty], ty, |[a]| Some(ty.encode(reference(ty.decode(a)))));
    }
}

fn binary(op: &str, reference: impl Fn(f64, f64) -> f64) {
    for ty in FLOATS {
        let code = format!("%r = {op} %a, %b : {ty}");
        check(&code, [ty, ty], ty, |[a, b]| Some(ty.encode(reference(ty.decode(a), ty.decode(b)))));
    }
}

#[test]
fn arithmetic() {
    binary("arith.addf", |a, b| a + b);
    binary("arith.subf", |a, b| a - b);
    binary("arith.mulf", |a, b| a * b);
    binary("arith.divf", |a, b| a / b);
    unary("math.sqrt", f64::sqrt);
}

#[test]
fn halves_by_a_constant() {
    // The reciprocal of 14 is not good enough for `f16`: some subnormal quotients are ties.
    for (ty, divisor) in [(F16, 1.4140625), (F16, -3.0), (F16, 14.0), (BF16, 1.4140625), (BF16, 14.0)] {
        let code = format!("%r_by = arith.constant {divisor:?} : {ty}\n%r = arith.divf %a, %r_by : {ty}");
        check(&code, [ty], ty, |[a]| Some(ty.encode(ty.decode(a) / divisor)));
    }
    let divides = |divisor: f64| {
        let body = format!(
            "%by = arith.constant {divisor:?} : f16 %r = arith.divf %x, %by : f16 memref.store %r, %out[] : memref<f16>"
        );
        compile(&format!("func.func @k(%out: memref<f16>, %x: f16) attributes {{ptx.kernel}} {{ {body} return }}"))
            .contains("div.")
    };
    assert_eq!([1.4140625, 14.0].map(divides), [false, true]);
}

#[test]
fn remainder() {
    binary("arith.remf", |a, b| a % b);
}

#[test]
fn fused_multiply_add() {
    fn run<F: Float>(ty: Scalar) {
        check(&format!("%r = math.fma %a, %b, %c : {ty}"), [ty; 3], ty, |operands| {
            let [a, b, c] = operands.map(|bits| F::from_bits(bits.into()));
            Some(a.mul_add(b, c).value.to_bits() as u64)
        });
    }
    run::<Half>(F16);
    run::<BFloat>(BF16);
    run::<Single>(F32);
    run::<Double>(F64);
}

#[test]
fn extremes_with_nan_and_signed_zeros() {
    let greater = |a, b| std::cmp::max_by(a, b, f64::total_cmp);
    let lesser = |a, b| std::cmp::min_by(a, b, f64::total_cmp);
    let propagate = |a: f64, b: f64, result| if a.is_nan() || b.is_nan() { f64::NAN } else { result };
    let ignore = |a: f64, b: f64, result| if a.is_nan() || b.is_nan() { a.max(b) } else { result };
    binary("arith.maximumf", |a, b| propagate(a, b, greater(a, b)));
    binary("arith.minimumf", |a, b| propagate(a, b, lesser(a, b)));
    binary("arith.maxnumf", |a, b| ignore(a, b, greater(a, b)));
    binary("arith.minnumf", |a, b| ignore(a, b, lesser(a, b)));
}

#[test]
fn signs() {
    unary("arith.negf", |a| -a);
    unary("math.absf", f64::abs);
    binary("math.copysign", f64::copysign);
}

#[test]
fn roundings() {
    unary("math.floor", f64::floor);
    unary("math.ceil", f64::ceil);
    unary("math.trunc", f64::trunc);
    unary("math.roundeven", f64::round_ties_even);
}

#[test]
fn comparisons() {
    // Whether each holds for less, equal, greater and unordered operands.
    let predicates = "false:0000 oeq:0100 ogt:0010 oge:0110 olt:1000 ole:1100 one:1010 ord:1110 \
                      ueq:0101 ugt:0011 uge:0111 ult:1001 ule:1101 une:1011 uno:0001 true:1111";
    for (predicate, truth) in predicates.split(' ').map(|entry| entry.split_once(':').unwrap()) {
        for ty in FLOATS {
            check(&format!("%r = arith.cmpf {predicate}, %a, %b : {ty}"), [ty, ty], BOOL, |[a, b]| {
                let relation = ty.decode(a).partial_cmp(&ty.decode(b)).map_or(3, |order| (order as i8 + 1) as usize);
                Some((truth.as_bytes()[relation] == b'1').into())
            });
        }
    }
}

#[test]
fn fast_math_stays_close() {
    let text = "func.func @k(%out: memref<96xf32>) attributes {ptx.kernel} {
        %thread = ptx.special tid.x
        %x = arith.sitofp %thread : i32 to f32
        %seven = arith.constant 7.0 : f32
        %sum = arith.addf %x, %seven : f32
        %0 = arith.divf %x, %sum fastmath<afn> : f32
        %1 = arith.divf %x, %seven fastmath<arcp> : f32
        %2 = math.sqrt %x fastmath<afn> : f32
        ptx.write %out[%thread] = %0 : memref<96xf32>, i32
        ptx.write %out[%thread + 32] = %1 : memref<96xf32>, i32
        ptx.write %out[%thread + 64] = %2 : memref<96xf32>, i32
        return
    }";
    assert!(!compile(text).contains("div.rn"));
    let functions: [fn(f32) -> f32; 3] = [|x| x / (x + 7.0), |x| x / 7.0, f32::sqrt];
    for (index, actual) in run_on_words(text, 32, 96).into_iter().enumerate() {
        let expected = functions[index / 32]((index % 32) as f32).to_bits() as i32;
        assert!((actual - expected).abs() <= 2, "result {index} is {actual:#x}, not {expected:#x}");
    }
}
