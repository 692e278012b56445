use fastrand::Rng;

use super::IndexExpr;
use crate::affine::AffineExpr;

fn points(extents: &[i64]) -> Vec<Vec<i64>> {
    let cell = IndexExpr::var(0, extents.iter().product()).delinearize(extents);
    (0..extents.iter().product()).map(|flat| cell.iter().map(|axis| axis.evaluate(&[flat])).collect()).collect()
}

fn random_expr(rng: &mut Rng, depth: u32) -> AffineExpr {
    if depth == 0 {
        return if rng.u8(..5) == 0 { rng.i64(-9..10).into() } else { AffineExpr::Dim(rng.u32(..3)) };
    }
    let (inner, number) = (random_expr(rng, depth - 1), rng.choice([2, 3, 4, 6, 8, 12]).unwrap());
    match rng.u8(..8) {
        0 | 1 => inner + random_expr(rng, depth - 1),
        2 => inner * if rng.u8(..4) == 0 { -number } else { number },
        3 => inner.floor_div(number),
        4 => inner.modulo(number),
        5 => inner.ceil_div(number),
        6 => inner.clone().floor_div(number).modulo(rng.i64(2..5)) * number + inner.modulo(number),
        _ => inner.clone().floor_div(number) * number + inner.modulo(number),
    }
}

fn random_shape(rng: &mut Rng) -> Vec<i64> {
    let mut shape = vec![1; rng.usize(1..5)];
    for prime in [2, 2, 2, 3, 3, 5] {
        let axis = rng.usize(..shape.len());
        shape[axis] *= prime;
    }
    shape
}

#[test]
fn simplifying_keeps_every_value_and_the_range_holds_it() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1500 {
        let (extents, expr) = ([rng.i64(1..14), rng.i64(1..7), rng.i64(1..5)], random_expr(&mut rng, 4));
        let simple = IndexExpr::from_affine(&expr, &IndexExpr::point(&extents)).unwrap();
        let (tree, range) = (simple.to_affine(), simple.range());
        for point in points(&extents) {
            let value = simple.evaluate(&point);
            assert_eq!(Some(value), expr.evaluate(&point, &[]), "{expr:?} became {simple:?}");
            assert_eq!(Some(value), tree.evaluate(&point, &[]));
            assert!(range.contains(&value));
        }
    }
}

#[test]
fn a_chain_of_reshapes_leaves_no_division() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..500 {
        let first = random_shape(&mut rng);
        let flat = IndexExpr::linearize(&IndexExpr::point(&first), &first);
        let mut position = flat.clone();
        for _ in 0..3 {
            let shape = random_shape(&mut rng);
            position = IndexExpr::linearize(&position.delinearize(&shape), &shape);
            assert_eq!(position, flat, "{first:?} through {shape:?}");
        }
    }
}

#[test]
fn an_inverse_undoes_the_numbering() {
    let (mut rng, mut inverted) = (Rng::with_seed(3), 0);
    for _ in 0..300 {
        let (extents, shape) = (random_shape(&mut rng), random_shape(&mut rng));
        let cell = IndexExpr::linearize(&IndexExpr::point(&extents), &extents).delinearize(&shape);
        let flip =
            |(axis, extent): (IndexExpr, i64)| (if rng.bool() { axis * -1 + (extent - 1) } else { axis }, extent);
        let mut axes: Vec<_> = cell.into_iter().zip(shape).map(flip).collect();
        rng.shuffle(&mut axes);
        let (cell, shape): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let numbering = IndexExpr::linearize(&cell, &shape);
        let Some(inverse) = numbering.invert(&extents, &IndexExpr::var(0, 360)) else { continue };
        inverted += 1;
        for point in points(&extents) {
            let position = [numbering.evaluate(&point)];
            assert_eq!(inverse.iter().map(|axis| axis.evaluate(&position)).collect::<Vec<_>>(), point);
        }
    }
    assert!(inverted > 100, "only {inverted} were inverted");
}

#[test]
fn gaps_and_repeats_have_no_inverse() {
    let [i, j] = [IndexExpr::var(0, 4), IndexExpr::var(1, 3)];
    for numbering in [i.clone() * 4 + &j, i.clone() + &j, i.clone(), i * 3 + &j + 1] {
        assert_eq!(numbering.invert(&[4, 3], &IndexExpr::var(0, 12)), None);
    }
}
