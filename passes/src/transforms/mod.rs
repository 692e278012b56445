//! Passes that improve the IR and keep its level.

mod canonicalize;
mod cse;
mod dce;
mod derive_merges;
mod fuse_map_reduce;

pub use canonicalize::{Canonicalize, RegionSimplify, canonicalize};
pub use cse::{Cse, cse};
pub use dce::{Dce, dce};
pub use derive_merges::DeriveMerges;
pub use fuse_map_reduce::FuseMapReduce;

use crate::PassRegistry;

pub(crate) fn register(passes: &mut PassRegistry) {
    passes.add::<Canonicalize>();
    passes.add::<Cse>();
    passes.add::<Dce>();
    passes.add::<DeriveMerges>();
    passes.add::<FuseMapReduce>();
}
