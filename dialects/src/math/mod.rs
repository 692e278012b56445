//! The `math` dialect: elementary functions.

mod meaning;
mod ops;

pub use ops::*;
use ptxir_core::{Dialect, Registry};

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    crate::arith::register(registry);
    registry.dialect(Dialect::new("math").with_constants(crate::arith::materialize));
    ops::register_ops(registry);
}
