// RUN: ptx-opt %s --affine-loop-interchange --mlir-print-local-scope | FileCheck %s
// RUN: ptx-opt %s --affine-loop-interchange=order=1,0 --remarks -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY
// RUN: not ptx-opt %s --affine-loop-interchange=order=1,1 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: 'order' must list 0, 1, ... once each

// CHECK-LABEL: @triangle
// CHECK-NEXT: affine.for %[[J:.*]] = 0 to affine_map<()[s0] -> (s0 - 1)>()[%arg1]
// CHECK-NEXT: affine.for %[[I:.*]] = affine_map<(d0) -> (d0 + 1)>(%[[J]]) to %arg1
// CHECK-NEXT: affine.store %arg2, %arg0[%[[J]], %[[I]]]
func.func @triangle(%A: memref<64x64xf32>, %n: index, %v: f32) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) {
      affine.store %v, %A[%j, %i] : memref<64x64xf32>
    }
  }
  return
}

// CHECK-LABEL: @skewed
// CHECK-NEXT: affine.for %{{.*}} = 1 to 40
// WHY: remark: not interchanged to the order [1, 0]: flow dependence {{.*}} distance (1, -1)
func.func @skewed(%A: memref<70x40xi32>) {
  affine.for %i = 1 to 40 {
    affine.for %j = 0 to 69 {
      %v = affine.load %A[%j + 1, %i - 1] : memref<70x40xi32>
      affine.store %v, %A[%j, %i] : memref<70x40xi32>
    }
  }
  return
}
