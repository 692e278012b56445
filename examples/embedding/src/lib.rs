//! Two dialects that use only what any crate can: [`mod@array`], which runs as PTX, and [`circuit`], which has cycles.

pub mod array;
pub mod circuit;

use ptxir_core::Registry;
use ptxir_passes::PassRegistry;

/// The dialects of ptxir, and ours.
pub fn dialects() -> Registry {
    let mut registry = ptxir_dialects::registry();
    array::register(&mut registry);
    circuit::register(&mut registry);
    registry
}

/// The passes of ptxir, and ours.
pub fn passes() -> PassRegistry {
    let mut passes = ptxir_backend::passes();
    passes.add::<array::LowerArray>().add::<circuit::CheckTiming>();
    passes
}
