// RUN: ptx-opt %s --convert-to-map-reduce --fuse-map-reduce --derive-merges --split-reductions --outline-kernels --split-input-file | FileCheck %s --check-prefix=OUTLINED
// RUN: ptx-opt %s --convert-to-map-reduce --fuse-map-reduce --derive-merges --split-reductions --outline-kernels --schedule-kernels --split-input-file | FileCheck %s

// The reductions and the quotients share their rows, and so a kernel.
// OUTLINED-LABEL: func.func @softmax_0
// OUTLINED-COUNT-4: tensor.map_reduce
// OUTLINED: func.func @softmax(
// OUTLINED-NEXT: call @softmax_0
// CHECK-LABEL: func.func @softmax_0
// CHECK: loop.graph
// CHECK: ptx.shfl
// CHECK: func.func @softmax(
// CHECK-NEXT: memref.alloc() : memref<64x512xf32>
// CHECK-NEXT: ptx.launch @softmax_0
func.func @softmax(%x: tensor<64x512xf32>) -> tensor<64x512xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<64x512xf32>) outs(%x : tensor<64x512xf32>) -> tensor<64x512xf32>
  return %r : tensor<64x512xf32>
}

// -----

// One long row is cut into parts, which a second kernel merges.
// OUTLINED-LABEL: func.func @total(
// OUTLINED-NEXT: call @total_0
// OUTLINED-NEXT: call @total_1
// CHECK-LABEL: func.func @total(
// CHECK: ptx.launch @total_0
// CHECK: ptx.launch @total_1 grid [1, 1, 1]
func.func @total(%x: tensor<1048576xf32>, %start: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<1048576xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// -----

// The host picks the kernel with wide accesses when the size allows it.
// OUTLINED-LABEL: func.func @any_length(
// OUTLINED: call @any_length_0(%arg0, %dim)
// CHECK-LABEL: func.func @any_length(
// CHECK: memref.alloc(%dim) : memref<?xf32>
// CHECK: scf.if
// CHECK: ptx.launch @any_length_0_aligned grid [%
// CHECK: else
// CHECK: ptx.launch @any_length_0 grid [%
func.func @any_length(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = math.exp %x : tensor<?xf32>
  return %r : tensor<?xf32>
}
