//! The `ptx` dialect: NVIDIA's virtual instruction set in SSA form.
//!
//! Register classes are builtin types (`i1` is `.pred`), so these ops mix with `arith` until `convert-to-ptx` has run.

mod access;
mod approx;
mod arch;
mod launch;
mod registers;
mod sync;

pub use access::{Read, WIDEST_ACCESS, Write};
pub use approx::{Approx, ApproxFn};
pub use arch::{Arch, UnknownArch};
pub use launch::Launch;
use ptxir_core::{Dialect, Registry};
pub use registers::{Constant, Special, SpecialRegister};
pub use sync::{BarSync, ShflSync, ShuffleMode, butterfly};

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    registry.dialect(Dialect::new("ptx"));
    registry.enum_attr(SpecialRegister::def()).enum_attr(ShuffleMode::def()).enum_attr(ApproxFn::def());
    registry.op::<Constant>().op::<Special>().op::<BarSync>().op::<ShflSync>().op::<Approx>();
    registry.op::<Read>().op::<Write>().op::<Launch>();
}
