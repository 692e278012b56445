// RUN: ptx-opt %s --allow-unregistered-dialect --canonicalize=test-convergence | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --canonicalize=top-down=false | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --canonicalize=region-simplify=disabled | FileCheck %s --check-prefix=KEPT

// CHECK-LABEL: @folds
// CHECK-NEXT: %c36_i32 = arith.constant 36
// CHECK-NEXT: return %c36_i32, %c36_i32
func.func @folds() -> (i32, i32) {
  %0 = arith.constant 3 : i32
  %1 = arith.addi %0, %0 : i32
  %2 = arith.muli %1, %1 : i32
  %3 = arith.constant 36 : i32
  return %2, %3 : i32, i32
}

// Constants rise to the function, but not out of an op that may be isolated.
// CHECK-LABEL: @hoisting
// CHECK-NEXT: %c7_i32 = arith.constant 7
// CHECK-NEXT: scf.if
// CHECK-NEXT: "test.use"(%c7_i32)
// CHECK: test.holder
// CHECK-NEXT: arith.constant 7
// CHECK: return %c7_i32
func.func @hoisting(%c: i1) -> i32 {
  scf.if %c {
    %0 = arith.constant 7 : i32
    "test.use"(%0) : (i32) -> ()
  }
  "test.holder"() ({
    %0 = arith.constant 7 : i32
    "test.use"(%0) : (i32) -> ()
  }) : () -> ()
  %1 = arith.constant 7 : i32
  return %1 : i32
}

// CHECK-LABEL: @unreachable
// CHECK-NOT: test.use
// KEPT-LABEL: @unreachable
// KEPT: test.use
func.func @unreachable() {
  return
^never:
  "test.use"() : () -> ()
  return
}
