// RUN: ptx-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @dim
// CHECK: return %c4, %arg0 :
func.func @dim(%n: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %t = tensor.empty(%c0, %n) : tensor<4x?x?xf32>
  %0 = tensor.dim %t, %c0 : tensor<4x?x?xf32>
  %1 = tensor.dim %t, %c2 : tensor<4x?x?xf32>
  return %0, %1 : index, index
}

// CHECK-LABEL: @extract
// CHECK: return %c4_i32, %arg1, %arg0 :
func.func @extract(%x: i32, %y: i32, %i: index) -> (i32, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %pair = tensor.from_elements %x, %y : tensor<2xi32>
  %splat = tensor.splat %x : tensor<8xi32>
  %0 = tensor.extract %table[%c1, %c0] : tensor<2x3xi32>
  %1 = tensor.extract %pair[%c1] : tensor<2xi32>
  %2 = tensor.extract %splat[%i] : tensor<8xi32>
  return %0, %1, %2 : i32, i32, i32
}

// CHECK-LABEL: @extract_out_of_bounds
// CHECK: tensor.extract
func.func @extract_out_of_bounds(%x: i32) -> i32 {
  %c1 = arith.constant 1 : index
  %one = tensor.from_elements %x : tensor<1xi32>
  %0 = tensor.extract %one[%c1] : tensor<1xi32>
  return %0 : i32
}

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0 :
func.func @identities(%t: tensor<6xf32>, %other: tensor<6xf32>) -> tensor<6xf32> {
  %0 = tensor.cast %t : tensor<6xf32> to tensor<?xf32>
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<6xf32>
  %2 = tensor.expand_shape %1 [[0, 1]] output_shape [2, 3] : tensor<6xf32> into tensor<2x3xf32>
  %3 = tensor.collapse_shape %2 [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
  %4 = tensor.extract_slice %3[0] [6] [1] : tensor<6xf32> to tensor<6xf32>
  %5 = tensor.insert_slice %4 into %other[0] [6] [1] : tensor<6xf32> into tensor<6xf32>
  %6 = tensor.concat dim(0) %5 : (tensor<6xf32>) -> tensor<6xf32>
  return %6 : tensor<6xf32>
}

// These keep the type, but not the value.
// CHECK-LABEL: @not_identities
// CHECK-NEXT: tensor.extract_slice
// CHECK-NEXT: tensor.collapse_shape
// CHECK-NEXT: tensor.expand_shape
func.func @not_identities(%t: tensor<6xf32>, %m: tensor<?x?xf32>, %n: index) -> (tensor<6xf32>, tensor<?x?xf32>) {
  %0 = tensor.extract_slice %t[5] [6] [-1] : tensor<6xf32> to tensor<6xf32>
  %1 = tensor.collapse_shape %m [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %2 = tensor.expand_shape %1 [[0, 1]] output_shape [%n, %n] : tensor<?xf32> into tensor<?x?xf32>
  return %0, %2 : tensor<6xf32>, tensor<?x?xf32>
}

// CHECK-LABEL: @constants
// CHECK-NEXT: arith.constant dense<7> : tensor<2xi32>
// CHECK-NEXT: return
func.func @constants() -> tensor<2xi32> {
  %c7 = arith.constant 7 : i32
  %0 = tensor.splat %c7 : tensor<2x3xi32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<2x3xi32> into tensor<6xi32>
  %2 = tensor.extract_slice %1[1] [2] [2] : tensor<6xi32> to tensor<2xi32>
  return %2 : tensor<2xi32>
}
