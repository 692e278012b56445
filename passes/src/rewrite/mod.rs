//! The drivers that apply patterns.

mod constants;
mod conversion;
mod greedy;
mod patterns;

pub(crate) use constants::{ConstantPool, materialize};
pub use conversion::{Conversion, convert_types};
pub use greedy::Greedy;
pub use patterns::PatternSet;
use ptxir_core::{Ir, Op, Trait};

/// How many times in a row the outcome of a rewrite may be rewritten. It makes the drivers end on use-def cycles, and
/// on patterns that undo each other.
const REWRITE_DEPTH_LIMIT: u32 = 256;

/// Whether the op is like a function: it shares no value with what is around it, and stays whatever it holds.
///
/// Each unit is finished by itself, while it is in the cache, and without more rounds for the sake of another.
pub(crate) fn is_unit(ir: &Ir, op: Op) -> bool {
    ir.has_trait(op, Trait::Isolated) && ir.has_trait(op, Trait::Symbol)
}
