//! The `memref` dialect: buffers.

mod access;
mod allocation;
mod global;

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
}
