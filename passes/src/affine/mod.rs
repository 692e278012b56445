//! Dependences in loop nests on memrefs, and the transformations that respect them.
//!
//! Each transformation decides first and edits last: when it gives an [`Obstacle`], the IR is as it was.

// Integer sets, and index values read into them:
mod domain;
mod index;
mod sets;

// The analysis:
mod access;
mod dependence;
mod obstacle;
mod place;
mod print;
mod reduction;

// What the transformations share:
mod band;
mod edit;
mod motion;
mod range;
mod write;

// The transformations:
mod accumulators;
mod distribute;
mod expand;
mod fusion;
mod interchange;
mod licm;
mod normalize;
mod parallelize;
mod scalrep;
mod simplify;
mod split;
mod tile;
mod unroll;

pub use accumulators::promote_accumulators;
pub use band::perfect_band;
pub use dependence::{Dependence, DependenceKind, Dependences, Distance};
pub use distribute::{AffineLoopDistribute, distribute};
pub use expand::{AffineBufferExpand, expand_buffer};
pub use fusion::{AffineLoopFusion, FusionMode};
pub use interchange::{AffineLoopInterchange, interchange};
pub use licm::AffineLoopInvariantCodeMotion;
pub use normalize::AffineLoopNormalize;
pub use obstacle::Obstacle;
pub use parallelize::AffineParallelize;
pub use place::stride;
pub use print::PrintDependences;
pub use reduction::{Accumulator, Parallelism, Reduction};
pub use scalrep::{AffineScalarReplacement, replace_scalars};
pub use simplify::AffineSimplifyStructures;
pub use split::{AffineLoopSplit, split_at_pivot};
pub use tile::{AffineLoopTile, tile};
pub use unroll::AffineLoopUnroll;

use crate::PassRegistry;

pub(crate) fn register(passes: &mut PassRegistry) {
    passes.add::<AffineBufferExpand>();
    passes.add::<AffineLoopDistribute>();
    passes.add::<AffineLoopFusion>();
    passes.add::<AffineLoopInterchange>();
    passes.add::<AffineLoopInvariantCodeMotion>();
    passes.add::<AffineLoopNormalize>();
    passes.add::<AffineLoopSplit>();
    passes.add::<AffineLoopTile>();
    passes.add::<AffineLoopUnroll>();
    passes.add::<AffineParallelize>();
    passes.add::<AffineScalarReplacement>();
    passes.add::<AffineSimplifyStructures>();
    passes.add::<PrintDependences>();
}
