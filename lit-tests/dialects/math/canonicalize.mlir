// RUN: ptx-opt %s --canonicalize | FileCheck %s

// What a target only approximates is not folded.
// CHECK-LABEL: @exact_only
// CHECK-DAG: %[[ROOT:.*]] = arith.constant 5.000000e-01
// CHECK-DAG: %[[EXP:.*]] = math.exp
// CHECK: return %[[ROOT]], %[[EXP]]
func.func @exact_only() -> (f32, f32) {
  %x = arith.constant 0.25 : f32
  %0 = math.sqrt %x : f32
  %1 = math.exp %x : f32
  return %0, %1 : f32, f32
}

// CHECK-LABEL: @powers
// CHECK: %[[SQUARE:.*]] = arith.mulf %arg0, %arg0
// CHECK: %[[HALF:.*]] = math.powf
// CHECK: return %[[SQUARE]], %[[HALF]], %arg0
func.func @powers(%x: f32) -> (f32, f32, f32) {
  %two = arith.constant 2 : i64
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %0 = math.fpowi %x, %two : f32, i64
  %1 = math.powf %x, %half : f32
  %2 = math.powf %x, %one : f32
  return %0, %1, %2 : f32, f32, f32
}
