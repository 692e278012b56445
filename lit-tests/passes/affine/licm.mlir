// RUN: ptx-opt %s --affine-loop-invariant-code-motion | FileCheck %s
// RUN: ptx-opt %s --affine-loop-invariant-code-motion --remarks -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY

// CHECK-LABEL: @untouched_cell
// CHECK-NEXT: affine.load %arg0[0]
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.load %arg0[3]
// WHY: remark: not hoisted: flow dependence from affine.store
func.func @untouched_cell(%A: memref<8xf32>) {
  affine.for %i = 1 to 8 {
    %first = affine.load %A[0] : memref<8xf32>
    %third = affine.load %A[3] : memref<8xf32>
    %sum = arith.addf %first, %third : f32
    affine.store %sum, %A[%i] : memref<8xf32>
  }
  return
}

// CHECK-LABEL: @maybe_empty
// CHECK-NEXT: arith.muli
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.apply
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: affine.store
// WHY: remark: not hoisted: the loop may have no trip
func.func @maybe_empty(%A: memref<8xi32>, %n: index, %a: i32) {
  affine.for %i = 0 to %n {
    %square = arith.muli %a, %a : i32
    %at = affine.apply affine_map<()[s0] -> (7 floordiv s0)>()[%n]
    %share = arith.divsi %square, %a : i32
    affine.store %share, %A[%at] : memref<8xi32>
  }
  return
}

// The inner loop has a trip wherever the outer one runs it.
// CHECK-LABEL: @entered
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.store
func.func @entered(%A: memref<?xi32>, %n: index, %a: i32) {
  affine.for %i = 0 to %n {
    affine.for %j = affine_map<(d0) -> (d0)>(%i) to %n {
      affine.store %a, %A[%i] : memref<?xi32>
    }
  }
  return
}

// WHY: remark: not hoisted: cf.assert at {{.*}} may stop the program first
func.func @checked(%A: memref<8xi32>, %a: i32, %is_safe: i1) {
  affine.for %i = 0 to 8 {
    cf.assert %is_safe, "divides by zero"
    %share = arith.divsi %a, %a : i32
    affine.store %share, %A[%i] : memref<8xi32>
  }
  return
}
