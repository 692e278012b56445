//! Runs the files in `lit/`.

fn main() -> std::process::ExitCode {
    ptxir_lit_tests::Suite::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lit")).run()
}
