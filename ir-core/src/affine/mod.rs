//! Affine expressions, maps and sets.

mod expr;
mod map;

pub use expr::{AffineExpr, AffineOp};
pub use map::{AffineMap, Constraint, IntegerSet};
