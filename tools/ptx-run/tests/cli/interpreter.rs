use std::fs;
use std::process::Command;

use crate::{Folder, RESULT, named};

const PROGRAM: &str = "func.func @main(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = linalg.map ins(%x : tensor<?x3xf32>) outs(%x : tensor<?x3xf32>) (%in: f32, %out: f32) {
    %ten = arith.constant 10.0 : f32
    %three = arith.constant 3.0 : f32
    %result = math.fma %in, %ten, %three : f32
    linalg.yield %result : f32
  }
  return %y : tensor<?x3xf32>
}";

/// Whether the run succeeded, and all that it printed.
fn interpret(folder: &Folder, text: &str, flags: &str) -> (bool, String) {
    fs::write(folder.path("p.mlir"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptx-run"));
    let output = command.current_dir(&folder.0).args(["p.mlir", "--device=interp"]).args(flags.split_whitespace());
    let output = output.output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)));
    (output.status.success(), String::from_utf8([output.stderr, output.stdout].concat()).unwrap())
}

#[test]
fn mlir_runs_on_the_same_files_as_ptx() {
    let folder = Folder::new();
    folder.save("out.safetensors", &named("result0", &[2, 3], &RESULT));
    let (succeeded, text) = interpret(&folder, PROGRAM, "--inputs in.safetensors --expect out.safetensors --rtol 0");
    assert!(succeeded && text.contains("as expected: result0"), "{text}");
}

#[test]
fn mlir_comes_from_standard_input() {
    let folder = Folder::new();
    fs::write(folder.path("p.mlir"), PROGRAM).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptx-run"));
    command.args(["-", "--device=interp"]).stdin(fs::File::open(folder.path("p.mlir")).unwrap());
    assert!(command.output().unwrap().stdout.starts_with(b"result0: tensor<16x3xf32>"));
}

#[test]
fn memrefs_come_back_and_poison_is_pointed_out() {
    let program = "func.func @only(%x: memref<2xi8>, %n: index) -> (i1, tensor<4xf16>) {
      %true = arith.constant true
      %unwritten = tensor.empty() : tensor<4xf16>
      return %true, %unwritten : i1, tensor<4xf16>
    }";
    let (succeeded, text) = interpret(&Folder::new(), program, "");
    assert!(succeeded && text.starts_with("warning: result1 has 4 elements that are poison"), "{text}");
    assert!(
        text.contains("arg0: tensor<2xi8>") && text.contains("result0: tensor<i1>") && !text.contains("arg1"),
        "{text}"
    );
}

#[test]
fn faults_and_misuse_are_explained() {
    let past_the_end = "func.func @main(%x: memref<2xi8>) {\n  %y = affine.load %x[2] : memref<2xi8>\n  return\n}";
    for (program, flags, message) in [
        (past_the_end, "", "p.mlir:2:8: error: 'affine.load' op is out of bounds: [2] is not in shape [2]"),
        (PROGRAM, "--step-limit 20", "limit of 20 steps"),
        (PROGRAM, "--step-limit 20", "note: --step-limit sets the limit"),
        (PROGRAM, "--entry other", "there is no function 'other'"),
        (PROGRAM, "--plan k.json", "--device=interp runs MLIR"),
        (PROGRAM, "--stats", "--stats needs --device=sim"),
        (
            past_the_end,
            "--inputs in.safetensors",
            "input `arg0` is tensor<2x3xf32>, but the program needs tensor<2xi8>",
        ),
        ("", "", "there is no function with a body"),
        ("func.func private @k() attributes {ptx.kernel} { return }", "", "there is no function to run"),
        ("func.func @main(%x: i4) { return }", "", "has 'i4' as arg0, which no file can hold"),
    ] {
        let (succeeded, text) = interpret(&Folder::new(), program, flags);
        assert!(!succeeded && text.contains(message), "{text}");
    }
}
