//! The `affine` dialect: loops and accesses whose bounds and indices are affine.

mod access;
mod branch;
mod dma;
mod expand;
mod index;
mod inlining;
mod linearize;
mod loops;
mod operands;
mod parallel;
mod semantics;

pub use access::*;
pub use branch::*;
pub use dma::*;
pub use expand::*;
pub use index::*;
pub use linearize::{DelinearizeIndex, LinearizeIndex};
pub use loops::*;
pub use operands::is_symbol;
pub use parallel::*;
use ptxir_core::{Dialect, Registry};

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    crate::arith::register(registry);
    registry.dialect(Dialect::new("affine").with_constants(crate::arith::materialize));
    access::register_ops(registry);
    index::register_ops(registry);
    loops::register_ops(registry);
    branch::register_ops(registry);
    parallel::register_ops(registry);
    dma::register_ops(registry);
    linearize::register_ops(registry);
    inlining::attach_guards(registry);
    semantics::attach(registry);
}
