// RUN: ptx-opt %s --mlir-print-local-scope | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @creation
// CHECK-NEXT: %0 = tensor.empty(%arg0) : tensor<4x?xf32>
// CHECK-NEXT: %from_elements = tensor.from_elements %arg1, %arg1 : tensor<2x1xf32>
// CHECK-NEXT: %splat = tensor.splat %arg1[%arg0] : tensor<?x3xf32>
// CHECK-NEXT: %generated = tensor.generate %arg0 {
// CHECK-NEXT: ^bb0(%arg3: index):
// CHECK-NEXT: tensor.yield %arg3 : index
// CHECK-NEXT: } : tensor<?xindex>
// CHECK-NEXT: %padded = tensor.pad %arg2 nofold low[1, %arg0] high[2, 0] {
// CHECK-NEXT: ^bb0(%arg3: index, %arg4: index):
// CHECK-NEXT: tensor.yield %arg1 : f32
// CHECK-NEXT: } : tensor<2x?xf32> to tensor<5x?xf32>
// CHECK-NEXT: %concat = tensor.concat dim(0) %arg2, %0 : (tensor<2x?xf32>, tensor<4x?xf32>) -> tensor<6x?xf32>
func.func @creation(%n: index, %x: f32, %t: tensor<2x?xf32>) {
  %0 = tensor.empty(%n) : tensor<4x?xf32>
  %1 = tensor.from_elements %x, %x : tensor<2x1xf32>
  %2 = tensor.splat %x[%n] : tensor<?x3xf32>
  %3 = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  %4 = tensor.pad %t nofold low[1, %n] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<2x?xf32> to tensor<5x?xf32>
  %5 = tensor.concat dim(0) %t, %0 : (tensor<2x?xf32>, tensor<4x?xf32>) -> tensor<6x?xf32>
  return
}

// CHECK-LABEL: @elements
// CHECK-NEXT: %extracted = tensor.extract %arg1[%arg0, %arg0] : tensor<4x5xf32>
// CHECK-NEXT: %inserted = tensor.insert %extracted into %arg1[%arg0, %arg0] : tensor<4x5xf32>
// CHECK-NEXT: %gather = tensor.gather %arg1[%arg2] gather_dims([0]) : (tensor<4x5xf32>, tensor<3x1xi32>) -> tensor<3x5xf32>
// CHECK-NEXT: %scatter = tensor.scatter %gather into %arg1[%arg2] scatter_dims([0]) unique : (tensor<3x5xf32>, tensor<4x5xf32>, tensor<3x1xi32>) -> tensor<4x5xf32>
func.func @elements(%i: index, %t: tensor<4x5xf32>, %at: tensor<3x1xi32>) {
  %0 = tensor.extract %t[%i, %i] : tensor<4x5xf32>
  %1 = tensor.insert %0 into %t[%i, %i] : tensor<4x5xf32>
  %2 = tensor.gather %t[%at] gather_dims([0]) : (tensor<4x5xf32>, tensor<3x1xi32>) -> tensor<3x5xf32>
  %3 = tensor.scatter %2 into %t[%at] scatter_dims([0]) unique : (tensor<3x5xf32>, tensor<4x5xf32>, tensor<3x1xi32>) -> tensor<4x5xf32>
  return
}

// CHECK-LABEL: @shapes
// CHECK-NEXT: %dim = tensor.dim %arg1, %arg0 : tensor<?x6xf32>
// CHECK-NEXT: %cast = tensor.cast %arg1 : tensor<?x6xf32> to tensor<*xf32>
// CHECK-NEXT: %rank = tensor.rank %cast : tensor<*xf32>
// CHECK-NEXT: %0 = tensor.bitcast %arg1 : tensor<?x6xf32> to tensor<?x6xi32>
// CHECK-NEXT: %expanded = tensor.expand_shape %arg1 {{\[}}[0], [1, 2]] output_shape [%arg0, 2, 3] : tensor<?x6xf32> into tensor<?x2x3xf32>
// CHECK-NEXT: %collapsed = tensor.collapse_shape %expanded {{\[}}[0, 1], [2]] : tensor<?x2x3xf32> into tensor<?x3xf32>
// CHECK-NEXT: %reshape = tensor.reshape %arg1(%arg2) : (tensor<?x6xf32>, tensor<1xi64>) -> tensor<?xf32>
func.func @shapes(%n: index, %t: tensor<?x6xf32>, %shape: tensor<1xi64>) {
  %0 = tensor.dim %t, %n : tensor<?x6xf32>
  %1 = tensor.cast %t : tensor<?x6xf32> to tensor<*xf32>
  %2 = tensor.rank %1 : tensor<*xf32>
  %3 = tensor.bitcast %t : tensor<?x6xf32> to tensor<?x6xi32>
  %4 = tensor.expand_shape %t [[0], [1, 2]] output_shape [%n, 2, 3] : tensor<?x6xf32> into tensor<?x2x3xf32>
  %5 = tensor.collapse_shape %4 [[0, 1], [2]] : tensor<?x2x3xf32> into tensor<?x3xf32>
  %6 = tensor.reshape %t(%shape) : (tensor<?x6xf32>, tensor<1xi64>) -> tensor<?xf32>
  return
}

// CHECK-LABEL: @slices
// CHECK-NEXT: %extracted_slice = tensor.extract_slice %arg1[%arg0, 1] [1, 4] [1, 2] : tensor<8x8xf32> to tensor<4xf32>
// CHECK-NEXT: %inserted_slice = tensor.insert_slice %extracted_slice into %arg1[0, %arg0] [4, 1] [%arg0, 1] : tensor<4xf32> into tensor<8x8xf32>
func.func @slices(%n: index, %t: tensor<8x8xf32>) {
  %0 = tensor.extract_slice %t[%n, 1] [1, 4] [1, 2] : tensor<8x8xf32> to tensor<4xf32>
  %1 = tensor.insert_slice %0 into %t[0, %n] [4, 1] [%n, 1] : tensor<4xf32> into tensor<8x8xf32>
  return
}
