//! The `ptx-tblgen` command.

#[cfg(feature = "mlir")]
mod command;

use std::process::ExitCode;

#[cfg(feature = "mlir")]
fn main() -> ExitCode {
    command::run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

#[cfg(not(feature = "mlir"))]
fn main() -> ExitCode {
    eprintln!(include_str!("../../without-mlir.txt"), tool = "ptx-tblgen");
    ExitCode::FAILURE
}
