// RUN: ptx-opt %s --derive-merges | FileCheck %s

// CHECK-LABEL: @chain
// CHECK: identities(-0.000000e+00 : f32)
// CHECK-NEXT: arith.addf %lhs, %rhs
func.func @chain(%input: tensor<64xf32>, %acc0: f32) -> tensor<f32> {
  %r = tensor.map_reduce reduce(i < 64) combine(%acc = %acc0 : f32)
      ins(%x = %input[i] : tensor<64xf32>) {
    %a = arith.addf %x, %acc : f32
    %b = arith.subf %a, %x : f32
    %c = math.fma %x, %x, %b : f32
    tensor.yield %c : f32
  } post(%acc) {
    tensor.yield %acc : f32
  } -> (tensor<f32>[])
  return %r : tensor<f32>
}

// CHECK-LABEL: @independent
// CHECK: identities(-128 : i8, -1 : i8, 1 : i8)
func.func @independent(%input: tensor<64xi8>, %max0: i8, %min0: i8, %product0: i8) -> (tensor<i8>, tensor<i8>, tensor<i8>) {
  %r:3 = tensor.map_reduce reduce(i < 64) combine(%max = %max0 : i8, %min = %min0 : i8, %product = %product0 : i8)
      ins(%x = %input[i] : tensor<64xi8>) {
    %a = arith.maxsi %max, %x : i8
    %b = arith.minui %min, %x : i8
    %c = arith.muli %product, %x : i8
    tensor.yield %a, %b, %c : i8, i8, i8
  } post(%max, %min, %product) {
    tensor.yield %max, %min, %product : i8, i8, i8
  } -> (tensor<i8>[], tensor<i8>[], tensor<i8>[])
  return %r#0, %r#1, %r#2 : tensor<i8>, tensor<i8>, tensor<i8>
}

// A partial sum may overflow where no prefix does.
// CHECK-LABEL: @promise
// CHECK-NOT: overflow
// CHECK: identities(0 : i32)
func.func @promise(%input: tensor<64xi32>, %acc0: i32) -> tensor<i32> {
  %r = tensor.map_reduce reduce(i < 64) combine(%acc = %acc0 : i32)
      ins(%x = %input[i] : tensor<64xi32>) {
    %a = arith.addi %acc, %x overflow<nsw> : i32
    tensor.yield %a : i32
  } post(%acc) {
    tensor.yield %acc : i32
  } -> (tensor<i32>[])
  return %r : tensor<i32>
}

// CHECK-LABEL: @masked
// CHECK: identities(0x7FC00000 : f32)
func.func @masked(%input: tensor<64xf32>, %acc0: f32) -> tensor<f32> {
  %r = tensor.map_reduce reduce(i < 64) combine(%acc = %acc0 : f32)
      ins(%x = %input[i] : tensor<64xf32>) {
    %zero = arith.constant 0.0 : f32
    %counts = arith.cmpf one, %x, %zero : f32
    %a = arith.maxnumf %acc, %x : f32
    %b = arith.select %counts, %a, %acc : f32
    tensor.yield %b : f32
  } post(%acc) {
    tensor.yield %acc : f32
  } -> (tensor<f32>[])
  return %r : tensor<f32>
}

// Equal integers are the same, so no position is needed.
// CHECK-LABEL: @integer_select
// CHECK: identities(2147483647 : i32)
// CHECK-NEXT: arith.minsi %lhs, %rhs
func.func @integer_select(%input: tensor<64xi32>, %acc0: i32) -> tensor<i32> {
  %r = tensor.map_reduce reduce(i < 64) combine(%acc = %acc0 : i32)
      ins(%x = %input[i] : tensor<64xi32>) {
    %is_less = arith.cmpi slt, %x, %acc : i32
    %a = arith.select %is_less, %x, %acc : i32
    tensor.yield %a : i32
  } post(%acc) {
    tensor.yield %acc : i32
  } -> (tensor<i32>[])
  return %r : tensor<i32>
}

// The first of 0.0 and -0.0 wins, so the position is tracked.
// CHECK-LABEL: @float_select
// CHECK: identities(0.000000e+00 : f32, -2 : i32)
func.func @float_select(%input: tensor<64xf32>, %acc0: f32) -> tensor<f32> {
  %r = tensor.map_reduce reduce(i < 64) combine(%acc = %acc0 : f32)
      ins(%x = %input[i] : tensor<64xf32>) {
    %is_greater = arith.cmpf ogt, %x, %acc : f32
    %a = arith.select %is_greater, %x, %acc : f32
    tensor.yield %a : f32
  } post(%acc) {
    tensor.yield %acc : f32
  } -> (tensor<f32>[])
  return %r : tensor<f32>
}

// CHECK-LABEL: @frozen_argmax
// CHECK: %[[NAN:.*]] = tensor.map_reduce
// CHECK: arith.cmpf uno
// CHECK: identities(2147483647 : i32)
// CHECK: tensor.map_reduce
// CHECK: %[[NAN]][] : tensor<i32>
// CHECK: identities(0xFF800000 : f32, 0.000000e+00 : f32, 0 : index, -2 : i32)
func.func @frozen_argmax(%input: tensor<64xf32>, %max0: f32, %at0: index) -> (tensor<f32>, tensor<index>) {
  %r:2 = tensor.map_reduce reduce(i < 64) combine(%max = %max0 : f32, %at = %at0 : index)
      ins(%x = %input[i] : tensor<64xf32>) {
    %i = tensor.index affine_map<(i) -> (i)>
    %a = arith.maximumf %x, %max : f32
    %is_greater = arith.cmpf ogt, %x, %max : f32
    %b = arith.select %is_greater, %i, %at : index
    tensor.yield %a, %b : f32, index
  } post(%max, %at) {
    tensor.yield %max, %at : f32, index
  } -> (tensor<f32>[], tensor<index>[])
  return %r#0, %r#1 : tensor<f32>, tensor<index>
}

// CHECK-LABEL: @alternating
// CHECK-NOT: merge
// CHECK: return
func.func @alternating(%input: tensor<64xf32>, %acc0: f32) -> tensor<f32> {
  %r = tensor.map_reduce reduce(i < 64) combine(%acc = %acc0 : f32)
      ins(%x = %input[i] : tensor<64xf32>) {
    %a = arith.subf %x, %acc : f32
    tensor.yield %a : f32
  } post(%acc) {
    tensor.yield %acc : f32
  } -> (tensor<f32>[])
  return %r : tensor<f32>
}

// CHECK-LABEL: @horner
// CHECK-NOT: merge
// CHECK: return
func.func @horner(%input: tensor<64xf32>, %acc0: f32) -> tensor<f32> {
  %r = tensor.map_reduce reduce(i < 64) combine(%acc = %acc0 : f32)
      ins(%x = %input[i] : tensor<64xf32>) {
    %a = arith.mulf %acc, %x : f32
    %b = arith.addf %a, %x : f32
    tensor.yield %b : f32
  } post(%acc) {
    tensor.yield %acc : f32
  } -> (tensor<f32>[])
  return %r : tensor<f32>
}

// CHECK-LABEL: @doubling
// CHECK-NOT: merge
// CHECK: return
func.func @doubling(%input: tensor<64xi32>, %acc0: i32) -> tensor<i32> {
  %r = tensor.map_reduce reduce(i < 64) combine(%acc = %acc0 : i32)
      ins(%x = %input[i] : tensor<64xi32>) {
    %a = arith.addi %acc, %x : i32
    %b = arith.addi %a, %acc : i32
    tensor.yield %b : i32
  } post(%acc) {
    tensor.yield %acc : i32
  } -> (tensor<i32>[])
  return %r : tensor<i32>
}

// CHECK-LABEL: @sum_of_prefixes
// CHECK-NOT: merge
// CHECK: return
func.func @sum_of_prefixes(%input: tensor<64xi32>, %sum0: i32, %total0: i32) -> (tensor<i32>, tensor<i32>) {
  %r:2 = tensor.map_reduce reduce(i < 64) combine(%sum = %sum0 : i32, %total = %total0 : i32)
      ins(%x = %input[i] : tensor<64xi32>) {
    %a = arith.addi %sum, %x : i32
    %b = arith.addi %total, %a : i32
    tensor.yield %a, %b : i32, i32
  } post(%sum, %total) {
    tensor.yield %sum, %total : i32, i32
  } -> (tensor<i32>[], tensor<i32>[])
  return %r#0, %r#1 : tensor<i32>, tensor<i32>
}

// CHECK-LABEL: @asserted_prefix
// CHECK-NOT: merge
// CHECK: return
func.func @asserted_prefix(%input: tensor<64xi32>, %acc0: i32) -> tensor<i32> {
  %r = tensor.map_reduce reduce(i < 64) combine(%acc = %acc0 : i32)
      ins(%x = %input[i] : tensor<64xi32>) {
    %a = arith.addi %acc, %x : i32
    %grows = arith.cmpi sge, %a, %acc : i32
    cf.assert %grows, "the sum wrapped"
    tensor.yield %a : i32
  } post(%acc) {
    tensor.yield %acc : i32
  } -> (tensor<i32>[])
  return %r : tensor<i32>
}

// It compares and selects, but by no order.
// CHECK-LABEL: @last_change
// CHECK-NOT: merge
// CHECK: return
func.func @last_change(%input: tensor<64xi32>, %last0: i32, %at0: index) -> (tensor<i32>, tensor<index>) {
  %r:2 = tensor.map_reduce reduce(i < 64) combine(%last = %last0 : i32, %at = %at0 : index)
      ins(%x = %input[i] : tensor<64xi32>) {
    %i = tensor.index affine_map<(i) -> (i)>
    %changes = arith.cmpi ne, %x, %last : i32
    %b = arith.select %changes, %i, %at : index
    tensor.yield %x, %b : i32, index
  } post(%last, %at) {
    tensor.yield %last, %at : i32, index
  } -> (tensor<i32>[], tensor<index>[])
  return %r#0, %r#1 : tensor<i32>, tensor<index>
}

// CHECK-LABEL: @mixed_signedness
// CHECK-NOT: merge
// CHECK: return
func.func @mixed_signedness(%input: tensor<64xi32>, %max0: i32, %at0: index) -> (tensor<i32>, tensor<index>) {
  %r:2 = tensor.map_reduce reduce(i < 64) combine(%max = %max0 : i32, %at = %at0 : index)
      ins(%x = %input[i] : tensor<64xi32>) {
    %i = tensor.index affine_map<(i) -> (i)>
    %a = arith.maxui %x, %max : i32
    %is_greater = arith.cmpi sgt, %x, %max : i32
    %b = arith.select %is_greater, %i, %at : index
    tensor.yield %a, %b : i32, index
  } post(%max, %at) {
    tensor.yield %max, %at : i32, index
  } -> (tensor<i32>[], tensor<index>[])
  return %r#0, %r#1 : tensor<i32>, tensor<index>
}
