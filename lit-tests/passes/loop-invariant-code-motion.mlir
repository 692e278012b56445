// RUN: ptx-opt %s --loop-invariant-code-motion | FileCheck %s

// CHECK-LABEL: @each_as_far_as_it_can
// CHECK-NEXT: arith.muli
// CHECK-NEXT: affine.for
// CHECK-NEXT: arith.addi
// CHECK-NEXT: scf.for
// CHECK-NEXT: arith.subi
func.func @each_as_far_as_it_can(%n: index, %m: memref<index>) {
  affine.for %i = 0 to %n {
    scf.for %j = %i to %n step %n {
      %0 = arith.muli %n, %n : index
      %1 = arith.addi %0, %i : index
      %2 = arith.subi %1, %j : index
      memref.store %2, %m[] : memref<index>
    }
  }
  return
}

// The loop may be empty, so what can fault stays.
// CHECK-LABEL: @speculation
// CHECK: arith.divsi %arg1, %c2_i32
// CHECK-NEXT: scf.for
// CHECK-NEXT: arith.divsi %arg1, %arg1
// CHECK-NEXT: arith.divsi %arg1, %c-1_i32
// CHECK-NEXT: memref.load
func.func @speculation(%n: index, %a: i32, %m: memref<?xi32>) {
  %two = arith.constant 2 : i32
  %minus_one = arith.constant -1 : i32
  scf.for %i = %n to %n step %n {
    %0 = arith.divsi %a, %a : i32
    %1 = arith.divsi %a, %minus_one : i32
    %2 = arith.divsi %a, %two : i32
    %3 = memref.load %m[%n] : memref<?xi32>
  }
  return
}

// CHECK-LABEL: @regions
// CHECK-NEXT: scf.if
// CHECK: scf.for
// CHECK-NEXT: scf.if
func.func @regions(%n: index, %c: i1) {
  scf.for %i = %n to %n step %n {
    %0 = scf.if %c -> index {
      scf.yield %i : index
    } else {
      scf.yield %n : index
    }
    %1 = scf.if %c -> index {
      %2 = arith.addi %n, %n : index
      scf.yield %2 : index
    } else {
      scf.yield %n : index
    }
  }
  return
}
