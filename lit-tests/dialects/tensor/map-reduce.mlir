// RUN: ptx-opt %s | ptx-opt | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt | FileCheck %s

// CHECK-LABEL: @mean
// CHECK: tensor.map_reduce parallel(d0 < 8) reduce(d1 < 64)
// CHECK-NEXT: combine(%acc = %arg2 : f32)
// CHECK-NEXT: ins(%in = %arg0[d0, d1] : tensor<8x64xf32>) {
// CHECK: } merge(%lhs, %rhs) identities(-0.000000e+00 : f32) {
// CHECK: } post(%acc)
// CHECK-NEXT: ins(%in = %arg1[d0] : tensor<8xf32>) {
// CHECK: } -> (tensor<8x1xf32>[d0, 0])
func.func @mean(%input: tensor<8x64xf32>, %counts: tensor<8xf32>, %start: f32) -> tensor<8x1xf32> {
  %mean = tensor.map_reduce parallel(row < 8) reduce(column < 64)
      combine(%sum = %start : f32)
      ins(%x = %input[row, column] : tensor<8x64xf32>) {
    %next = arith.addf %sum, %x : f32
    tensor.yield %next : f32
  } merge(%a, %b) identities(-0.0 : f32) {
    %both = arith.addf %a, %b : f32
    tensor.yield %both : f32
  } post(%total)
      ins(%n = %counts[row] : tensor<8xf32>) {
    %quotient = arith.divf %total, %n : f32
    tensor.yield %quotient : f32
  } -> (tensor<8x1xf32>[row, 0])
  return %mean : tensor<8x1xf32>
}

// CHECK-LABEL: @pointwise
// CHECK: tensor.map_reduce parallel(d0 < 12)
// CHECK-NEXT: ins(%in = %arg0[d0 floordiv 4, d0 mod 4] : tensor<3x4xf32>,
// CHECK-NEXT: %in_0 = %arg1[] : tensor<f32>) {
// CHECK-NEXT: tensor.index
// CHECK: } -> (tensor<12xf32>[-d0 + 11], tensor<12xindex>[d0]) {note}
func.func @pointwise(%input: tensor<3x4xf32>, %scale: tensor<f32>) -> (tensor<12xf32>, tensor<12xindex>) {
  %r:2 = tensor.map_reduce parallel(i < 12)
      ins(%x = %input[i floordiv 4, i mod 4] : tensor<3x4xf32>, %s = %scale[] : tensor<f32>) {
    %i = tensor.index affine_map<(i) -> (i * 2)>
    %scaled = arith.mulf %x, %s : f32
    tensor.yield %scaled, %i : f32, index
  } -> (tensor<12xf32>[11 - i], tensor<12xindex>[i]) {note}
  return %r#0, %r#1 : tensor<12xf32>, tensor<12xindex>
}

// CHECK-LABEL: @only_asserts
// CHECK-NEXT: tensor.map_reduce
// CHECK-NEXT: ins(%in = %arg0 : i1) {
// CHECK-NEXT: cf.assert
func.func @only_asserts(%condition: i1) {
  tensor.map_reduce ins(%holds = %condition : i1) {
    cf.assert %holds, "it does not hold"
    tensor.yield
  }
  return
}
