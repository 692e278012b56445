//! From tensor programs to PTX text and a launch plan.
//!
//! [`compile`] runs the default [`pipeline`], whose stages are this crate's modules, in order: `outline` cuts a function
//! into kernels, `schedule` maps each onto threads, `math` and `lower` bring its ops down to instructions, `emit` prints
//! them, and `host` reads the [`plan`] off what is left. A program with loops or memrefs first goes through
//! `bufferize` and `loops`.

mod access;
mod bufferize;
mod digits;
mod drawing;
mod emit;
mod entry;
mod group;
mod host;
mod loops;
mod lower;
mod math;
mod outline;
mod pipeline;
pub mod plan;
mod schedule;
mod temporaries;
mod tensor_maps;
mod views;

pub use bufferize::Bufferize;
pub use drawing::draw;
pub use emit::{emit, kernel_name};
pub use entry::{EnableFastMath, SelectEntry, SetTarget, hosts};
pub use host::{dtype, is_read_only};
pub use loops::{ExposeParallelism, InlineApplies, MapLoops};
pub use lower::ConvertToPtx;
pub use math::ExpandMath;
pub use outline::{OutlineKernels, SplitReductions};
pub use pipeline::{CompileError, CompileOptions, assemble, compile, compile_module, kernel_pipeline, pipeline};
use ptxir_core::Ir;
use ptxir_dialects::func::Func;
pub use ptxir_dialects::ptx::Arch;
use ptxir_passes::PassRegistry;
pub use schedule::ScheduleKernels;
pub use temporaries::ShareTemporaries;
pub use tensor_maps::HoistTensorMaps;
pub use views::FlattenMemrefs;

/// Marks a function as a kernel.
const KERNEL: &str = "ptx.kernel";
/// Marks a function that only allocates buffers and launches kernels, so that the passes for tensors leave it alone.
const HOST: &str = "ptx.host";
/// The threads in a block of a scheduled kernel.
const BLOCK: &str = "ptx.block";
/// Marks an argument that nothing writes while the kernel runs.
const READ_ONLY: &str = "ptx.readonly";

fn is_kernel(ir: &Ir, func: Func) -> bool {
    ir.attr(func, KERNEL).is_some()
}

/// Whether a host function is past the passes for tensors.
fn is_scheduled(ir: &Ir, host: Func) -> bool {
    ir.attr(host, HOST).is_some() || ir.walk(host).any(|op| ir.is::<ptxir_dialects::ptx::Launch>(op))
}

/// Adds every pass of this crate.
pub fn register(passes: &mut PassRegistry) {
    passes.add::<SelectEntry>().add::<SetTarget>().add::<EnableFastMath>();
    passes.add::<SplitReductions>().add::<OutlineKernels>().add::<ScheduleKernels>().add::<ConvertToPtx>();
    passes.add::<ExpandMath>().add::<HoistTensorMaps>().add::<ShareTemporaries>();
    passes.add::<Bufferize>().add::<ExposeParallelism>().add::<MapLoops>();
    passes.add::<InlineApplies>().add::<FlattenMemrefs>();
}

/// A registry with every pass of ptxir.
pub fn passes() -> PassRegistry {
    let mut passes = PassRegistry::new();
    ptxir_passes::register(&mut passes);
    register(&mut passes);
    passes
}
