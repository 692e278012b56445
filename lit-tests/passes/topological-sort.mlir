// RUN: ptx-opt %s --allow-unregistered-dialect --topological-sort | FileCheck %s

// CHECK-LABEL: module @acyclic
// CHECK-NEXT: test.free
// CHECK-NEXT: test.source
// CHECK-NEXT: test.holder
// CHECK: test.sink
module @acyclic {
  "test.sink"(%1) : (i32) -> ()
  "test.free"() : () -> ()
  %1 = "test.holder"() ({
    "test.use"(%0) : (i32) -> ()
  }) : () -> i32
  %0 = "test.source"() : () -> i32
}

// CHECK-LABEL: module @cyclic
// CHECK-NEXT: test.source
// CHECK-NEXT: test.first
// CHECK-NEXT: test.second
module @cyclic {
  %0 = "test.first"(%1, %2) : (i32, i32) -> i32
  %1 = "test.second"(%0) : (i32) -> i32
  %2 = "test.source"() : () -> i32
}
