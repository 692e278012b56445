//! The `tensor` dialect.

use ptxir_core::{Dialect, Registry};

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    registry.dialect(Dialect::new("tensor"));
}
