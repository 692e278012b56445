//! Numbering the points of a box in which some extents are known only at run time.
//!
//! A point is a row-major position among the fixed extents, and an index for each dynamic one. Grouping and most of
//! scheduling reason about those parts; only when code is written do they become one number.

use ptxir_core::Value;
use ptxir_core::affine::IndexExpr;
use ptxir_dialects::tensor::Extent;

/// Multiplies and divides by sizes.
pub(crate) trait Arithmetic {
    fn multiply(&mut self, factor: &IndexExpr, size: Value) -> IndexExpr;

    /// The quotient, which is below `most`, and the remainder.
    fn divide(&mut self, dividend: &IndexExpr, size: Value, most: i64) -> (IndexExpr, IndexExpr);
}

/// The dynamic extents of a box, outermost first, each with the product of the fixed extents that lie inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Digits(Vec<(Value, i64)>);

impl Digits {
    pub(crate) fn of(extents: &[Extent]) -> Self {
        let (mut digits, mut unit) = (Vec::new(), 1);
        for extent in extents.iter().rev() {
            match *extent {
                Extent::Fixed(extent) => unit *= extent.max(1),
                Extent::Dynamic(size) => digits.insert(0, (size, unit)),
            }
        }
        Self(digits)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn sizes(&self) -> impl ExactSizeIterator<Item = Value> {
        self.0.iter().map(|&(size, _)| size)
    }

    /// The size of the last axis, if that is dynamic.
    pub(crate) fn innermost(&self) -> Option<Value> {
        self.0.last().filter(|&&(_, unit)| unit == 1).map(|&(size, _)| size)
    }

    /// The number of points, given that of the fixed part.
    pub(crate) fn count(&self, arithmetic: &mut impl Arithmetic, fixed: i64) -> IndexExpr {
        self.sizes().fold(IndexExpr::from(1), |count, size| arithmetic.multiply(&count, size)) * fixed
    }

    /// The row-major position of a point.
    pub(crate) fn join(&self, arithmetic: &mut impl Arithmetic, fixed: &IndexExpr, indices: &[IndexExpr]) -> IndexExpr {
        let Some(&(_, first_unit)) = self.0.first() else { return fixed.clone() };
        let mut position = fixed.floor_div(first_unit);
        for (number, (&(size, unit), index)) in self.0.iter().zip(indices).enumerate() {
            let inner = self.0.get(number + 1).map_or(1, |&(_, inner)| inner);
            let between = fixed.floor_div(inner).modulo(unit / inner);
            position = (arithmetic.multiply(&position, size) + index) * (unit / inner) + &between;
        }
        position
    }

    /// The inverse of [`join`](Self::join), in a box with `count` fixed points.
    pub(crate) fn split(
        &self,
        arithmetic: &mut impl Arithmetic,
        position: &IndexExpr,
        count: i64,
    ) -> (IndexExpr, Vec<IndexExpr>) {
        let (mut rest, mut fixed, mut inner) = (position.clone(), IndexExpr::default(), 1);
        let mut indices = vec![IndexExpr::default(); self.0.len()];
        for (number, &(size, unit)) in self.0.iter().enumerate().rev() {
            fixed = fixed + &(rest.modulo(unit / inner) * inner);
            (rest, inner) = (rest.floor_div(unit / inner), unit);
            (rest, indices[number]) = match (number, count / unit) {
                (0, 1) => (0.into(), rest),
                (0, most) => arithmetic.divide(&rest, size, most),
                _ => arithmetic.divide(&rest, size, IndexExpr::LARGEST_EXTENT),
            };
        }
        (fixed + &(rest * inner), indices)
    }
}
