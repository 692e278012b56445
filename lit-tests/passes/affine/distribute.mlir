// RUN: ptx-opt %s --affine-loop-distribute | FileCheck %s
// RUN: ptx-opt %s --affine-loop-distribute --remarks -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY

// The first statement reads what the second wrote a trip before, so they change places. Both load %x.
// CHECK-LABEL: @reordered
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.load %arg2
// CHECK-NEXT: affine.store %{{.*}}, %arg1
// CHECK-NEXT: }
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.load %arg2
// CHECK: affine.store %{{.*}}, %arg0
// WHY: remark: distributed into 2 loops
func.func @reordered(%A: memref<8xf32>, %B: memref<8xf32>, %X: memref<8xf32>) {
  affine.for %i = 1 to 8 {
    %x = affine.load %X[%i] : memref<8xf32>
    %b = affine.load %B[%i - 1] : memref<8xf32>
    %sum = arith.addf %x, %b : f32
    affine.store %sum, %A[%i] : memref<8xf32>
    affine.store %x, %B[%i] : memref<8xf32>
  }
  return
}

// WHY: remark: not distributed: flow dependence from affine.store {{.*}} distance (1)
func.func @cycle(%A: memref<8xf32>, %B: memref<8xf32>) {
  affine.for %i = 1 to 8 {
    %b = affine.load %B[%i - 1] : memref<8xf32>
    affine.store %b, %A[%i] : memref<8xf32>
    %a = affine.load %A[%i] : memref<8xf32>
    affine.store %a, %B[%i] : memref<8xf32>
  }
  return
}
