//! The command, in a build without the `mlir` feature.

#![cfg(not(feature = "mlir"))]

#[test]
fn says_what_to_install() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_melior-bridge")).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(message.contains("libmlir-22-dev") && message.contains("-p melior-bridge --features mlir"));
}
