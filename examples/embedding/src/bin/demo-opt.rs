//! All of `ptx-opt`, with this crate's dialects and passes in it.

fn main() -> std::process::ExitCode {
    ptx_opt::opt_main_with(embedding::dialects(), embedding::passes())
}
