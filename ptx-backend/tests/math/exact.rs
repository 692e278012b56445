//! The functions, and the cases of others, that have no error.

use fastrand::Rng;
use ptxir_backend::plan::DType;

use crate::format::{F32, F64, FORMATS, Format};
use crate::kernel::Kernel;

/// Each row has the arguments, and then the result.
fn assert_exact<const N: usize>(format: Format, op: &str, rows: &[[f64; N]]) {
    let operands = (0..N - 1).map(|index| format.operand(rows.iter().map(|row| row[index]))).collect();
    let results = Kernel::new(&format!("%r = {op} : {}", format.dtype), operands, format.dtype).run();
    for (row, got) in rows.iter().zip(results.into_iter().map(|bits| format.decode(bits))) {
        assert_eq!(format.ulps(got, row[N - 1]), 0.0, "{op} in {} gives {got} for {row:?}", format.dtype);
    }
}

#[test]
fn round_takes_ties_away_from_zero() {
    for format in FORMATS {
        let xs = format.inputs(&mut Rng::with_seed(4)).into_iter().chain((-20..20).map(|n| f64::from(n) + 0.5));
        assert_exact(format, "math.round %x0", &xs.map(|x| [x, x.round()]).collect::<Vec<_>>());
    }
}

#[test]
fn clamp_keeps_nan_and_orders_zeros() {
    let rows = [
        [0.5, -1.0, 2.0, 0.5],
        [-3.0, -1.0, 2.0, -1.0],
        [f64::INFINITY, -1.0, 2.0, 2.0],
        [-0.0, 0.0, 2.0, 0.0],
        [f64::NAN, -1.0, 2.0, f64::NAN],
        [0.5, f64::NAN, 2.0, f64::NAN],
    ];
    FORMATS.into_iter().for_each(|format| assert_exact(format, "math.clampf %x0 to [%x1, %x2]", &rows));
}

#[test]
fn whole_powers_roots_and_logarithms_are_exact() {
    for (format, tens) in [(F32, 10), (F64, 22)] {
        let twos = (2 - format.max_exponent - format.precision..=format.max_exponent).map(|n| (libm::ldexp(1.0, n), n));
        assert_exact(format, "math.log2 %x0", &twos.map(|(x, n)| [x, n.into()]).collect::<Vec<_>>());
        assert_exact(format, "math.log10 %x0", &(0..=tens).map(|n| [10f64.powi(n), n.into()]).collect::<Vec<_>>());
        assert_exact(format, "math.cbrt %x0", &(-255..256).map(|n| [n * n * n, n].map(f64::from)).collect::<Vec<_>>());
        let powers = (-40..=40).flat_map(|x| (0..24).map(move |n| [x.into(), n.into(), f64::from(x).powi(n)]));
        assert_exact(format, "math.powf %x0, %x1", &powers.filter(|row| row[2].abs() < 1e7).collect::<Vec<_>>());
    }
}

#[test]
fn classification_follows_the_operand_type() {
    for format in FORMATS {
        let xs = format.specials();
        let check = |name: &str, test: &dyn Fn(f64) -> bool| {
            let body = format!("%r = math.{name} %x0 : {}", format.dtype);
            let wanted: Vec<u64> = xs.iter().map(|&x| test(x).into()).collect();
            assert_eq!(Kernel::new(&body, vec![format.operand(xs.clone())], DType::I1).run(), wanted, "{body}");
        };
        check("isnan", &f64::is_nan);
        check("isinf", &f64::is_infinite);
        check("isfinite", &f64::is_finite);
        check("isnormal", &|x| x.is_finite() && x.abs() >= format.least_normal());
    }
}

fn integer_power(x: i64, n: i64) -> i64 {
    match x {
        -1 | 1 => x.pow((n & 1) as u32),
        _ if n < 0 => 0,
        _ => (0..63)
            .rfold(1, |power: i64, bit| power.wrapping_mul(power).wrapping_mul(if n >> bit & 1 == 1 { x } else { 1 })),
    }
}

#[test]
fn integer_powers_wrap() {
    let mut rng = Rng::with_seed(5);
    for (ty, width) in [("i1", 1), ("i8", 8), ("i16", 16), ("i32", 32), ("index", 64), ("i64", 64)] {
        let wrap = |value: i64| value << (64 - width) >> (64 - width);
        let small = (-4..=4).flat_map(|x| (-4..=9).map(move |n| [x, n]));
        let pairs = small.chain((0..200).map(|_| [rng.i64(..), rng.i64(..)])).map(|pair| pair.map(wrap));
        // Zero to a negative power is undefined.
        let pairs: Vec<_> = pairs.filter(|&[x, n]| x != 0 || n >= 0).collect();
        let operands = [0, 1].map(|index| (DType::I64, pairs.iter().map(|pair| pair[index] as u64).collect()));
        let (narrow, widen) = match ty {
            "index" => ("index_cast", "index_cast"),
            "i64" => ("bitcast", "bitcast"),
            _ => ("trunci", "extsi"),
        };
        for constant in [None, Some(0), Some(wrap(13).max(0))] {
            let exponent = constant.map_or(format!("{narrow} %x1 : i64 to {ty}"), |n| format!("constant {n} : {ty}"));
            let body = format!(
                "%x = arith.{narrow} %x0 : i64 to {ty} %n = arith.{exponent}
                %p = math.ipowi %x, %n : {ty} %r = arith.{widen} %p : {ty} to i64"
            );
            let wanted: Vec<u64> =
                pairs.iter().map(|&[x, n]| wrap(integer_power(x, constant.unwrap_or(n))) as u64).collect();
            assert_eq!(Kernel::new(&body, operands.to_vec(), DType::I64).run(), wanted, "{body}");
        }
    }
}
