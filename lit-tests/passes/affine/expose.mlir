// RUN: ptx-opt %s --affine-buffer-expand --affine-loop-split --affine-parallelize | FileCheck %s

// CHECK-LABEL: @scratch
// CHECK-NEXT: %[[WIDE:.*]] = memref.alloc() : memref<6x8xf32>
// CHECK-NEXT: affine.parallel (%[[I:.*]]) = (0) to (6)
// CHECK: affine.store %0, %[[WIDE]][%[[I]], %arg3]
// CHECK: %[[LAST:.*]] = affine.load %[[WIDE]][5, %[[J:.*]]]
// CHECK-NEXT: affine.store %[[LAST]], %arg1[%[[J]]]
// CHECK: memref.dealloc %[[WIDE]]
func.func @scratch(%A: memref<6x8xf32>, %row: memref<8xf32>) {
  affine.for %i = 0 to 6 {
    affine.for %j = 0 to 8 {
      %v = affine.load %A[%i, %j] : memref<6x8xf32>
      affine.store %v, %row[%j] : memref<8xf32>
    }
    affine.for %j = 0 to 8 {
      %v = affine.load %row[7 - %j] : memref<8xf32>
      affine.store %v, %A[%i, %j] : memref<6x8xf32>
    }
  }
  return
}

// CHECK-LABEL: @pivot
// CHECK-NEXT: affine.for %[[K:.*]] = 0 to 8
// CHECK-NEXT: affine.parallel (%{{.*}}) = (0) to (%[[K]])
// CHECK: affine.parallel (%{{.*}}) = (%[[K]]) to (%[[K]] + 1)
// CHECK: affine.parallel (%{{.*}}) = (%[[K]] + 1) to (8)
func.func @pivot(%A: memref<8xf32>) {
  affine.for %k = 0 to 8 {
    affine.for %i = 0 to 8 {
      %v = affine.load %A[%i] : memref<8xf32>
      %pivot = affine.load %A[%k] : memref<8xf32>
      %share = arith.divf %v, %pivot : f32
      affine.store %share, %A[%i] : memref<8xf32>
    }
  }
  return
}
