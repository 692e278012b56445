//! Facts about the IR that passes share.

pub(crate) mod aliases;
mod cache;
pub(crate) mod constants;
mod liveness;
mod print;
mod print_buffers;
pub(crate) mod slots;
pub(crate) mod symbol_uses;

pub use aliases::Aliases;
pub use cache::{Analyses, Analysis};
pub use liveness::Liveness;
pub use print::{PrintDominance, PrintLiveness, PrintPostDominance};
pub use print_buffers::PrintBuffers;

use crate::PassRegistry;

pub(crate) fn register(passes: &mut PassRegistry) {
    passes.add::<PrintBuffers>();
    passes.add::<PrintDominance>();
    passes.add::<PrintLiveness>();
    passes.add::<PrintPostDominance>();
}
