// RUN: ptx-opt %s --expand-math | FileCheck %s

// CHECK-LABEL: @exp_has_no_branch
// CHECK-NOT: scf.if
// CHECK: %[[FRACTION:.*]] = ptx.approx ex2 ftz
// CHECK: %[[RESULT:.*]] = arith.mulf %[[FRACTION]]
// CHECK-NEXT: return %[[RESULT]]
func.func @exp_has_no_branch(%x: f32) -> f32 {
  %0 = math.exp %x : f32
  return %0 : f32
}

// CHECK-LABEL: @constants_are_shared
// CHECK: math.fma
// CHECK-NOT: arith.constant
// CHECK: return
func.func @constants_are_shared(%x: f64) -> f64 {
  %0 = math.log %x : f64
  %1 = math.log %0 : f64
  return %1 : f64
}

// CHECK-LABEL: @halves_go_through_f32
// CHECK-NEXT: %0 = arith.extf %arg0 : bf16 to f32
// CHECK-NEXT: %1 = ptx.approx rsqrt %0 : f32
// CHECK-NEXT: %2 = arith.truncf %1 : f32 to bf16
func.func @halves_go_through_f32(%x: bf16) -> bf16 {
  %0 = math.rsqrt %x : bf16
  return %0 : bf16
}

// CHECK-LABEL: @sincos_reduces_once
// CHECK: scf.if
// CHECK: arith.mului_extended
// CHECK-NOT: scf.if
// CHECK: return
func.func @sincos_reduces_once(%x: f32) -> (f32, f32) {
  %sin, %cos = math.sincos %x : f32
  return %sin, %cos : f32, f32
}

// CHECK-LABEL: @small_powers_are_products
// CHECK: %[[SQUARE:.*]] = arith.mulf %arg0, %arg0
// CHECK-NEXT: %[[AGAIN:.*]] = arith.mulf %arg0, %arg0
// CHECK-NEXT: %[[CUBE:.*]] = arith.mulf %[[AGAIN]], %arg0
// CHECK-NEXT: return %[[SQUARE]], %[[CUBE]]
func.func @small_powers_are_products(%x: f32) -> (f32, f32) {
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3 : i64
  %0 = math.powf %x, %two : f32
  %1 = math.fpowi %x, %three : f32, i64
  return %0, %1 : f32, f32
}

// CHECK-LABEL: @integer_power
// CHECK: scf.while
// CHECK: arith.muli
func.func @integer_power(%x: index, %n: index) -> index {
  %0 = math.ipowi %x, %n : index
  return %0 : index
}

// CHECK-LABEL: @approximate
// CHECK-NEXT: %0 = ptx.approx tanh %arg0 : f32
// CHECK-NEXT: %1 = ptx.approx sin %0 : f32
// CHECK-NEXT: return %1
func.func @approximate(%x: f32) -> f32 {
  %0 = math.tanh %x fastmath<afn> : f32
  %1 = math.sin %0 fastmath<fast> : f32
  return %1 : f32
}

// CHECK-LABEL: @f64_has_no_approximation
// CHECK-NOT: ptx.approx
// CHECK: return
func.func @f64_has_no_approximation(%x: f64) -> f64 {
  %0 = math.exp %x fastmath<afn> : f64
  return %0 : f64
}

// CHECK-LABEL: @left_alone
// CHECK-NEXT: math.sqrt %arg0 : f32
// CHECK-NEXT: math.exp %arg1 : tensor<4xf32>
// CHECK-NEXT: math.exp %arg2 : f128
func.func @left_alone(%x: f32, %t: tensor<4xf32>, %q: f128) -> (f32, tensor<4xf32>, f128) {
  %0 = math.sqrt %x : f32
  %1 = math.exp %t : tensor<4xf32>
  %2 = math.exp %q : f128
  return %0, %1, %2 : f32, tensor<4xf32>, f128
}
