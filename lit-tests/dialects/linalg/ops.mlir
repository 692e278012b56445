// RUN: ptx-opt %s --mlir-print-local-scope | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt --mlir-print-local-scope | FileCheck %s

#nest = {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> ()>, affine_map<(i, j) -> (i)>],
         iterator_types = ["parallel", "reduction"], doc = "scaled sums"}

// CHECK-LABEL: @generic
// CHECK-NEXT: linalg.generic {doc = "scaled sums", indexing_maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> ()>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%arg0, %arg1 : memref<4x2xf32>, f32) outs(%arg2 : memref<2xf32>) attrs = {tag} {
// CHECK-NEXT: ^bb0(%in: f32, %in_0: f32, %out: f32):
// CHECK-NEXT: %0 = linalg.index 1 : index
// CHECK-NEXT: linalg.yield %in : f32
// CHECK-NEXT: }
func.func @generic(%m: memref<4x2xf32>, %s: f32, %v: memref<2xf32>) {
  linalg.generic #nest ins(%m, %s : memref<4x2xf32>, f32) outs(%v : memref<2xf32>) attrs = {tag} {
  ^bb0(%a: f32, %b: f32, %c: f32):
    %j = linalg.index 1 : index
    linalg.yield %a : f32
  }
  return
}

// CHECK-LABEL: @short_forms
// CHECK-NEXT: %mapped = linalg.map { arith.addf } ins(%arg1, %arg1 : tensor<4xf32>, tensor<4xf32>) outs(%arg1 : tensor<4xf32>)
// CHECK-NEXT: %reduced = linalg.reduce { arith.mulf {fastmath = #arith.fastmath<fast>} } ins(%arg0 : tensor<4x4xf32>) outs(%arg1 : tensor<4xf32>) dimensions = [1]
// CHECK-NEXT: %reduced_0 = linalg.reduce ins(%arg0 : tensor<4x4xf32>) outs(%arg1 : tensor<4xf32>) dimensions = [0]
// CHECK-NEXT: (%in: f32, %init: f32) {
// CHECK-NEXT: %0 = arith.subf %in, %init : f32
// CHECK-NEXT: linalg.yield %0 : f32
// CHECK-NEXT: }
// CHECK-NEXT: %transposed = linalg.transpose ins(%arg0 : tensor<4x4xf32>) outs(%arg0 : tensor<4x4xf32>) permutation = [1, 0]
// CHECK-NEXT: %broadcasted = linalg.broadcast ins(%arg1 : tensor<4xf32>) outs(%arg0 : tensor<4x4xf32>) dimensions = [0] {tag}
func.func @short_forms(%m: tensor<4x4xf32>, %v: tensor<4xf32>) {
  %0 = linalg.map ins(%v, %v : tensor<4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) (%a: f32, %b: f32, %c: f32) {
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  }
  %1 = linalg.reduce { arith.mulf {fastmath = #arith.fastmath<fast>} } ins(%m : tensor<4x4xf32>) outs(%v : tensor<4xf32>) dimensions = [1]
  // The short form puts the init first, so it would change this body.
  %2 = linalg.reduce ins(%m : tensor<4x4xf32>) outs(%v : tensor<4xf32>) dimensions = [0] (%a: f32, %b: f32) {
    %difference = arith.subf %a, %b : f32
    linalg.yield %difference : f32
  }
  %3 = linalg.transpose ins(%m : tensor<4x4xf32>) outs(%m : tensor<4x4xf32>) permutation = [1, 0]
  %4 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%m : tensor<4x4xf32>) dimensions = [0] {tag}
  return
}

// CHECK-LABEL: @named
// CHECK-NEXT: %0 = linalg.fill ins(%arg1 : f32) outs(%arg0 : tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT: %1 = linalg.matmul ins(%arg0, %arg0 : tensor<4x4xf32>, tensor<4x4xf32>) outs(%arg0 : tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT: %2 = linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>] ins(%arg0, %arg0 : tensor<4x4xf32>, tensor<4x4xf32>) outs(%arg0 : tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT: %3 = linalg.elementwise kind=#linalg.elementwise_kind<tanh> ins(%arg0 : tensor<4x4xf32>) outs(%arg0 : tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT: %4 = linalg.pooling_nwc_max {strides = dense<2> : tensor<1xi64>} ins(%arg2, %arg3 : tensor<1x9x2xf32>, tensor<3xf32>) outs(%arg4 : tensor<1x4x2xf32>) -> tensor<1x4x2xf32>
func.func @named(%m: tensor<4x4xf32>, %s: f32, %image: tensor<1x9x2xf32>, %window: tensor<3xf32>, %pooled: tensor<1x4x2xf32>) {
  %0 = linalg.fill ins(%s : f32) outs(%m : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.matmul ins(%m, %m : tensor<4x4xf32>, tensor<4x4xf32>) outs(%m : tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
       ins(%m, %m : tensor<4x4xf32>, tensor<4x4xf32>) outs(%m : tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = linalg.elementwise kind=#linalg.elementwise_kind<tanh> ins(%m : tensor<4x4xf32>) outs(%m : tensor<4x4xf32>) -> tensor<4x4xf32>
  %4 = linalg.pooling_nwc_max {strides = dense<2> : tensor<1xi64>} ins(%image, %window : tensor<1x9x2xf32>, tensor<3xf32>) outs(%pooled : tensor<1x4x2xf32>) -> tensor<1x4x2xf32>
  return
}

// CHECK-LABEL: @others
// CHECK-NEXT: %pack = linalg.pack %arg0 padding_value(%arg1 : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [2] into %arg2 : tensor<5x4xf32> -> tensor<4x3x2xf32>
// CHECK-NEXT: %unpack = linalg.unpack %pack outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [2] into %arg0 : tensor<4x3x2xf32> -> tensor<5x4xf32>
// CHECK-NEXT: %0 = linalg.softmax dimension(1) ins(%arg0 : tensor<5x4xf32>) outs(%arg0 : tensor<5x4xf32>) -> tensor<5x4xf32>
// CHECK-NEXT: %1 = linalg.winograd_filter_transform fmr(F_2_3) ins(%arg3 : tensor<2x3x3x5xf32>) outs(%arg4 : tensor<4x4x5x2xf32>) -> tensor<4x4x5x2xf32>
func.func @others(%m: tensor<5x4xf32>, %s: f32, %tiles: tensor<4x3x2xf32>, %filter: tensor<2x3x3x5xf32>, %domain: tensor<4x4x5x2xf32>) {
  %0 = linalg.pack %m padding_value(%s : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [2] into %tiles : tensor<5x4xf32> -> tensor<4x3x2xf32>
  %1 = linalg.unpack %0 outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [2] into %m : tensor<4x3x2xf32> -> tensor<5x4xf32>
  %2 = linalg.softmax dimension(1) ins(%m : tensor<5x4xf32>) outs(%m : tensor<5x4xf32>) -> tensor<5x4xf32>
  %3 = linalg.winograd_filter_transform fmr(F_2_3) ins(%filter : tensor<2x3x3x5xf32>) outs(%domain : tensor<4x4x5x2xf32>) -> tensor<4x4x5x2xf32>
  return
}
