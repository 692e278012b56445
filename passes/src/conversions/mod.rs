//! Passes that lower one dialect to another.

mod generalize_linalg;
mod linearize;

pub use generalize_linalg::LinalgGeneralizeNamedOps;
pub use linearize::Linearize;
mod to_map_reduce;

pub use to_map_reduce::ConvertToMapReduce;

use crate::PassRegistry;

pub(crate) fn register(passes: &mut PassRegistry) {
    passes.add::<LinalgGeneralizeNamedOps>();
    passes.add::<Linearize>();
    passes.add::<ConvertToMapReduce>();
}
