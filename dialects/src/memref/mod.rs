//! The `memref` dialect: buffers.

mod classes;
mod layout;
mod metadata;
mod reshape;
mod views;
mod dma;
mod atomic;
mod access;
mod allocation;
mod global;

pub(crate) use classes::Locality;
pub use layout::*;
pub use metadata::*;
pub use reshape::*;
pub use views::*;
pub use dma::*;
pub use atomic::*;
pub use access::*;
pub use allocation::*;
pub use global::*;
use ptxir_core::{Dialect, Registry};

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    crate::arith::register(registry);
    registry.dialect(Dialect::new("memref").with_constants(crate::arith::materialize));
    access::register_ops(registry);
    allocation::register_ops(registry);
    global::register_ops(registry);
    atomic::register_ops(registry);
    dma::register_ops(registry);
    views::register_ops(registry);
    reshape::register_ops(registry);
    metadata::register_ops(registry);
}
