//! `ptx-opt`, with the passes that call on MLIR.

use std::process::ExitCode;

#[cfg(feature = "mlir")]
fn main() -> ExitCode {
    let mut passes = ptxir_passes::PassRegistry::new();
    ptxir_passes::register(&mut passes);
    ptxir_backend::register(&mut passes);
    melior_bridge::register(&mut passes);
    ptx_opt::opt_main(ptxir_dialects::registry(), passes)
}

#[cfg(not(feature = "mlir"))]
fn main() -> ExitCode {
    eprintln!(include_str!("../../without-mlir.txt"), tool = "melior-bridge");
    ExitCode::FAILURE
}
