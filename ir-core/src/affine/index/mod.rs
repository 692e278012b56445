//! Index arithmetic over variables of known extent, kept in a normal form.

mod divide;
mod layout;
#[cfg(test)]
mod tests;

use std::ops::{Add, Mul, RangeInclusive, Sub};
use std::sync::Arc;

use smallvec::SmallVec;

use super::{AffineExpr, AffineMap, AffineOp};
use crate::DYNAMIC;

/// Values are kept well inside 64 bits, so that sums of a few of them cannot overflow.
const MAGNITUDE_LIMIT: i128 = 1 << 56;

/// What an [`IndexExpr`] sums multiples of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// A variable that takes the values `0..extent`.
    Var {
        /// Its position, which is its dimension in an affine map.
        id: usize,
        /// How many values it takes.
        extent: i64,
    },
    /// A quotient, rounded down.
    FloorDiv(Arc<IndexExpr>, i64),
    /// A remainder, never negative.
    Mod(Arc<IndexExpr>, i64),
}

/// A constant plus multiples of [`Atom`]s. Every operation simplifies with the ranges of the variables, so a reshape
/// and its inverse leave no division. Equal forms are equal functions; different forms may be too.
///
/// ```
/// use ptxir_core::affine::IndexExpr;
///
/// let flat = IndexExpr::var(0, 24);
/// assert_eq!(IndexExpr::linearize(&flat.delinearize(&[2, 3, 4]), &[2, 3, 4]), flat);
/// ```
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IndexExpr {
    /// Sorted by atom, with no zero factor.
    terms: SmallVec<[(Atom, i64); 1]>,
    offset: i64,
}

impl Atom {
    /// The values that the atom may take.
    pub fn range(&self) -> RangeInclusive<i64> {
        match self {
            Self::Var { extent, .. } => 0..=extent - 1,
            Self::FloorDiv(dividend, divisor) => {
                let (low, high) = dividend.range().into_inner();
                low.div_euclid(*divisor)..=high.div_euclid(*divisor)
            }
            Self::Mod(_, modulus) => 0..=modulus - 1,
        }
    }

    fn dividend(&self) -> Option<&IndexExpr> {
        match self {
            Self::Var { .. } => None,
            Self::FloorDiv(dividend, _) | Self::Mod(dividend, _) => Some(dividend),
        }
    }
}

// Not derived, so that other crates call it rather than compile it again.
impl Clone for IndexExpr {
    #[inline(never)]
    fn clone(&self) -> Self {
        Self { terms: self.terms.clone(), offset: self.offset }
    }
}

impl From<i64> for IndexExpr {
    fn from(offset: i64) -> Self {
        Self { terms: SmallVec::new(), offset }
    }
}

impl From<Atom> for IndexExpr {
    fn from(atom: Atom) -> Self {
        Self { terms: SmallVec::from_buf([(atom, 1)]), offset: 0 }
    }
}

impl IndexExpr {
    /// The most that an extent known only at run time may be, and the most cells in a tensor that has one.
    pub const LARGEST_EXTENT: i64 = 1 << 48;

    /// Variable number `id`, which takes the values `0..extent`. With at most one value it is 0. [`DYNAMIC`] stands for
    /// [`LARGEST_EXTENT`](Self::LARGEST_EXTENT).
    pub fn var(id: usize, extent: i64) -> Self {
        let extent = if extent == DYNAMIC { Self::LARGEST_EXTENT } else { extent };
        if extent <= 1 { 0.into() } else { Atom::Var { id, extent }.into() }
    }

    /// One variable for each extent: any point of that box.
    pub fn point(extents: &[i64]) -> Vec<Self> {
        extents.iter().enumerate().map(|(id, &extent)| Self::var(id, extent)).collect()
    }

    /// An affine expression at a point. `None` if it has symbols, is undefined, or might pass 2^56.
    pub fn from_affine(expr: &AffineExpr, point: &[Self]) -> Option<Self> {
        let result = match expr {
            AffineExpr::Dim(position) => point.get(*position as usize)?.clone(),
            AffineExpr::Symbol(_) => return None,
            AffineExpr::Constant(value) => (*value).into(),
            AffineExpr::Binary(op, operands) => {
                let (lhs, rhs) = (Self::from_affine(&operands.0, point)?, Self::from_affine(&operands.1, point)?);
                let divisor = || rhs.as_constant().filter(|&divisor| divisor > 0);
                match op {
                    AffineOp::Add => lhs + &rhs,
                    AffineOp::Mul if lhs.magnitude() * rhs.magnitude() > MAGNITUDE_LIMIT => return None,
                    AffineOp::Mul if let Some(factor) = lhs.as_constant() => rhs * factor,
                    AffineOp::Mul => lhs * rhs.as_constant()?,
                    AffineOp::Mod => lhs.modulo(divisor()?),
                    AffineOp::FloorDiv => lhs.floor_div(divisor()?),
                    AffineOp::CeilDiv => (lhs + (divisor()? - 1)).floor_div(divisor()?),
                }
            }
        };
        (result.magnitude() <= MAGNITUDE_LIMIT).then_some(result)
    }

    /// The results of a map at a point, as [`from_affine`](Self::from_affine) gives them.
    pub fn apply(map: &AffineMap, point: &[Self]) -> Option<Vec<Self>> {
        map.results().iter().map(|expr| Self::from_affine(expr, point)).collect()
    }

    /// The expression over dimensions numbered like the variables.
    pub fn to_affine(&self) -> AffineExpr {
        let term = |(atom, factor): &(Atom, i64)| {
            let value = match atom {
                Atom::Var { id, .. } => AffineExpr::Dim(*id as u32),
                Atom::FloorDiv(dividend, divisor) => dividend.to_affine().floor_div(*divisor),
                Atom::Mod(dividend, modulus) => dividend.to_affine().modulo(*modulus),
            };
            value * *factor
        };
        self.terms.iter().map(term).fold(AffineExpr::Constant(0), |sum, term| sum + term) + self.offset
    }

    /// The map from `dims` dimensions to these results.
    pub fn to_map(dims: usize, results: &[Self]) -> AffineMap {
        AffineMap::new(dims, 0, results.iter().map(Self::to_affine))
    }

    /// The atoms with their factors, in a fixed order.
    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    /// The constant that is added to the terms.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The value, if no variable occurs.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.offset)
    }

    /// A range that holds every value of the expression.
    pub fn range(&self) -> RangeInclusive<i64> {
        let (mut low, mut high) = (self.offset, self.offset);
        for (atom, factor) in &self.terms {
            let (a, b) = atom.range().into_inner();
            let (a, b) = (a.saturating_mul(*factor), b.saturating_mul(*factor));
            (low, high) = (low.saturating_add(a.min(b)), high.saturating_add(a.max(b)));
        }
        low..=high
    }

    fn magnitude(&self) -> i128 {
        let (low, high) = self.range().into_inner();
        i128::from(low).abs().max(i128::from(high).abs())
    }

    /// Whether every value is known to be a multiple of `divisor`.
    pub fn is_multiple_of(&self, divisor: i64) -> bool {
        self.offset % divisor == 0 && self.terms.iter().all(|(_, factor)| factor % divisor == 0)
    }

    /// Whether variable number `var` occurs.
    pub fn uses_var(&self, var: usize) -> bool {
        self.terms.iter().any(|(atom, _)| match atom {
            Atom::Var { id, .. } => *id == var,
            Atom::FloorDiv(dividend, _) | Atom::Mod(dividend, _) => dividend.uses_var(var),
        })
    }

    /// The number of divisions and remainders, at any depth.
    pub fn divisions(&self) -> usize {
        self.terms.iter().filter_map(|(atom, _)| atom.dividend()).map(|dividend| 1 + dividend.divisions()).sum()
    }

    /// Replaces each variable by the value in its position, which must stay within that variable's extent.
    pub fn substitute(&self, values: &[Self]) -> Self {
        let mut sum = Self::from(self.offset);
        for (atom, factor) in &self.terms {
            let value = match atom {
                Atom::Var { id, .. } => &values[*id],
                Atom::FloorDiv(dividend, divisor) => &dividend.substitute(values).floor_div(*divisor),
                Atom::Mod(dividend, modulus) => &dividend.substitute(values).modulo(*modulus),
            };
            sum.add_scaled(value, *factor);
        }
        sum.join_digits()
    }

    /// The value where each variable has the number in its position.
    pub fn evaluate(&self, values: &[i64]) -> i64 {
        let value = |atom: &Atom| match atom {
            Atom::Var { id, .. } => values[*id],
            Atom::FloorDiv(dividend, divisor) => dividend.evaluate(values).div_euclid(*divisor),
            Atom::Mod(dividend, modulus) => dividend.evaluate(values).rem_euclid(*modulus),
        };
        self.terms.iter().map(|(atom, factor)| value(atom) * factor).sum::<i64>() + self.offset
    }

    fn factor_of(&self, atom: &Atom) -> i64 {
        self.terms.binary_search_by(|term| term.0.cmp(atom)).map_or(0, |found| self.terms[found].1)
    }

    fn add_term(&mut self, atom: &Atom, factor: i64) {
        match self.terms.binary_search_by(|term| term.0.cmp(atom)) {
            Ok(found) if self.terms[found].1 == -factor => drop(self.terms.remove(found)),
            Ok(found) => self.terms[found].1 += factor,
            Err(_) if factor == 0 => {}
            Err(place) => self.terms.insert(place, (atom.clone(), factor)),
        }
    }

    fn add_scaled(&mut self, other: &Self, scale: i64) {
        self.offset += other.offset * scale;
        other.terms.iter().for_each(|(atom, factor)| self.add_term(atom, factor * scale));
    }
}

impl Add<&IndexExpr> for IndexExpr {
    type Output = Self;
    fn add(mut self, other: &Self) -> Self {
        self.add_scaled(other, 1);
        self.join_digits()
    }
}

impl Sub<&IndexExpr> for IndexExpr {
    type Output = Self;
    fn sub(mut self, other: &Self) -> Self {
        self.add_scaled(other, -1);
        self.join_digits()
    }
}

impl Add<i64> for IndexExpr {
    type Output = Self;
    fn add(self, constant: i64) -> Self {
        Self { offset: self.offset + constant, ..self }
    }
}

impl Mul<i64> for IndexExpr {
    type Output = Self;
    fn mul(mut self, scale: i64) -> Self {
        self.terms.retain(|_| scale != 0);
        self.terms.iter_mut().for_each(|term| term.1 *= scale);
        Self { offset: self.offset * scale, ..self }
    }
}
