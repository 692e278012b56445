//! The `melior-bridge` command.

use std::process::Command;

/// The exit status, and all that it wrote.
fn run(arguments: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_melior-bridge")).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
#[cfg(not(feature = "mlir"))]
fn says_what_to_install() {
    let (status, message) = run(&[]);
    assert!(status == 1 && message.contains("libmlir-22-dev") && message.contains("-p melior-bridge --features mlir"));
}

#[test]
#[cfg(feature = "mlir")]
fn mixes_passes_of_both_sides() {
    let file = "../../examples/softmax.mlir";
    let upstream = "--upstream=pipeline='linalg-fuse-elementwise-ops, canonicalize{max-iterations=4}'";
    let (status, text) = run(&[file, "--convert-to-map-reduce", upstream, "--check-with-jit", "--emit=ptx"]);
    assert!(status == 0 && text.contains(".visible .entry"), "{text}");

    let (status, text) = run(&[file, "--upstream=pipeline=no-such-pass"]);
    assert!(status == 1 && text.contains("error: MLIR refuses the pipeline: 'no-such-pass'"), "{text}");
}
