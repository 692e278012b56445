//! Passes that improve the IR and keep its level.

mod canonicalize;
mod cse;
mod dce;

pub use canonicalize::{Canonicalize, RegionSimplify, canonicalize};
pub use cse::{Cse, cse};
pub use dce::{Dce, dce};

use crate::PassRegistry;

pub(crate) fn register(passes: &mut PassRegistry) {
    passes.add::<Canonicalize>();
    passes.add::<Cse>();
    passes.add::<Dce>();
}
