//! Integer sets against enumeration of small boxes.

use fastrand::Rng;
use ptxir_core::affine::AffineExpr;

use super::{Emptiness, Expr, Set};

const REACH: i64 = 4;

fn random_expr(random: &mut Rng, depth: u32) -> AffineExpr {
    let mut sum = AffineExpr::from(random.i64(-9..=9));
    for _ in 0..random.usize(1..=3) {
        let term = match random.u32(0..if depth > 0 { 9 } else { 1 }) {
            6 => random_expr(random, depth - 1).floor_div(random.i64(1..=6)),
            7 => random_expr(random, depth - 1).ceil_div(random.i64(1..=6)),
            8 => random_expr(random, depth - 1).modulo(random.i64(1..=6)),
            _ => AffineExpr::Dim(random.u32(0..3)),
        };
        sum = sum + term * random.i64(-7..=7);
    }
    sum
}

fn value_at(expr: &Expr<usize>, point: &[i64; 3]) -> Option<i64> {
    expr.substitute(&|var| point[var].into()).as_constant()
}

#[test]
fn emptiness_bounds_and_simplification_match_enumeration() {
    let (vars, side) = ([0, 1, 2].map(Expr::var), || -REACH..=REACH);
    let (mut empty, mut unknown, seeds) = (0, 0, 0..400_u64);
    for seed in seeds.clone() {
        let random = &mut Rng::with_seed(seed);
        let mut set: Set<usize> = vars.iter().flat_map(|var| [var.at_least(-REACH), var.below(REACH + 1)]).collect();
        let mut points: Vec<[i64; 3]> =
            side().flat_map(|x| side().flat_map(move |y| side().map(move |z| [x, y, z]))).collect();
        for _ in 0..random.usize(1..=5) {
            let (tree, kind) = (random_expr(random, 1), random.u32(0..5));
            let expr = Expr::from_affine(&tree, &vars, &[]);
            match kind {
                0 => set.extend([expr.equals(0)]),
                1 => set.exclude(&[expr.at_least(-3), expr.below(4)]),
                _ => set.extend([expr.at_least(0)]),
            }
            points.retain(|point| match (kind, tree.evaluate(point, &[]).unwrap()) {
                (0, value) => value == 0,
                (1, value) => !(-3..4).contains(&value),
                (_, value) => value >= 0,
            });
        }
        match set.emptiness(&[]) {
            Emptiness::Unknown => unknown += 1,
            found => assert_eq!(found == Emptiness::Empty, points.is_empty(), "seed {seed}"),
        }
        empty += u64::from(points.is_empty());
        if points.is_empty() || seed % 4 != 0 {
            continue;
        }

        let tree = random_expr(random, 2);
        let expr = Expr::from_affine(&tree, &vars, &[]);
        let (simple, values) = (set.simplify(&expr), points.iter().map(|point| tree.evaluate(point, &[])));
        assert!(points.iter().map(|point| value_at(&simple, point)).eq(values.clone()), "seed {seed}");
        assert!(set.lowest(&expr) <= values.min().unwrap(), "seed {seed}");
        assert!(set.highest(&vars[0]).unwrap() >= points.iter().map(|point| point[0]).max().unwrap(), "seed {seed}");
    }
    let count = seeds.end - seeds.start;
    assert!(empty > count / 10 && unknown <= count / 50, "{empty} are empty and {unknown} undecided");
}

#[test]
fn bounds_decide_emptiness_and_remainders() {
    let (i, n) = (Expr::var('i'), Expr::var('n'));
    let trips = Set::from_iter([i.at_least(0), i.below(&n), n.below(9)]);
    assert_eq!(trips.with([(&i * 2).equals(&n * 2 - 1)]).emptiness(&[]), Emptiness::Empty);
    assert_eq!(trips.highest(&i), Some(7));
    assert_eq!(trips.simplify(&(&n * 8 + &i).modulo(8)), i);
}

#[test]
fn a_set_with_only_fractional_points_is_empty() {
    let (x, y) = (Expr::var('x'), Expr::var('y'));
    let (a, b) = (&x * 11 + &y * 13, &x * 7 - &y * 9);
    let strip = |most| Set::from_iter([a.at_least(27), a.below(46), b.at_least(-10), b.below(most)]);
    assert_eq!(strip(5).emptiness(&[]), Emptiness::Empty);
    assert_eq!(strip(6).emptiness(&[]), Emptiness::Inhabited);
}

#[test]
fn overflow_and_products_leave_the_answer_open() {
    let (x, y) = (Expr::var('x'), Expr::var('y'));
    assert!((&x * i64::MAX * 2).is_lost());
    assert_eq!(Set::from_iter([(&x * i64::MAX * 2).equals(1)]).emptiness(&[]), Emptiness::Unknown);
    assert_eq!(Set::from_iter([(&x * &x).equals(-1)]).emptiness(&[]), Emptiness::Unknown);
    let (a, b) = (&x * (i64::MAX - 1) + &y * (i64::MAX - 2), &x * (i64::MAX - 4) + &y * 5);
    let huge = Set::from_iter([a.at_least(1), a.below(9), b.at_least(7), b.below(99)]);
    assert_eq!(huge.emptiness(&[]), Emptiness::Unknown);
    assert!((2..300).fold(x, |nested, divisor| nested.modulo(divisor) * 3 + &y).is_lost());
}

#[test]
fn work_is_limited() {
    // Twenty pigeons do not fit in nineteen holes, which no search finds out in time.
    let pigeons: Vec<_> = (0..20).map(Expr::var).collect();
    let mut set: Set<i32> = pigeons.iter().flat_map(|hole| [hole.at_least(0), hole.below(19)]).collect();
    for (position, a) in pigeons.iter().enumerate() {
        pigeons[..position].iter().for_each(|b| set.exclude(&[a.equals(b)]));
    }
    assert_eq!(set.emptiness(&[]), Emptiness::Unknown);
}
