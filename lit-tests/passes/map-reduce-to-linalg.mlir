// RUN: ptx-opt %s --convert-map-reduce-to-linalg --check-each | FileCheck %s

// CHECK-LABEL: func @product
// CHECK: %[[C:.*]] = linalg.generic {{.*}}["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : {{.*}}) outs(%arg2 :
// CHECK-NOT: linalg.generic
// CHECK: return %[[C]]
func.func @product(%a: tensor<4x6xf32>, %b: tensor<6x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = tensor.map_reduce parallel(i < 4, j < 4) reduce(k < 6)
      combine(%sum = %c[i, j] : tensor<4x4xf32>)
      ins(%x = %a[i, k] : tensor<4x6xf32>, %y = %b[k, j] : tensor<6x4xf32>) {
    %p = arith.mulf %x, %y : f32
    %next = arith.addf %sum, %p : f32
    tensor.yield %next : f32
  } post(%total) {
    tensor.yield %total : f32
  } -> (tensor<4x4xf32>[i, j])
  return %r : tensor<4x4xf32>
}

// A loop that indexes no axis by itself gets its extent from an empty operand.
// CHECK-LABEL: func @window
// CHECK: linalg.yield %arg1
// CHECK: %[[SPAN:.*]] = tensor.empty() : tensor<3xi1>
// CHECK: linalg.generic {{.*}} ins(%arg0, %[[SPAN]] :
// CHECK: linalg.index 2
// CHECK: outs({{.*}} : tensor<2x1x4xf32>, tensor<4x2xi32>)
func.func @window(%a: tensor<4x6xf32>, %start: f32) -> (tensor<2x1x4xf32>, tensor<4x2xi32>) {
  %none = arith.constant -1 : i32
  %r:2 = tensor.map_reduce parallel(i < 4, j < 2) reduce(k < 3)
      combine(%best = %start : f32, %at = %none : i32)
      ins(%x = %a[i, j * 2 + k] : tensor<4x6xf32>) {
    %k = tensor.index affine_map<(i, j, k) -> (k)>
    %here = arith.index_cast %k : index to i32
    %wins = arith.cmpf ogt, %x, %best : f32
    %value = arith.select %wins, %x, %best : f32
    %position = arith.select %wins, %here, %at : i32
    tensor.yield %value, %position : f32, i32
  } post(%value, %position) {
    tensor.yield %value, %position : f32, i32
  } -> (tensor<2x1x4xf32>[j, 0, i], tensor<4x2xi32>[i, j])
  return %r#0, %r#1 : tensor<2x1x4xf32>, tensor<4x2xi32>
}

// A slice and a flip are gathers, and a reshaped result is copied.
// CHECK-LABEL: func @irregular
// CHECK: tensor.extract %arg0
// CHECK: tensor.extract %arg0
// CHECK: linalg.generic {{.*}} outs({{.*}} : tensor<12xf32>)
// CHECK: tensor.extract {{.*}} : tensor<4x3xf32>
func.func @irregular(%a: tensor<4x6xf32>) -> tensor<12xf32> {
  %r = tensor.map_reduce parallel(i < 4, j < 3)
      ins(%x = %a[i, j] : tensor<4x6xf32>, %y = %a[3 - i, j + 2] : tensor<4x6xf32>) {
    %d = arith.subf %x, %y : f32
    tensor.yield %d : f32
  } -> (tensor<12xf32>[j * 4 + 3 - i])
  return %r : tensor<12xf32>
}

// CHECK-LABEL: func @dynamic
// CHECK: tensor.empty(%{{.*}}) : tensor<?xf32>
// CHECK: tensor.empty(%{{.*}}) : tensor<?x6xf32>
func.func @dynamic(%a: tensor<?x?xf32>, %start: f32) -> tensor<?x6xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %a, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %a, %c1 : tensor<?x?xf32>
  %sums = tensor.map_reduce parallel(i < %rows) reduce(k < %columns)
      combine(%sum = %start : f32) ins(%x = %a[i, k] : tensor<?x?xf32>) {
    %next = arith.addf %sum, %x : f32
    tensor.yield %next : f32
  } post(%total) {
    tensor.yield %total : f32
  } -> (tensor<?xf32>[i])
  %r = tensor.map_reduce parallel(p < 2, i < %rows, q < 3) ins(%x = %sums[i] : tensor<?xf32>) {
    %q = tensor.index affine_map<(p, i, q) -> (p * 8 + q)>
    %n = arith.index_cast %q : index to i32
    %y = arith.sitofp %n : i32 to f32
    %z = arith.addf %x, %y : f32
    tensor.yield %z : f32
  } -> (tensor<?x6xf32>[i, q * 2 + p])
  return %r : tensor<?x6xf32>
}

// CHECK-LABEL: func @nothing
// CHECK: cf.assert
// CHECK-NOT: tensor.map_reduce
func.func @nothing(%a: tensor<4x6xf32>, %start: f32) -> (tensor<4xf32>, tensor<0xf32>) {
  tensor.map_reduce parallel(i < 4) ins(%x = %a[i, 0] : tensor<4x6xf32>) {
    %is_number = arith.cmpf ord, %x, %x : f32
    cf.assert %is_number, "NaN"
    tensor.yield
  } -> ()
  %starts = tensor.map_reduce parallel(i < 4) reduce(k < 0)
      combine(%last = %start : f32) ins(%x = %a[i, i + k] : tensor<4x6xf32>) {
    tensor.yield %x : f32
  } post(%last) {
    tensor.yield %last : f32
  } -> (tensor<4xf32>[i])
  %empty = tensor.map_reduce parallel(i < 0, j < 2) {
    tensor.yield %start : f32
  } -> (tensor<0xf32>[i * 2 + j])
  return %starts, %empty : tensor<4xf32>, tensor<0xf32>
}

func.func @main(%a: tensor<4x6xf32>, %b: tensor<6x4xf32>, %c: tensor<4x4xf32>, %start: f32, %d: tensor<?x?xf32>)
    -> (tensor<?x6xf32>, tensor<4x4xf32>, tensor<2x1x4xf32>, tensor<4x2xi32>, tensor<12xf32>, tensor<4xf32>, tensor<0xf32>) {
  %p = call @product(%a, %b, %c) : (tensor<4x6xf32>, tensor<6x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %w:2 = call @window(%a, %start) : (tensor<4x6xf32>, f32) -> (tensor<2x1x4xf32>, tensor<4x2xi32>)
  %i = call @irregular(%a) : (tensor<4x6xf32>) -> tensor<12xf32>
  %n:2 = call @nothing(%a, %start) : (tensor<4x6xf32>, f32) -> (tensor<4xf32>, tensor<0xf32>)
  %s = call @dynamic(%d, %start) : (tensor<?x?xf32>, f32) -> tensor<?x6xf32>
  return %s, %p, %w#0, %w#1, %i, %n#0, %n#1
      : tensor<?x6xf32>, tensor<4x4xf32>, tensor<2x1x4xf32>, tensor<4x2xi32>, tensor<12xf32>, tensor<4xf32>, tensor<0xf32>
}
