//! The `affine` dialect: loops and accesses whose bounds and indices are affine.

mod linearize;
mod dma;
mod parallel;
mod branch;
mod operands;
mod access;
mod expand;
mod index;
mod loops;

pub use linearize::*;
pub use dma::*;
pub use parallel::*;
pub use branch::*;
pub use access::*;
pub use expand::*;
pub use index::*;
pub use loops::*;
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
}
