// RUN: ptx-opt %s --allow-unregistered-dialect --cse | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --pass-pipeline='builtin.module(any(cse))' | FileCheck %s

// CHECK-LABEL: @commutative
// CHECK-NEXT: %0 = arith.addi %arg0, %arg1
// CHECK-NEXT: %1 = arith.subi %arg0, %arg1
// CHECK-NEXT: %2 = arith.subi %arg1, %arg0
// CHECK-NEXT: %3 = arith.addi %arg0, %arg1 overflow<nsw>
// CHECK-NEXT: return %0, %0, %1, %2, %3
func.func @commutative(%a: i32, %b: i32) -> (i32, i32, i32, i32, i32) {
  %0 = arith.addi %a, %b : i32
  %1 = arith.addi %b, %a : i32
  %2 = arith.subi %a, %b : i32
  %3 = arith.subi %b, %a : i32
  %4 = arith.addi %a, %b overflow<nsw> : i32
  return %0, %1, %2, %3, %4 : i32, i32, i32, i32, i32
}

// CHECK-LABEL: @signed_zeros
// CHECK: return %cst, %cst_0, %cst
func.func @signed_zeros() -> (f32, f32, f32) {
  %0 = arith.constant 0.0 : f32
  %1 = arith.constant -0.0 : f32
  %2 = arith.constant 0.0 : f32
  return %0, %1, %2 : f32, f32, f32
}

// CHECK-LABEL: @dominance
// CHECK: ^bb1:
// CHECK-NEXT: %1 = arith.muli %0, %0
// CHECK: ^bb2:
// CHECK-NEXT: %2 = arith.muli %0, %0
func.func @dominance(%a: i32, %c: i1) -> i32 {
  %0 = arith.addi %a, %a : i32
  cf.cond_br %c, ^left, ^right
^left:
  %1 = arith.addi %a, %a : i32
  %2 = arith.muli %1, %1 : i32
  return %2 : i32
^right:
  %3 = arith.muli %0, %0 : i32
  return %3 : i32
}

// CHECK-LABEL: @reads
// CHECK: return %0, %0, %1, %2
func.func @reads(%m: memref<i32>, %other: memref<i32>, %c: i1) -> (i32, i32, i32, i32) {
  %0 = memref.load %m[] : memref<i32>
  %1 = memref.load %m[] : memref<i32>
  scf.if %c {
    memref.store %0, %other[] : memref<i32>
  }
  %2 = memref.load %m[] : memref<i32>
  "test.unknown"() : () -> ()
  %3 = memref.load %m[] : memref<i32>
  return %0, %1, %2, %3 : i32, i32, i32, i32
}

// CHECK-LABEL: @allocations
// CHECK: return %alloc, %alloc_0
func.func @allocations() -> (memref<i32>, memref<i32>) {
  %0 = memref.alloc() : memref<i32>
  %1 = memref.alloc() : memref<i32>
  return %0, %1 : memref<i32>, memref<i32>
}

// CHECK-LABEL: @regions
// CHECK: return %0, %0, %1
func.func @regions(%n: index, %a: index) -> (index, index, index) {
  %0 = scf.for %i = %a to %n step %n iter_args(%x = %a) -> index {
    %next = arith.subi %x, %i : index
    scf.yield %next : index
  }
  %1 = scf.for %i = %a to %n step %n iter_args(%x = %a) -> index {
    %next = arith.subi %x, %i : index
    scf.yield %next : index
  }
  %2 = scf.for %i = %a to %n step %n iter_args(%x = %a) -> index {
    %next = arith.subi %i, %x : index
    scf.yield %next : index
  }
  return %0, %1, %2 : index, index, index
}

// An unknown op may be isolated.
// CHECK-LABEL: @unknown_region
// CHECK-COUNT-2: arith.constant
func.func @unknown_region() -> i32 {
  %0 = arith.constant 1 : i32
  "test.holder"() ({
    %1 = arith.constant 1 : i32
    "test.use"(%1) : (i32) -> ()
  }) : () -> ()
  return %0 : i32
}

// Each index belongs to its own op.
// CHECK-LABEL: @nested_indices
// CHECK-COUNT-2: linalg.index 0
#id = affine_map<(i) -> (i)>
func.func @nested_indices(%t: tensor<4xindex>) -> tensor<4xindex> {
  %0 = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%t : tensor<4xindex>) {
  ^bb0(%out: index):
    %i = linalg.index 0 : index
    %1 = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%t : tensor<4xindex>) {
    ^bb0(%inner: index):
      %j = linalg.index 0 : index
      linalg.yield %j : index
    } -> tensor<4xindex>
    %2 = tensor.extract %1[%i] : tensor<4xindex>
    linalg.yield %2 : index
  } -> tensor<4xindex>
  return %0 : tensor<4xindex>
}

// In a graph, a merge can make earlier ops equal.
// CHECK-LABEL: module @backwards
// CHECK-NEXT: %0 = arith.subi %1, %1
// CHECK-NEXT: %1 = arith.muli %2, %2
// CHECK-NEXT: %2 = arith.addi %0, %0
// CHECK-NEXT: "test.use"(%0, %0)
module @backwards {
  %a = arith.subi %c, %c : i32
  %b = arith.subi %d, %d : i32
  %c = arith.muli %e, %e : i32
  %d = arith.muli %f, %f : i32
  %e = arith.addi %a, %a : i32
  %f = arith.addi %a, %a : i32
  "test.use"(%a, %b) : (i32, i32) -> ()
}
