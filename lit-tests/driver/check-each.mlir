// RUN: ptx-opt %s --split-input-file --check-each --canonicalize --verify-diagnostics | FileCheck %s
// RUN: ptx-opt %s --split-input-file --check-each --canonicalize --check-tolerance=0 --verify-diagnostics

// Without a `main`, every public function is checked.
// CHECK-LABEL: func.func @folds
// CHECK-NEXT: return %arg0
func.func @folds(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %y = arith.addi %x, %zero : i32
  return %y : i32
}

// expected-warning @+1 {{cannot check 'refuses', which does not run before any pass}}
func.func @refuses() {
  %false = arith.constant false
  // expected-note @+1 {{'cf.assert' op failed: never}}
  cf.assert %false, "never"
  return
}

// -----

func.func private @elsewhere()

// expected-error @+1 {{cannot check 'main', which does not run before any pass}}
func.func @main() {
  // expected-note @+1 {{calls 'elsewhere', which has no body to run}}
  call @elsewhere() : () -> ()
  return
}
