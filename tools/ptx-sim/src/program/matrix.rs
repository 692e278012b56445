//! The instructions of the tensor cores, which all 32 lanes of a warp run together.

use super::{Access, Predicate, Reg};
use crate::float::Format;
use crate::types::Type;

pub(crate) enum Matrix {
    Load(Tiles),
    Store(Tiles),
    /// `mma.sync`
    Multiply(Multiply),
    /// `wgmma.mma_async`
    StartProduct(Product),
    FenceProducts,
    CommitProducts,
    /// Waits until at most this many groups of products are unfinished.
    WaitForProducts(u64),
}

/// 8x8 tiles of 16-bit elements. Lanes `8 * i..8 * (i + 1)` address the rows of the tile in register `i`.
pub(crate) struct Tiles {
    pub access: Access,
    pub registers: Vec<Reg>,
    pub transposed: bool,
}

/// A matrix that lies across the lanes of a warp.
pub(crate) struct Fragment {
    pub registers: Vec<Reg>,
    pub element: Element,
}

/// The type of a matrix's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Element(pub Type);

impl Element {
    pub(crate) fn per_register(self) -> usize {
        (32 / self.0.bits as usize).max(1)
    }

    pub(crate) fn register(self) -> Type {
        if self.0.bits == 64 { Type::B64 } else { Type::B32 }
    }

    pub(crate) fn format(self) -> Format {
        self.0.format().expect("only floating-point matrices are decoded")
    }

    /// The value of the element in the low bits. A tf32 ignores the last 13 of its 32.
    #[inline]
    pub(crate) fn decode(self, bits: u64) -> f64 {
        match self.format() {
            Format::TF32 => Format::TF32.decode(bits >> 13),
            format => format.decode(bits),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

/// `d = a * b + c`
pub(crate) struct Multiply {
    pub shape: Shape,
    pub d: Fragment,
    pub a: Fragment,
    pub b: Fragment,
    pub c: Fragment,
}

/// `d = a * b + d`, of which each warp of a warp group computes 16 rows.
pub(crate) struct Product {
    /// One warp's part.
    pub shape: Shape,
    pub d: Fragment,
    pub a: Left,
    pub b: Described,
    /// Whether `d` is added.
    pub accumulates: Predicate,
    pub negates: bool,
}

pub(crate) enum Left {
    Registers(Fragment),
    Shared(Described),
}

/// A matrix in shared memory.
pub(crate) struct Described {
    pub descriptor: Reg,
    pub element: Element,
    /// Whether M or N, and not K, is the contiguous dimension.
    pub transposed: bool,
}
