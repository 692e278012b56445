//! Passes that lower one dialect to another.

mod generalize_linalg;

pub use generalize_linalg::LinalgGeneralizeNamedOps;

use crate::PassRegistry;

pub(crate) fn register(passes: &mut PassRegistry) {
    passes.add::<LinalgGeneralizeNamedOps>();
}
