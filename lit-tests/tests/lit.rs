//! Runs every lit test. `cargo test --test lit -- passes/cse` runs those whose path holds that text.

use ptxir_lit_tests::Suite;

fn main() -> std::process::ExitCode {
    Suite::new(env!("CARGO_MANIFEST_DIR")).tool("ptx-opt").tool("ptx-run").run()
}
