//! Comparing results with expected tensors.

use ptxir_backend::plan::{DType, Tensor, TensorType, Tensors};

use super::element::{Element, elements, index_of};

/// How far a float may be from its expected value: `atol + rtol * |expected|`.
///
/// What is not set has a default for each element type. Integers are always exact.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tolerance {
    /// The relative part.
    pub rtol: Option<f64>,
    /// The absolute part.
    pub atol: Option<f64>,
}

impl Tolerance {
    /// Reads a bound, for the command lines of `ptx-run` and `ptx-opt`.
    #[doc(hidden)]
    pub fn parse_bound(text: &str) -> Result<f64, &'static str> {
        text.parse().ok().filter(|value| *value >= 0.0).ok_or("a number of at least 0 is needed")
    }

    /// A tolerance of these parts.
    pub fn new(rtol: Option<f64>, atol: Option<f64>) -> Self {
        Self { rtol, atol }
    }

    /// The defaults leave room for a different order of summation.
    fn for_type(self, dtype: DType) -> (f64, f64) {
        let (rtol, atol) = match dtype {
            DType::BF16 => (2e-2, 1e-2),
            DType::F16 => (4e-3, 2e-3),
            DType::F32 => (1e-4, 1e-5),
            _ => (1e-10, 1e-12),
        };
        (self.rtol.unwrap_or(rtol), self.atol.unwrap_or(atol))
    }
}

/// The first way in which results differ from what was expected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(String);

/// Compares each tensor of `expected` with the result of the same name. NaN matches NaN.
pub fn compare(results: &Tensors, expected: &Tensors, tolerance: Tolerance) -> Result<(), Mismatch> {
    let mismatch = expected.iter().find_map(|(name, expected)| match results.get(name) {
        None => Some(format!("`{name}` is expected, but the program has no such result")),
        Some(found) if found.ty() != expected.ty() => {
            Some(format!("`{name}` is {}, but {} is expected", found.ty(), expected.ty()))
        }
        Some(found) => first_difference(name, found, expected, tolerance),
    });
    mismatch.map(Mismatch).map_or(Ok(()), Err)
}

fn first_difference(name: &str, found: &Tensor, expected: &Tensor, tolerance: Tolerance) -> Option<String> {
    let TensorType { dtype, shape, .. } = expected.ty();
    let (rtol, atol) = tolerance.for_type(*dtype);
    let pairs = elements(found).zip(elements(expected));
    let total = pairs.len();
    let mut differences = pairs.enumerate().filter(|&(_, (found, expected))| !is_close(found, expected, rtol, atol));
    let (position, (found, expected)) = differences.next()?;
    let (index, differing) = (index_of(position, shape), 1 + differences.count());
    Some(format!("{name}{index:?} is {found}, but {expected} is expected ({differing} of {total} elements differ)"))
}

fn is_close(found: Element, expected: Element, rtol: f64, atol: f64) -> bool {
    if found == expected || matches!(expected, Element::Int(_)) {
        return found == expected;
    }
    let (found, expected) = (found.to_f64(), expected.to_f64());
    if found.is_finite() && expected.is_finite() {
        (found - expected).abs() <= atol + rtol * expected.abs()
    } else {
        found.is_nan() && expected.is_nan()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_values_match_only_themselves() {
        let values = [0.0, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN].map(Element::Single);
        for (i, &found) in values.iter().enumerate() {
            for (j, &expected) in values.iter().enumerate() {
                assert_eq!(is_close(found, expected, 0.5, 0.5), i == j, "{found} against {expected}");
            }
        }
    }

    #[test]
    fn integers_are_exact_beyond_the_precision_of_floats() {
        assert!(!is_close(Element::Int(i64::MAX), Element::Int(i64::MAX - 1), 1.0, 1.0));
    }
}
