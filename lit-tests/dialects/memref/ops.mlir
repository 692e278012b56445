// RUN: ptx-opt %s | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt | FileCheck %s

// CHECK: memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 16 : i64}
memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 16}

// CHECK-LABEL: @views
func.func @views(%n: index) {
  // CHECK: %alloc = memref.alloc(%arg0) : memref<?x8xf32>
  %0 = memref.alloc(%n) : memref<?x8xf32>
  // CHECK: %subview = memref.subview %alloc[2, 1] [1, 4] [1, 2] : memref<?x8xf32> to memref<4xf32, strided<[2], offset: 17>>
  %1 = memref.subview %0[2, 1] [1, 4] [1, 2] : memref<?x8xf32> to memref<4xf32, strided<[2], offset: 17>>
  // CHECK: %expand_shape = memref.expand_shape %subview {{..}}0, 1{{..}} output_shape [2, 2]
  %2 = memref.expand_shape %1 [[0, 1]] output_shape [2, 2]
      : memref<4xf32, strided<[2], offset: 17>> into memref<2x2xf32, strided<[4, 2], offset: 17>>
  // CHECK: %transpose = memref.transpose %alloc (d0, d1) -> (d1, d0) : memref<?x8xf32> to memref<8x?xf32, strided<[1, 8]>>
  %3 = memref.transpose %0 (i, j) -> (j, i) : memref<?x8xf32> to memref<8x?xf32, strided<[1, 8]>>
  // CHECK: %base_buffer, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %alloc
  %4:6 = memref.extract_strided_metadata %0 : memref<?x8xf32> -> memref<f32>, index, index, index, index, index
  // CHECK: memref.prefetch %alloc[%arg0, %arg0], write, locality<1>, data : memref<?x8xf32>
  memref.prefetch %0[%n, %n], write, locality<1>, data : memref<?x8xf32>
  // CHECK: memref.get_global @table : memref<2xi32>
  %5 = memref.get_global @table : memref<2xi32>
  return
}
