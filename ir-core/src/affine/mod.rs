//! Affine expressions, maps and sets.

mod canonical;
mod expr;
mod index;
mod map;

pub use expr::{AffineExpr, AffineOp};
pub use index::{Atom, IndexExpr};
pub use map::{AffineMap, Constraint, IntegerSet};
