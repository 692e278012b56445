//! The `scf` dialect: structured control flow.

mod branch;
mod forall;
mod loops;
mod parallel;
mod semantics;
mod simplify;

pub use branch::*;
pub use forall::*;
pub use loops::*;
pub use parallel::*;
use ptxir_core::{Dialect, Registry};

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    crate::arith::register(registry);
    registry.dialect(Dialect::new("scf").with_constants(crate::arith::materialize));
    branch::register_ops(registry);
    loops::register_ops(registry);
    parallel::register_ops(registry);
    forall::register_ops(registry);
    semantics::attach(registry);
}
