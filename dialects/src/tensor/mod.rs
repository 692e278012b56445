//! The `tensor` dialect.

mod map_reduce;

pub use map_reduce::{LoopIndex, MapReduce, MapReduceDescription, Slot};
use ptxir_core::constraints::AnyType;
use ptxir_core::{Dialect, Registry, op};

op! {
    /// Ends a body. Only those of `tensor.map_reduce` may yield other than one value.
    Yield = "tensor.yield" {
        operands: { values: [AnyType] },
        traits: [Pure, Terminator, ReturnLike],
        parents: ["tensor.generate", "tensor.pad", "tensor.map_reduce"],
        syntax: "attr-dict ($values^ `:` type($values))?",
    }
}

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    registry.dialect(Dialect::new("tensor")).op::<Yield>();
    map_reduce::register(registry);
}
