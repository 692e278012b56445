//! `ptx-opt`, with the dialects and passes of ptxir.

fn main() -> std::process::ExitCode {
    ptx_opt::opt_main(ptxir_dialects::registry())
}
