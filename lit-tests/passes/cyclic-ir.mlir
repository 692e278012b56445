// Every general pass ends on use-def cycles, and keeps those that are used.
// RUN: ptx-opt %s --allow-unregistered-dialect --canonicalize | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --canonicalize=region-simplify=disabled | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --cse | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --dce | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --inline | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --sccp | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --loop-invariant-code-motion --topological-sort | FileCheck %s

// CHECK-LABEL: @graph
module @graph {
  // CHECK: arith.addi
  // CHECK: test.use
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %0 = arith.addi %0, %zero : i32
  %1 = arith.addi %2, %one : i32
  %2 = arith.addi %1, %one : i32
  %3 = arith.addi %4, %zero : i32
  %4 = arith.addi %3, %zero : i32
  "test.use"(%0, %1, %3) : (i32, i32, i32) -> ()
}

func.func private @same(%x: i32) -> i32 {
  return %x : i32
}

// CHECK-LABEL: @unreachable
func.func @unreachable() {
  return
^never:
  %5 = arith.addi %5, %5 : i32
  %6 = call @same(%7) : (i32) -> i32
  %7 = call @same(%6) : (i32) -> i32
  "test.keep"(%5, %6) : (i32, i32) -> ()
  cf.br ^never
}
