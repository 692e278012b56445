//! `ldmatrix`, `stmatrix`, `mma` and `wgmma`.

use super::instruction::Decoder;
use super::memory::address;
use crate::program::{Access, Described, Element, Fragment, Left, Matrix, Multiply, Op, Product, Shape, Tiles};
use crate::syntax::{OperandKind, Result};
use crate::types::{Space, Type};

pub(super) fn matrix(d: &mut Decoder) -> Result<Op> {
    d.one_of("sync")?;
    d.one_of("aligned")?;
    let matrix = match d.name {
        "ldmatrix" | "stmatrix" => tiles(d)?,
        "mma" => Matrix::Multiply(multiply(d)?),
        _ => match d.one_of("mma_async fence commit_group wait_group")? {
            "mma_async" => Matrix::StartProduct(product(d)?),
            "fence" => Matrix::FenceProducts,
            "commit_group" => Matrix::CommitProducts,
            _ => Matrix::WaitForProducts(d.immediate()?),
        },
    };
    Ok(Op::Matrix(Box::new(matrix)))
}

fn tiles(d: &mut Decoder) -> Result<Matrix> {
    d.one_of("m8n8")?;
    d.one_of("b16")?;
    let count = usize::from(d.one_of("x1 x2 x4")?.as_bytes()[1] - b'0');
    let transposed = d.flag("trans");
    let row = Access::new(d.any_of("shared shared::cta").map(|_| Space::Shared), Type::B32, 16);
    Ok(if d.name == "ldmatrix" {
        let registers = d.destinations(count, Type::B32)?;
        Matrix::Load(Tiles { access: address(d, row)?, registers, transposed })
    } else {
        Matrix::Store(Tiles { access: address(d, row)?, registers: d.sources(count, Type::B32)?, transposed })
    })
}

/// Reads `m16n8k8` and the like.
fn shape_named(name: &str) -> Option<Shape> {
    let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    Some(Shape { m: m.parse().ok()?, n: n.parse().ok()?, k: k.parse().ok()? })
}

/// Takes the shape and the types of `d` and of the two factors, which must be one.
fn signature(d: &mut Decoder) -> Result<(Shape, Element, Element)> {
    let Some(shape) = d.modifier(shape_named) else { return d.lacks("a shape") };
    let sum = d.one_of("f16 f32 f64")?;
    let factor = d.one_of(match sum {
        "f16" => "f16",
        "f32" => "f16 bf16 tf32",
        _ => "f64",
    })?;
    let element = |name| Element(Type::named(name).expect("a type was asked for"));
    d.one_of(factor)?;
    Ok((shape, element(sum), element(factor)))
}

fn fragment(d: &mut Decoder, elements: usize, element: Element, is_written: bool) -> Result<Fragment> {
    let (count, ty) = (elements / 32 / element.per_register(), element.register());
    Ok(Fragment { registers: if is_written { d.destinations(count, ty)? } else { d.sources(count, ty)? }, element })
}

fn multiply(d: &mut Decoder) -> Result<Multiply> {
    d.one_of("row")?;
    d.one_of("col")?;
    let (shape @ Shape { m, n, k }, sum, factor) = signature(d)?;
    if Element(d.ty("f16 f32 f64")?) != sum {
        return d.lacks("the same type for `c` and `d`");
    }
    if !matches!(
        (factor.0.bits, m, n, k),
        (16, 16, 8, 8 | 16) | (32, 16, 8, 4 | 8) | (64, 8, 8, 4) | (64, 16, 8, 4 | 8 | 16)
    ) {
        return d.lacks("another shape for these types");
    }
    if sum.0.bits == 64 {
        d.flag("rn");
    }
    Ok(Multiply {
        shape,
        d: fragment(d, m * n, sum, true)?,
        a: fragment(d, m * k, factor, false)?,
        b: fragment(d, k * n, factor, false)?,
        c: fragment(d, m * n, sum, false)?,
    })
}

fn product(d: &mut Decoder) -> Result<Product> {
    let (Shape { m, n, k }, sum, element) = signature(d)?;
    if m != 64 || !n.is_multiple_of(8) || !(8..=256).contains(&n) || !matches!((element.0.bits, k), (16, 16) | (32, 8))
    {
        return d.lacks("another shape for these types");
    }
    let shape = Shape { m: 16, n, k };
    let described = |d: &mut Decoder| Ok(Described { descriptor: d.source(Type::B64)?, element, transposed: false });
    let sums = fragment(d, shape.m * n, sum, true)?;
    let mut a = match d.peek(0) {
        Some(OperandKind::Vector(_)) => Left::Registers(fragment(d, shape.m * k, element, false)?),
        _ => Left::Shared(described(d)?),
    };
    let (mut b, accumulates) = (described(d)?, d.predicate()?);
    let negates = choice(d, [1, -1])? != choice(d, [1, -1])?;
    if element.0.bits == 16 {
        if let Left::Shared(a) = &mut a {
            a.transposed = choice(d, [0, 1])?;
        }
        b.transposed = choice(d, [0, 1])?;
    }
    Ok(Product { shape, d: sums, a, b, accumulates, negates })
}

/// Reads a constant that is one of two, and says whether it is the second.
fn choice(d: &mut Decoder, [off, on]: [i64; 2]) -> Result<bool> {
    let value = d.immediate()? as i64;
    if value == off || value == on { Ok(value == on) } else { d.lacks(&format!("{off} or {on}, not {value}")) }
}
