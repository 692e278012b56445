//! Affine expressions as trees, in the shape that MLIR gives them.

use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

/// A binary operator of affine expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOp {
    /// `+`
    Add,
    /// `*`
    Mul,
    /// `mod`, whose result is never negative.
    Mod,
    /// `floordiv`
    FloorDiv,
    /// `ceildiv`
    CeilDiv,
}

impl AffineOp {
    /// The operator on numbers, or `None` if it overflows or is undefined.
    pub fn apply(self, lhs: i64, rhs: i64) -> Option<i64> {
        let inexact = || lhs % rhs != 0;
        match self {
            Self::Add => lhs.checked_add(rhs),
            Self::Mul => lhs.checked_mul(rhs),
            Self::Mod => (rhs > 0).then(|| lhs.rem_euclid(rhs)),
            Self::FloorDiv => Some(lhs.checked_div(rhs)? - i64::from(inexact() && (lhs < 0) != (rhs < 0))),
            Self::CeilDiv => Some(lhs.checked_div(rhs)? + i64::from(inexact() && (lhs < 0) == (rhs < 0))),
        }
    }
}

/// An expression over dimensions and symbols. The operators and [`AffineExpr::binary`] simplify locally.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    /// `d0`
    Dim(u32),
    /// `s0`
    Symbol(u32),
    /// `42`
    Constant(i64),
    /// `lhs op rhs`
    Binary(AffineOp, Arc<(AffineExpr, AffineExpr)>),
}

impl AffineExpr {
    /// `lhs op rhs`, after the local simplifications that MLIR makes, so that equal texts give equal trees.
    pub fn binary(op: AffineOp, lhs: Self, rhs: Self) -> Self {
        super::canonical::binary(op, lhs, rhs)
    }

    /// `self floordiv divisor`
    pub fn floor_div(self, divisor: impl Into<Self>) -> Self {
        Self::binary(AffineOp::FloorDiv, self, divisor.into())
    }

    /// `self ceildiv divisor`
    pub fn ceil_div(self, divisor: impl Into<Self>) -> Self {
        Self::binary(AffineOp::CeilDiv, self, divisor.into())
    }

    /// `self mod divisor`
    pub fn modulo(self, divisor: impl Into<Self>) -> Self {
        Self::binary(AffineOp::Mod, self, divisor.into())
    }

    /// The value of a constant.
    pub fn as_constant(&self) -> Option<i64> {
        if let Self::Constant(value) = *self { Some(value) } else { None }
    }

    /// The position of a plain dimension.
    pub fn as_dim(&self) -> Option<usize> {
        if let Self::Dim(position) = *self { Some(position as usize) } else { None }
    }

    /// Whether this or any subexpression passes `test`.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || matches!(self, Self::Binary(_, operands) if operands.0.any(test) || operands.1.any(test))
    }

    /// Whether dimension `position` occurs.
    pub fn uses_dim(&self, position: usize) -> bool {
        self.any(&|expr| expr.as_dim() == Some(position))
    }

    /// Whether no dimension occurs.
    pub fn is_symbolic(&self) -> bool {
        !self.any(&|expr| matches!(expr, Self::Dim(_)))
    }

    /// Replaces dimensions and symbols, by position. Those past the end of their list stay.
    pub fn substitute(&self, dims: &[Self], symbols: &[Self]) -> Self {
        match self {
            Self::Dim(position) => dims.get(*position as usize).unwrap_or(self).clone(),
            Self::Symbol(position) => symbols.get(*position as usize).unwrap_or(self).clone(),
            Self::Constant(_) => self.clone(),
            Self::Binary(op, operands) => {
                Self::binary(*op, operands.0.substitute(dims, symbols), operands.1.substitute(dims, symbols))
            }
        }
    }

    /// The value at a point, or `None` if it overflows or is undefined.
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match self {
            Self::Dim(position) => dims.get(*position as usize).copied(),
            Self::Symbol(position) => symbols.get(*position as usize).copied(),
            Self::Constant(value) => Some(*value),
            Self::Binary(op, both) => op.apply(both.0.evaluate(dims, symbols)?, both.1.evaluate(dims, symbols)?),
        }
    }
}

impl From<i64> for AffineExpr {
    fn from(value: i64) -> Self {
        Self::Constant(value)
    }
}

impl<T: Into<AffineExpr>> Add<T> for AffineExpr {
    type Output = Self;
    fn add(self, rhs: T) -> Self {
        Self::binary(AffineOp::Add, self, rhs.into())
    }
}

impl<T: Into<AffineExpr>> Mul<T> for AffineExpr {
    type Output = Self;
    fn mul(self, rhs: T) -> Self {
        Self::binary(AffineOp::Mul, self, rhs.into())
    }
}

impl<T: Into<AffineExpr>> Sub<T> for AffineExpr {
    type Output = Self;
    fn sub(self, rhs: T) -> Self {
        self + -rhs.into()
    }
}

impl Neg for AffineExpr {
    type Output = Self;
    fn neg(self) -> Self {
        self * -1
    }
}
