//! Integer ops against arithmetic on `i128`.

use crate::scalars::{BOOL, INTS, Scalar, check};

fn types() -> impl Iterator<Item = Scalar> {
    INTS.into_iter().chain([Scalar::Index])
}

/// The number that some bits stand for.
fn read(ty: Scalar, bits: u64, is_signed: bool) -> i128 {
    if is_signed { ty.signed(bits) } else { bits.into() }
}

fn binary(op: &str, is_signed: bool, reference: impl Fn(i128, i128, Scalar) -> Option<i128>) {
    for ty in types() {
        check(&format!("%r = arith.{op} %a, %b : {ty}"), [ty, ty], ty, |[a, b]| {
            Some(ty.wrap(reference(read(ty, a, is_signed), read(ty, b, is_signed), ty)?))
        });
    }
}

#[test]
fn wrapping_and_bitwise() {
    binary("addi", true, |a, b, _| Some(a + b));
    binary("subi", true, |a, b, _| Some(a - b));
    binary("muli", true, |a, b, _| Some(a * b));
    binary("andi", true, |a, b, _| Some(a & b));
    binary("ori", true, |a, b, _| Some(a | b));
    binary("xori", true, |a, b, _| Some(a ^ b));
}

#[test]
fn extremes() {
    for (suffix, is_signed) in [("si", true), ("ui", false)] {
        binary(&format!("max{suffix}"), is_signed, |a, b, _| Some(a.max(b)));
        binary(&format!("min{suffix}"), is_signed, |a, b, _| Some(a.min(b)));
    }
}

#[test]
fn divisions() {
    let floor = |a: i128, b: i128| (a * b.signum()).div_euclid(b.abs());
    let divide = |op: &str, reference: &dyn Fn(i128, i128) -> i128| {
        binary(op, op.ends_with("si"), |a, b, ty| {
            let overflows = b == -1 && a == -(1 << (ty.width() - 1));
            (b != 0 && !overflows).then(|| reference(a, b))
        });
    };
    for suffix in ["si", "ui"] {
        divide(&format!("div{suffix}"), &|a, b| a / b);
        divide(&format!("rem{suffix}"), &|a, b| a % b);
        divide(&format!("ceildiv{suffix}"), &|a, b| -floor(-a, b));
    }
    divide("floordivsi", &floor);
}

/// A reciprocal that is slightly off shows first beside a multiple of the divisor, so each dividend is moved to one.
#[test]
fn divisions_by_constants() {
    let rng = &mut fastrand::Rng::with_seed(3);
    for (ty, suffix) in INTS[2..].iter().flat_map(|&ty| [(ty, "si"), (ty, "ui")]) {
        let top = 1_i128 << (ty.width() - 1);
        let random = std::iter::repeat_with(|| i128::from(rng.i64(..)) >> rng.u32(64 - ty.width()..60) | 3).take(6);
        for divisor in [2, 3, 5, 7, 14, 641, 768, -2, -7, top - 1, top + 1].into_iter().chain(random) {
            let code = format!(
                "%r0 = arith.constant {} : {ty}
                 %r1 = arith.rem{suffix} %a, %r0 : {ty}\n%r2 = arith.subi %a, %r1 : {ty}
                 %r3 = arith.extsi %b : i1 to {ty}\n%r4 = arith.extui %c : i1 to {ty}
                 %r5 = arith.addi %r2, %r3 : {ty}\n%r6 = arith.addi %r5, %r4 : {ty}
                 %r = arith.div{suffix} %r6, %r0 : {ty}",
                ty.signed(ty.wrap(divisor))
            );
            let number = |value: i128| read(ty, ty.wrap(value), suffix == "si");
            check(&code, [ty, BOOL, BOOL], ty, |operands| {
                let ([a, b, c], divisor) = (operands.map(|bits| number(bits.into())), number(divisor));
                Some(ty.wrap(number(a - a % divisor - b + c) / divisor))
            });
        }
    }
}

#[test]
fn shifts() {
    let amount = |b: i128, ty: Scalar| (0..ty.width().into()).contains(&b).then_some(b);
    binary("shli", false, |a, b, ty| Some(a << amount(b, ty)?));
    binary("shrui", false, |a, b, ty| Some(a >> amount(b, ty)?));
    binary("shrsi", true, |a, b, ty| Some(a >> amount(b, ty)?));
}

#[test]
fn extended_results() {
    for ty in types() {
        for (op, is_signed) in [("mulsi_extended", true), ("mului_extended", false)] {
            for (results, shift) in [("%r, %r1", 0), ("%r0, %r", ty.width())] {
                check(&format!("{results} = arith.{op} %a, %b : {ty}"), [ty, ty], ty, |[a, b]| {
                    Some(ty.wrap(read(ty, a, is_signed).wrapping_mul(read(ty, b, is_signed)) >> shift))
                });
            }
        }
        let (add, sum) = (format!("arith.addui_extended %a, %b : {ty}, i1"), |a, b| i128::from(a) + i128::from(b));
        check(&format!("%r, %r1 = {add}"), [ty, ty], ty, |[a, b]| Some(ty.wrap(sum(a, b))));
        check(&format!("%r0, %r = {add}"), [ty, ty], BOOL, |[a, b]| Some(BOOL.wrap(sum(a, b) >> ty.width())));
    }
}

#[test]
fn comparisons() {
    for ty in types() {
        for predicate in ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"] {
            check(&format!("%r = arith.cmpi {predicate}, %a, %b : {ty}"), [ty, ty], BOOL, |operands| {
                let [a, b] = operands.map(|bits| read(ty, bits, predicate.starts_with('s')));
                Some(u64::from(match predicate.trim_start_matches(['s', 'u']) {
                    "eq" => a == b,
                    "ne" => a != b,
                    "lt" => a < b,
                    "le" => a <= b,
                    "gt" => a > b,
                    _ => a >= b,
                }))
            });
        }
    }
}

#[test]
fn selection() {
    for ty in types().chain(crate::scalars::FLOATS) {
        let code = format!("%r = arith.select %a, %b, %c : {ty}");
        check(&code, [BOOL, ty, ty], ty, |[a, b, c]| Some(if a == 1 { b } else { c }));
    }
}

#[test]
fn absolute_values_and_bit_counts() {
    for ty in types() {
        let unary = |op: &str, reference: &dyn Fn(u64) -> i128| {
            check(&format!("%r = math.{op} %a : {ty}"), [ty], ty, |[a]| Some(ty.wrap(reference(a))));
        };
        unary("absi", &|a| ty.signed(a).abs());
        unary("ctpop", &|a| a.count_ones().into());
        unary("ctlz", &|a| (a.leading_zeros() - (64 - ty.width())).into());
        unary("cttz", &|a| a.trailing_zeros().min(ty.width()).into());
    }
}
