//! What `FileCheck` means in a lit test under `cargo test`.

fn main() -> std::process::ExitCode {
    ptxir_lit_tests::filecheck_main()
}
