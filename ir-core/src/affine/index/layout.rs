//! Between coordinates and flat, row-major positions.

use super::{Atom, IndexExpr};

/// `(var / unit) mod radix`
struct Digit {
    var: usize,
    unit: i64,
    radix: i64,
}

impl Atom {
    fn as_digit(&self) -> Option<Digit> {
        let inner = |dividend: &IndexExpr| match &dividend.terms[..] {
            [(atom, 1)] if dividend.offset == 0 => atom.as_digit(),
            _ => None,
        };
        match self {
            &Self::Var { id, extent } => Some(Digit { var: id, unit: 1, radix: extent }),
            Self::FloorDiv(dividend, by) => {
                let digit = inner(dividend).filter(|digit| digit.radix % by == 0)?;
                Some(Digit { unit: digit.unit * by, radix: digit.radix / by, ..digit })
            }
            Self::Mod(dividend, by) => {
                Some(Digit { radix: *by, ..inner(dividend).filter(|digit| digit.radix % by == 0)? })
            }
        }
    }
}

/// The number of values that digits of these `(weight, radix)` pairs spell, if they spell each number below it once.
fn span(mut digits: Vec<(i64, i64)>) -> Option<i64> {
    digits.sort_unstable();
    digits.into_iter().try_fold(1, |size: i64, (weight, radix)| size.checked_mul(radix).filter(|_| weight == size))
}

impl IndexExpr {
    /// The row-major position of a cell.
    pub fn linearize(coordinates: &[Self], shape: &[i64]) -> Self {
        let (mut position, mut stride) = (Self::default(), 1);
        for (coordinate, extent) in coordinates.iter().zip(shape).rev() {
            position.add_scaled(coordinate, stride);
            stride *= extent;
        }
        position.join_digits()
    }

    /// The cell at this row-major position, which must lie inside the shape.
    pub fn delinearize(&self, shape: &[i64]) -> Vec<Self> {
        let outermost = shape.iter().position(|&extent| extent > 1);
        let mut coordinates = vec![Self::default(); shape.len()];
        let mut stride = 1;
        for (axis, &extent) in shape.iter().enumerate().rev().filter(|&(_, &extent)| extent > 1) {
            let quotient = self.floor_div(stride);
            coordinates[axis] = if Some(axis) == outermost { quotient } else { quotient.modulo(extent) };
            stride *= extent;
        }
        coordinates
    }

    /// The point of the box `extents` at which this expression equals `value`, if the expression is known to number
    /// the box's points from 0 without gaps or repeats, as reshapes, transposes and flips do.
    pub fn invert(&self, extents: &[i64], value: &Self) -> Option<Vec<Self>> {
        let digits = self.terms.iter().map(|(atom, weight)| Some((atom.as_digit()?, *weight)));
        let digits: Vec<(Digit, i64)> = digits.collect::<Option<_>>()?;
        let size = span(digits.iter().map(|(digit, weight)| (weight.abs(), digit.radix)).collect())?;
        let covers = |(var, &extent): (usize, &i64)| {
            let own = digits.iter().filter(|(digit, _)| digit.var == var);
            span(own.map(|(digit, _)| (digit.unit, digit.radix)).collect()) == Some(extent)
        };
        let is_foreign = |(digit, _): &(Digit, i64)| digit.var >= extents.len();
        if self.range() != (0..=size - 1) || digits.iter().any(is_foreign) || !extents.iter().enumerate().all(covers) {
            return None;
        }
        let mut point = vec![Self::default(); extents.len()];
        for (Digit { var, unit, radix }, weight) in digits {
            let digit = value.floor_div(weight.abs()).modulo(radix);
            point[var].add_scaled(&if weight < 0 { digit * -1 + (radix - 1) } else { digit }, unit);
        }
        Some(point.into_iter().map(Self::join_digits).collect())
    }
}
