// RUN: ptx-opt %s --affine-loop-normalize=promote-single-iter --affine-simplify-structures --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @counts
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to affine_map<()[s0] -> (s0 floordiv 3)>()[%arg2] {
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]] * 3 + 7]
// CHECK: affine.parallel (%[[J:.*]], %[[K:.*]]) = (0, 0) to (4, 2) {
// CHECK-NEXT: affine.store %arg1, %arg0[%[[J]] * 2 + %[[K]] + 4]
func.func @counts(%A: memref<?xf32>, %v: f32, %n: index) {
  affine.for %i = 2 to %n step 3 {
    affine.for %j = 5 to 6 {
      affine.store %v, %A[%i + %j] : memref<?xf32>
    }
  }
  affine.parallel (%j, %k) = (1, 3) to (8, 5) step (2, 1) {
    affine.store %v, %A[%j + %k] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @bounds_decide
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 4 {
// CHECK-NEXT: affine.for %[[J:.*]] = 0 to 8 {
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]], %[[J]], %[[J]] mod 3]
func.func @bounds_decide(%A: memref<4x8x3xf32>, %v: f32) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to min affine_map<(d0) -> (8, d0 + 9)>(%i) {
      affine.if affine_set<(d0, d1) : (10 - d0 - d1 >= 0)>(%i, %j) {
        affine.store %v, %A[(%i * 8 + %j) floordiv 8, (%i * 8 + %j) mod 8, %j mod 3] : memref<4x8x3xf32>
      }
    }
  }
  return
}
