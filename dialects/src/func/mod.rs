//! The `func` dialect: functions and calls.

mod call;
mod function;

pub use call::*;
pub use function::*;
use ptxir_core::{Dialect, Registry};

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    registry.dialect(Dialect::new("func"));
    call::register_ops(registry);
    function::register_ops(registry);
}
