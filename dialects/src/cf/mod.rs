//! The `cf` dialect: branches between blocks.

mod ops;
mod semantics;
mod simplify;
mod switch;

pub use ops::*;
use ptxir_core::{Dialect, Registry};
pub use switch::*;

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    crate::arith::register(registry);
    registry.dialect(Dialect::new("cf"));
    ops::register_ops(registry);
    switch::register_ops(registry);
    semantics::attach(registry);
}
