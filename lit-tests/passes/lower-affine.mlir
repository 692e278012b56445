// RUN: ptx-opt %s --lower-affine | FileCheck %s

// CHECK-LABEL: @shift
// CHECK: %[[UPPER:.*]] = arith.minsi %arg1, %c8
// CHECK: scf.for %[[I:.*]] = %c0 to %[[UPPER]] step %c2 {
// CHECK: %[[INSIDE:.*]] = arith.cmpi sge
// CHECK-NEXT: scf.if %[[INSIDE]] {
// CHECK: %[[HALF:.*]] = arith.floordivsi %[[I]]
// CHECK-NEXT: %[[X:.*]] = memref.load %arg0[%[[HALF]]]
// CHECK-NEXT: memref.store %[[X]], %arg0[%[[I]]]
func.func @shift(%m: memref<8xf32>, %n: index) {
  affine.for %i = 0 to min affine_map<()[s0] -> (s0, 8)>()[%n] step 2 {
    affine.if affine_set<(d0) : (d0 - 1 >= 0)>(%i) {
      %x = affine.load %m[%i floordiv 2] : memref<8xf32>
      affine.store %x, %m[%i] : memref<8xf32>
    }
  }
  return
}

// CHECK-LABEL: @transfer
// CHECK: %[[NEXT:.*]] = arith.addi %arg2, %c1
// CHECK: memref.dma_start %arg0[%[[NEXT]]], %arg0[%arg2], %arg3, %arg1[] : memref<8xf32>, memref<8xf32>, memref<i32>
// CHECK-NEXT: memref.dma_wait %arg1[], %arg3
// CHECK-NEXT: memref.prefetch %arg0[%arg2], read, locality<3>, data
func.func @transfer(%m: memref<8xf32>, %tag: memref<i32>, %i: index, %n: index) {
  affine.dma_start %m[%i + 1], %m[%i], %tag[], %n : memref<8xf32>, memref<8xf32>, memref<i32>
  affine.dma_wait %tag[], %n : memref<i32>
  affine.prefetch %m[%i], read, locality<3>, data : memref<8xf32>
  return
}
