// RUN: ptx-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @extents
// CHECK-NEXT: %c8 = arith.constant 8
// CHECK-NEXT: return %arg1, %c8
func.func @extents(%m: index, %n: index, %x: f32) -> (index, index) {
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %buffer = memref.alloc(%m, %n) : memref<?x8x?xf32>
  memref.store %x, %buffer[%one, %one, %one] : memref<?x8x?xf32>
  %vague = memref.cast %buffer : memref<?x8x?xf32> to memref<?x?x?xf32>
  %0 = memref.dim %vague, %two : memref<?x?x?xf32>
  %1 = memref.dim %vague, %one : memref<?x?x?xf32>
  memref.dealloc %buffer : memref<?x8x?xf32>
  return %0, %1 : index, index
}
