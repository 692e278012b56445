//! Random programs, which reach combinations of fusion, grouping and layout that no one would write down.

use ptxir_backend::plan::DType;

use crate::program::{Binary, Program, Tensor};

const TYPES: [DType; 4] = [DType::I8, DType::I16, DType::I32, DType::I64];
const EXTENTS: [usize; 16] = [1, 2, 3, 4, 7, 8, 12, 16, 31, 32, 33, 64, 100, 130, 256, 1100];
const MOST_ELEMENTS: usize = 40_000;

fn random_shape(p: &mut Program, rank: usize) -> Vec<usize> {
    let mut draw = || (0..rank).map(|_| p.rng.choice(EXTENTS).unwrap()).collect::<Vec<_>>();
    std::iter::repeat_with(&mut draw).find(|shape| shape.iter().product::<usize>() <= MOST_ELEMENTS).unwrap()
}

fn step(p: &mut Program, tensors: &[Tensor]) -> Tensor {
    let x = if p.rng.bool() { tensors.last() } else { p.rng.choice(tensors) }.unwrap();
    let (rank, axis) = (x.shape.len(), p.rng.usize(..x.shape.len()));
    match p.rng.u8(..13) {
        0..5 => {
            let fits = |y: &&Tensor| {
                let covers = |a: &Tensor, b: &Tensor| a.shape.iter().zip(&b.shape).all(|(&a, &b)| a == b || b == 1);
                (y.dtype, y.shape.len()) == (x.dtype, rank) && (covers(x, y) || covers(y, x))
            };
            let y = if p.rng.u8(..4) == 0 {
                let shape: Vec<usize> = x.shape.iter().map(|&extent| if p.rng.bool() { extent } else { 1 }).collect();
                p.input(&shape, x.dtype)
            } else {
                p.rng.choice(tensors.iter().filter(fits).collect::<Vec<_>>()).unwrap().clone()
            };
            let op = p.rng.choice([Binary::Add, Binary::Sub, Binary::Mul, Binary::Max, Binary::Horner]).unwrap();
            p.binary(op, x, &y)
        }
        5..8 => {
            let axes: Vec<usize> = (0..rank).filter(|&other| other == axis || p.rng.u8(..4) == 0).collect();
            let op = p.rng.choice([Binary::Add, Binary::Add, Binary::Sub, Binary::Max, Binary::Horner]).unwrap();
            p.reduce(op, x, &axes)
        }
        8 => {
            let mut order: Vec<usize> = (0..rank).collect();
            p.rng.shuffle(&mut order);
            p.transpose(x, &order)
        }
        9 if rank > 1
            && !p.hidden.is_empty()
            && p.rng.bool()
            && x.shape[..2].iter().any(|it| p.hidden.contains(it)) =>
        {
            p.hidden.push(x.shape[0] * x.shape[1]);
            p.merge_first_axes(x)
        }
        9 => {
            let (mut shape, mut left) = (vec![1; p.rng.usize(1..4)], x.shape.iter().product::<usize>());
            while let Some(factor) = (2..=left).find(|factor| left % factor == 0) {
                let axis = p.rng.usize(..shape.len());
                (shape[axis], left) = (shape[axis] * factor, left / factor);
            }
            p.reshape(x, &shape)
        }
        10 => {
            let (extent, step) = (x.shape[axis], p.rng.usize(1..3));
            let skipped = if p.rng.bool() { 0 } else { p.rng.usize(..extent) };
            let count = (extent - skipped).div_ceil(step);
            match p.rng.bool() {
                true => p.slice(x, axis, skipped, count, step as isize),
                false => p.slice(x, axis, extent - 1 - skipped, count, -(step as isize)),
            }
        }
        11 if rank == 2 && x.shape[0] <= 256 => {
            let columns = p.rng.choice([1, 5, 16]).unwrap();
            let weights = p.input(&[x.shape[1], columns], x.dtype);
            p.matmul(x, &weights)
        }
        _ => {
            let dtype = p.rng.choice(TYPES.into_iter().filter(|&dtype| dtype != x.dtype).collect::<Vec<_>>()).unwrap();
            p.cast(x, dtype)
        }
    }
}

/// Odd seeds have dynamic sizes. `PTXIR_SEEDS=1000..9000` runs other seeds.
#[test]
fn random_programs_give_what_plain_rust_does() {
    let seeds = std::env::var("PTXIR_SEEDS").unwrap_or("0..60".into());
    let (first, last) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..last.parse().unwrap() {
        println!("seed {seed}");
        let p = &mut Program::new(seed);
        let (rank, dtype) = (p.rng.usize(1..5), p.rng.choice(TYPES).unwrap());
        let shape = random_shape(p, rank);
        if seed % 2 == 1 {
            p.hidden = shape.iter().copied().filter(|&extent| extent > 1 && p.rng.u8(..4) > 0).collect();
        }
        let mut tensors = vec![p.input(&shape, dtype)];
        for _ in 0..p.rng.usize(1..12) {
            let next = step(p, &tensors);
            tensors.push(next);
        }
        let others = tensors.iter().filter(|_| p.rng.u8(..5) == 0);
        let results: Vec<&Tensor> = others.chain(tensors.last()).collect();
        p.check(&results);
    }
}
