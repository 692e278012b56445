//! Affine maps and integer sets.

use super::AffineExpr;

/// `(d0, d1)[s0] -> (results)`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    dims: usize,
    symbols: usize,
    results: Box<[AffineExpr]>,
}

impl AffineMap {
    /// A map from `dims` dimensions and `symbols` symbols.
    pub fn new(dims: usize, symbols: usize, results: impl IntoIterator<Item = AffineExpr>) -> Self {
        Self { dims, symbols, results: results.into_iter().collect() }
    }

    /// `(d0, ..., dN) -> (d0, ..., dN)`
    pub fn identity(rank: usize) -> Self {
        Self::projection(rank, 0..rank)
    }

    /// The map from `dims` dimensions to the ones listed.
    pub fn projection(dims: usize, kept: impl IntoIterator<Item = usize>) -> Self {
        Self::new(dims, 0, kept.into_iter().map(|position| AffineExpr::Dim(position as u32)))
    }

    /// The number of dimensions.
    pub fn dims(&self) -> usize {
        self.dims
    }

    /// The number of symbols.
    pub fn symbols(&self) -> usize {
        self.symbols
    }

    /// The result expressions.
    pub fn results(&self) -> &[AffineExpr] {
        &self.results
    }

    /// Whether the results are the dimensions, in order.
    pub fn is_identity(&self) -> bool {
        self.results.len() == self.dims && self.results.iter().enumerate().all(|(i, expr)| expr.as_dim() == Some(i))
    }

    /// The dimension that each result is, if they are all plain dimensions and none repeats.
    pub fn as_projection(&self) -> Option<Vec<usize>> {
        let mut seen = vec![false; self.dims];
        let first_use = |expr: &AffineExpr| expr.as_dim().filter(|&dim| !std::mem::replace(&mut seen[dim], true));
        self.results.iter().map(first_use).collect()
    }

    /// The map `p -> self(inner(p))`. Its symbols are this map's, then `inner`'s.
    pub fn compose(&self, inner: &AffineMap) -> AffineMap {
        assert_eq!(self.dims, inner.results.len(), "the inner map must give every dimension of the outer one");
        let shifted: Vec<_> = (0..inner.symbols).map(|i| AffineExpr::Symbol((self.symbols + i) as u32)).collect();
        let dims: Vec<_> = inner.results.iter().map(|expr| expr.substitute(&[], &shifted)).collect();
        Self::new(inner.dims, self.symbols + inner.symbols, self.results.iter().map(|expr| expr.substitute(&dims, &[])))
    }

    /// The results at a point, or `None` if one overflows or is undefined.
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Option<Vec<i64>> {
        self.results.iter().map(|expr| expr.evaluate(dims, symbols)).collect()
    }
}

/// `expr == 0` or `expr >= 0`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    /// What is compared with zero.
    pub expr: AffineExpr,
    /// Whether it must equal zero.
    pub is_equality: bool,
}

/// `(d0)[s0] : (constraints)`: the points that meet every constraint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IntegerSet {
    dims: usize,
    symbols: usize,
    constraints: Box<[Constraint]>,
}

impl IntegerSet {
    /// A set over `dims` dimensions and `symbols` symbols.
    pub fn new(dims: usize, symbols: usize, constraints: impl IntoIterator<Item = Constraint>) -> Self {
        Self { dims, symbols, constraints: constraints.into_iter().collect() }
    }

    /// The number of dimensions.
    pub fn dims(&self) -> usize {
        self.dims
    }

    /// The number of symbols.
    pub fn symbols(&self) -> usize {
        self.symbols
    }

    /// The constraints.
    pub fn constraints(&self) -> &[Constraint] {
        &self.constraints
    }
}
