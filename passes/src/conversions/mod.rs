//! Passes that lower one dialect to another.

mod generalize_linalg;
mod linearize;

pub use generalize_linalg::LinalgGeneralizeNamedOps;
pub use linearize::Linearize;

use crate::PassRegistry;

pub(crate) fn register(passes: &mut PassRegistry) {
    passes.add::<LinalgGeneralizeNamedOps>();
    passes.add::<Linearize>();
}
