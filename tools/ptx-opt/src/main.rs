//! `ptx-opt`, with the dialects and passes of ptxir.

use std::process::ExitCode;

use ptxir_passes::PassRegistry;

fn main() -> ExitCode {
    let mut passes = PassRegistry::new();
    ptxir_passes::register(&mut passes);
    ptxir_backend::register(&mut passes);
    ptx_opt::opt_main(ptxir_dialects::registry(), passes)
}
