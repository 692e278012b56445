//! The `arith` dialect: integer and floating-point arithmetic on scalars, vectors and tensors.

mod atomic_kind;
mod cast;
mod compare;
mod constant;
mod enums;
mod floats;
mod integers;
mod meaning;
mod scalar;
mod semantics;
mod simplify;

pub use atomic_kind::*;
pub use cast::*;
pub use compare::*;
pub use constant::*;
pub use enums::*;
pub use floats::*;
pub use integers::*;
pub use meaning::*;
use ptxir_core::{Dialect, Registry};
pub use scalar::*;

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    registry.dialect(Dialect::new("arith").with_constants(materialize));
    registry.enum_attr(FastMath::def()).enum_attr(Overflow::def());
    cast::register_ops(registry);
    compare::register_ops(registry);
    constant::register_ops(registry);
    floats::register_ops(registry);
    integers::register_ops(registry);
}
