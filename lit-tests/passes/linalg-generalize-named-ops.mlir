// RUN: ptx-opt %s --linalg-generalize-named-ops --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @convolution
// CHECK-NEXT: %0 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4) -> (d0, d1 * 2 + d3 * 2, d4)>, affine_map<(d0, d1, d2, d3, d4) -> (d3, d4, d2)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction"]} ins(%arg0, %arg1 : tensor<1x9x2xf16>, tensor<2x2x3xf16>) outs(%arg2 : tensor<1x4x3xf32>) {
// CHECK-NEXT: ^bb0(%in: f16, %in_0: f16, %out: f32):
// CHECK-NEXT: %1 = arith.extf %in : f16 to f32
// CHECK-NEXT: %2 = arith.extf %in_0 : f16 to f32
// CHECK-NEXT: %3 = arith.mulf %1, %2 : f32
// CHECK-NEXT: %4 = arith.addf %out, %3 : f32
// CHECK-NEXT: linalg.yield %4 : f32
// CHECK-NEXT: } -> tensor<1x4x3xf32>
// CHECK-NEXT: return %0 : tensor<1x4x3xf32>
func.func @convolution(%image: tensor<1x9x2xf16>, %filter: tensor<2x2x3xf16>, %out: tensor<1x4x3xf32>) -> tensor<1x4x3xf32> {
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<2> : tensor<1xi64>}
       ins(%image, %filter : tensor<1x9x2xf16>, tensor<2x2x3xf16>) outs(%out : tensor<1x4x3xf32>) -> tensor<1x4x3xf32>
  return %0 : tensor<1x4x3xf32>
}

// CHECK-LABEL: @unsigned_product
// CHECK-NEXT: linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : memref<2x3xi8>, memref<3x4xi8>) outs(%arg2 : memref<2x4xi32>) {
// CHECK-NEXT: ^bb0(%in: i8, %in_0: i8, %out: i32):
// CHECK-NEXT: %0 = arith.extui %in : i8 to i32
// CHECK-NEXT: %1 = arith.extui %in_0 : i8 to i32
// CHECK-NEXT: %2 = arith.muli %0, %1 : i32
// CHECK-NEXT: %3 = arith.addi %out, %2 : i32
// CHECK-NEXT: linalg.yield %3 : i32
// CHECK-NEXT: }
func.func @unsigned_product(%a: memref<2x3xi8>, %b: memref<3x4xi8>, %c: memref<2x4xi32>) {
  linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : memref<2x3xi8>, memref<3x4xi8>) outs(%c : memref<2x4xi32>)
  return
}

// CHECK-LABEL: @boolean_product
// CHECK-NEXT: linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"]} ins(%arg0, %arg0 : memref<3xi1>, memref<3xi1>) outs(%arg1 : memref<i1>) {
// CHECK-NEXT: ^bb0(%in: i1, %in_0: i1, %out: i1):
// CHECK-NEXT: %0 = arith.andi %in, %in_0 : i1
// CHECK-NEXT: %1 = arith.ori %out, %0 : i1
// CHECK-NEXT: linalg.yield %1 : i1
// CHECK-NEXT: }
func.func @boolean_product(%a: memref<3xi1>, %c: memref<i1>) {
  linalg.dot ins(%a, %a : memref<3xi1>, memref<3xi1>) outs(%c : memref<i1>)
  return
}

// CHECK-LABEL: @rotation
// CHECK-NEXT: linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : memref<2x3x4xf32>) outs(%arg1 : memref<3x4x2xf32>) {
// CHECK-NEXT: ^bb0(%in: f32, %out: f32):
// CHECK-NEXT: linalg.yield %in : f32
// CHECK-NEXT: }
func.func @rotation(%a: memref<2x3x4xf32>, %b: memref<3x4x2xf32>) {
  linalg.transpose ins(%a : memref<2x3x4xf32>) outs(%b : memref<3x4x2xf32>) permutation = [1, 2, 0]
  return
}
