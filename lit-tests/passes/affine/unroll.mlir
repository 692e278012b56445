// RUN: ptx-opt %s --affine-loop-unroll --affine-simplify-structures --mlir-print-local-scope | FileCheck %s
// RUN: ptx-opt %s --affine-loop-unroll=unroll-factor=-1 --remarks -o /dev/null 2>&1 | FileCheck %s --check-prefix=FULL
// RUN: not ptx-opt %s --affine-loop-unroll=unroll-factor=0 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: 'unroll-factor' must be -1, or from 1 to 2^24

// CHECK-LABEL: @constant
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 8 step 4
// CHECK-COUNT-3: affine.store
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]] + 3]
// CHECK: affine.for %{{.*}} = 8 to 10 {
// FULL: remark: unrolled fully, into 10 copies
func.func @constant(%A: memref<?xf32>, %v: f32) {
  affine.for %i = 0 to 10 {
    affine.store %v, %A[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @symbolic
// CHECK-NEXT: affine.for %{{.*}} = 0 to affine_map<()[s0] -> ((s0 floordiv 4) * 4)>()[%arg2] step 4
// CHECK: affine.for %{{.*}} = max affine_map<()[s0] -> ((s0 floordiv 4) * 4, 0)>()[%arg2] to %arg2 {
// FULL: remark: not unrolled: the number of trips is not constant
func.func @symbolic(%A: memref<?xf32>, %v: f32, %n: index) {
  affine.for %i = 0 to %n {
    affine.store %v, %A[%i] : memref<?xf32>
  }
  return
}

// FULL: remark: not unrolled: the code would be too large
func.func @long(%A: memref<?xf32>, %v: f32) {
  affine.for %i = 0 to 1000000000 {
    affine.store %v, %A[%i] : memref<?xf32>
  }
  return
}
