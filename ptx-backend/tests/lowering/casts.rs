//! Conversions against one rounding of the exact value.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::scalars::{BF16, F16, F32, FLOATS, INTS, Scalar, check};

fn cast(op: &str, from: Scalar, to: Scalar, reference: impl Fn(u64) -> Option<u64>) {
    let (op, mode) = op.split_once(' ').unwrap_or((op, ""));
    check(&format!("%r = arith.{op} %a {mode} : {from} to {to}"), [from], to, |[a]| reference(a));
}

fn round(exact: Quad, to: Scalar, mode: Round) -> u64 {
    fn bits<F: Float>(exact: Quad, mode: Round) -> u64
    where
        Quad: FloatConvert<F>,
    {
        exact.convert_r(mode, &mut false).value.to_bits() as u64
    }
    match to {
        F16 => bits::<Half>(exact, mode),
        BF16 => bits::<BFloat>(exact, mode),
        F32 => bits::<Single>(exact, mode),
        _ => bits::<Double>(exact, mode),
    }
}

fn pairs(types: &[Scalar]) -> impl Iterator<Item = (Scalar, Scalar)> {
    let all = types.iter().flat_map(|&narrow| types.iter().map(move |&wide| (narrow, wide)));
    all.filter(|(narrow, wide)| narrow.width() < wide.width())
}

#[test]
fn between_integers() {
    for (narrow, wide) in pairs(&INTS) {
        cast("extsi", narrow, wide, |a| Some(wide.wrap(narrow.signed(a))));
        cast("extui", narrow, wide, Some);
        cast("trunci", wide, narrow, |a| Some(narrow.wrap(a.into())));
    }
    for ty in INTS {
        cast("index_cast", ty, Scalar::Index, |a| Some(ty.signed(a) as u64));
        cast("index_castui", ty, Scalar::Index, Some);
        cast("index_cast", Scalar::Index, ty, |a| Some(ty.wrap(a.into())));
        cast("index_castui", Scalar::Index, ty, |a| Some(ty.wrap(a.into())));
    }
}

#[test]
fn between_floats() {
    let modes = [
        ("", Round::NearestTiesToEven),
        ("toward_zero", Round::TowardZero),
        ("downward", Round::TowardNegative),
        ("upward", Round::TowardPositive),
    ];
    for (narrow, wide) in pairs(&FLOATS) {
        cast("extf", narrow, wide, |a| Some(wide.encode(narrow.decode(a))));
        for (name, mode) in modes.into_iter().take(if narrow == BF16 { 2 } else { 4 }) {
            cast(&format!("truncf {name}"), wide, narrow, |a| {
                let exact = Double::from_bits(wide.decode(a).to_bits().into()).convert(&mut false).value;
                Some(round(exact, narrow, mode))
            });
        }
    }
    cast("bitcast", F16, BF16, Some);
}

#[test]
fn integers_to_floats() {
    for (from, to) in INTS.into_iter().flat_map(|from| FLOATS.map(|to| (from, to))) {
        let nearest = |value: i128| Some(round(Quad::from_i128(value).value, to, Round::NearestTiesToEven));
        cast("sitofp", from, to, |a| nearest(from.signed(a)));
        cast("uitofp", from, to, |a| nearest(a.into()));
    }
}

#[test]
fn floats_to_integers() {
    for (from, to) in FLOATS.into_iter().flat_map(|from| INTS.map(|to| (from, to))) {
        let whole = |a| Some(from.decode(a)).filter(|value| value.is_finite()).map(|value| value as i128);
        cast("fptosi", from, to, |a| whole(a).filter(|&n| to.signed(to.wrap(n)) == n).map(|n| to.wrap(n)));
        cast("fptoui", from, to, |a| whole(a).filter(|&n| i128::from(to.wrap(n)) == n).map(|n| to.wrap(n)));
    }
}
