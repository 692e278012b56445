// RUN: ptx-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @constants
// CHECK-DAG: %[[CEIL:.*]] = arith.constant -195225786 : i32
// CHECK-DAG: %[[HIGH:.*]] = arith.constant -2 : i64
// CHECK-DAG: %[[SPLAT:.*]] = arith.constant dense<2.250000e+00> : tensor<4xf16>
// CHECK: return %[[CEIL]], %[[HIGH]], %[[SPLAT]]
func.func @constants() -> (i32, i64, tensor<4xf16>) {
  %lowest = arith.constant -2147483648 : i32
  %eleven = arith.constant 11 : i32
  %ones = arith.constant -1 : i64
  %splat = arith.constant dense<1.5> : tensor<4xf16>
  %0 = arith.ceildivsi %lowest, %eleven : i32
  %low, %high = arith.mului_extended %ones, %ones : i64
  %1 = arith.mulf %splat, %splat : tensor<4xf16>
  return %0, %high, %1 : i32, i64, tensor<4xf16>
}

// CHECK-LABEL: @undefined_stays
// CHECK: arith.divsi
// CHECK: arith.shli
func.func @undefined_stays() -> (i8, i8) {
  %zero = arith.constant 0 : i8
  %eight = arith.constant 8 : i8
  %0 = arith.divsi %eight, %zero : i8
  %1 = arith.shli %eight, %eight : i8
  return %0, %1 : i8, i8
}

// CHECK-LABEL: @regrouped
// CHECK: %[[DIFFERENCE:.*]] = arith.subi %c2_i32, %arg0 : i32
// CHECK: %[[PRODUCT:.*]] = arith.muli %arg0, %c15_i32 : i32
// CHECK: return %[[DIFFERENCE]], %[[PRODUCT]], %arg0
func.func @regrouped(%a: i32, %b: i32) -> (i32, i32, i32) {
  %three = arith.constant 3 : i32
  %five = arith.constant 5 : i32
  %0 = arith.addi %three, %a overflow<nsw> : i32
  %1 = arith.subi %five, %0 : i32
  %2 = arith.muli %three, %a overflow<nsw> : i32
  %3 = arith.muli %2, %five overflow<nsw> : i32
  %4 = arith.subi %a, %b : i32
  %5 = arith.addi %b, %4 : i32
  return %1, %3, %5 : i32, i32, i32
}

// CHECK-LABEL: @floats
// CHECK: %[[QUARTER:.*]] = arith.constant 2.500000e-01
// CHECK: %[[SUM:.*]] = arith.addf %arg0
// CHECK: %[[MAX:.*]] = arith.maxnumf %arg0
// CHECK: %[[SCALED:.*]] = arith.mulf %arg0, %[[QUARTER]]
// CHECK: return %[[SUM]], %arg0, %[[MAX]], %arg0, %[[SCALED]]
func.func @floats(%x: f32) -> (f32, f32, f32, f32, f32) {
  %zero = arith.constant 0.0 : f32
  %minus_zero = arith.constant -0.0 : f32
  %minus_inf = arith.constant 0xFF800000 : f32
  %four = arith.constant 4.0 : f32
  %0 = arith.addf %x, %zero : f32
  %1 = arith.addf %x, %minus_zero : f32
  %2 = arith.maxnumf %x, %minus_inf : f32
  %3 = arith.maximumf %x, %minus_inf : f32
  %4 = arith.divf %x, %four : f32
  return %0, %1, %2, %3, %4 : f32, f32, f32, f32, f32
}

// A narrowing cast loses bits, so widening again does not undo it.
// CHECK-LABEL: @casts
// CHECK: %[[NARROW:.*]] = arith.index_cast %arg1 : index to i32
// CHECK: %[[BACK:.*]] = arith.index_cast %[[NARROW]] : i32 to index
// CHECK: return %arg0, %[[BACK]], %arg2
func.func @casts(%a: i32, %n: index, %h: f16) -> (i32, index, f16) {
  %0 = arith.index_cast %a : i32 to index
  %1 = arith.index_cast %0 : index to i32
  %2 = arith.index_cast %n : index to i32
  %3 = arith.index_cast %2 : i32 to index
  %4 = arith.extf %h : f16 to f32
  %5 = arith.truncf %4 : f32 to f16
  return %1, %3, %5 : i32, index, f16
}

// CHECK-LABEL: @comparisons
// CHECK: %[[AT_MOST:.*]] = arith.cmpi sle, %arg0, %c0_i32
// CHECK: return %[[AT_MOST]], %false
func.func @comparisons(%a: i32) -> (i1, i1) {
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  %false = arith.constant false
  %0 = arith.cmpi slt, %zero, %a : i32
  %1 = arith.select %0, %false, %true : i1
  %2 = arith.cmpi ult, %a, %zero : i32
  return %1, %2 : i1, i1
}
