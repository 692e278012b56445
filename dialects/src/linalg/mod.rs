//! The `linalg` dialect: loop nests over whole tensors or memrefs, as front ends export them.
//!
//! [`Structured`] reads `linalg.generic` and every named op in the same way. Most named ops are rows of a table and
//! have no view of their own.

mod attributes;
mod named;
mod ops;
mod structured;
mod table;

pub use attributes::{ElementwiseKind, IteratorType, TypeFn};
pub use ops::*;
use ptxir_core::{Dialect, Registry};
pub use structured::Structured;

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    registry.dialect(Dialect::new("linalg"));
    attributes::register(registry);
    registry.op::<Generic>().op::<Map>().op::<Reduce>().op::<Transpose>().op::<Broadcast>();
    registry.op::<Yield>().op::<Index>();
    named::register(registry);
}
