// RUN: ptx-opt %s --split-input-file --verify-diagnostics --allow-unregistered-dialect --outline-scopes | FileCheck %s

// Parameters come in the order of their first use, constants are cloned, and an unused result is not returned.
// CHECK-LABEL: func.func private @main__scope_v0(%arg0: i64, %arg1: i32) -> i32
// CHECK-NEXT:    %c2_i32 = arith.constant 2
// CHECK-NEXT:    %[[NARROW:.*]] = arith.trunci %arg0
// CHECK-NEXT:    %[[SUM:.*]] = arith.addi %[[NARROW]], %arg1
// CHECK-NEXT:    %[[DOUBLE:.*]] = arith.muli %[[SUM]], %c2_i32
// CHECK-NEXT:    return %[[DOUBLE]]
// CHECK-LABEL: func.func @main(
// CHECK:         %[[RESULT:.*]] = call @main__scope_v0(%arg1, %arg0)
// CHECK-NEXT:    return %[[RESULT]]
func.func @main(%x: i32, %y: i64) -> i32 {
  %two = arith.constant 2 : i32
  %unused, %used = scf.execute_region -> (i32, i32) {
    %narrow = arith.trunci %y : i64 to i32
    %sum = arith.addi %narrow, %x : i32
    %double = arith.muli %sum, %two : i32
    scf.yield %sum, %double : i32, i32
  } {ptxir.outline}
  return %used : i32
}

// -----

// CHECK-LABEL: func.func private @buffers(
// CHECK-SAME: %arg0: memref<4xf32> {ptxir.access = "in"}, %arg1: index, %arg2: memref<4xf32> {ptxir.access = "out"},
// CHECK-SAME: %arg3: memref<4xf32> {ptxir.access = "inout"})
func.func @main(%in: memref<4xf32>, %out: memref<4xf32>, %both: memref<4xf32>, %i: index) {
  scf.execute_region {
    %x = memref.load %in[%i] : memref<4xf32>
    %view = memref.cast %out : memref<4xf32> to memref<?xf32>
    %size = memref.dim %view, %i : memref<?xf32>
    memref.store %x, %view[%i] : memref<?xf32>
    %old = memref.atomic_rmw addf %x, %both[%i] : (f32, memref<4xf32>) -> f32
    scf.yield
  } {ptxir.outline = "buffers"}
  return
}

// -----

// Scopes nest, and a name that is asked for once is kept.
// CHECK-DAG: func.func private @x_2(%arg0: i32)
// CHECK-DAG: func.func private @x_1(%arg0: i32)
// CHECK-DAG: func.func private @x(%arg0: i32)
// CHECK-DAG: call @x_2(%arg0)
// CHECK-LABEL: func.func @names
// CHECK-NEXT: call @x(%arg0)
// CHECK-NEXT: call @x_1(%arg0)
func.func @names(%a: i32) {
  scf.execute_region {
    "test.inner"(%a) {ptxir.outline = "x"} : (i32) -> ()
    scf.yield
  } {ptxir.outline = "x"}
  "test.other"(%a) {ptxir.outline = "x_1"} : (i32) -> ()
  return
}

// -----

func.func @branches_out() {
  // expected-error @+1 {{branches out of the scope}}
  cf.br ^exit {ptxir.outline}
^exit:
  return
}

// -----

func.func @dangling() -> memref<?xf32> {
  %buffer = scf.execute_region -> memref<?xf32> {
    // expected-error @+1 {{a stack buffer that outlives its scope}}
    %stack = memref.alloca() : memref<4xf32>
    %view = memref.cast %stack : memref<4xf32> to memref<?xf32>
    scf.yield %view : memref<?xf32>
  } {ptxir.outline}
  return %buffer : memref<?xf32>
}

// -----

// expected-error @+1 {{needs the op that holds it}}
func.func private @symbol() attributes {ptxir.outline}

// -----

// expected-error @+1 {{but was not outlined}}
module attributes {ptxir.outline} {}

// -----

// expected-error @+1 {{to be a name}}
"test.op"() {ptxir.outline = 3} : () -> ()
