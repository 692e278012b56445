//! `ptx-opt`, with the passes that call on MLIR.

use std::process::ExitCode;

#[cfg(feature = "mlir")]
fn main() -> ExitCode {
    let mut passes = ptxir_backend::passes();
    melior_bridge::register(&mut passes);
    ptx_opt::opt_main_with(ptxir_dialects::registry(), passes)
}

#[cfg(not(feature = "mlir"))]
fn main() -> ExitCode {
    eprintln!(include_str!("../../without-mlir.txt"), tool = "melior-bridge");
    ExitCode::FAILURE
}
