//! The drivers that apply patterns.

mod constants;
mod conversion;
mod greedy;
mod patterns;

pub(crate) use constants::{ConstantPool, materialize};
pub use conversion::{Conversion, convert_types};
pub use greedy::Greedy;
pub use patterns::PatternSet;

/// How many times in a row the outcome of a rewrite may be rewritten. It makes the drivers end on use-def cycles, and
/// on patterns that undo each other.
const REWRITE_DEPTH_LIMIT: u32 = 256;
