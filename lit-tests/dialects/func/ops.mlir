// RUN: ptx-opt %s | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt | FileCheck %s

// CHECK: func.func private @declared(i32 {a.b}, f32) -> (i32 {a.c = 1 : i64})
func.func private @declared(i32 {a.b}, f32) -> (i32 {a.c = 1})

// CHECK: func.func @higher(%arg0: i32, %arg1: f32) -> ((i32, f32) -> i32) attributes {no_inline} {
func.func @higher(%a: i32, %x: f32) -> ((i32, f32) -> i32) attributes {no_inline} {
  // CHECK: %f = constant @declared : (i32, f32) -> i32
  %0 = func.constant @declared : (i32, f32) -> i32
  // CHECK: call_indirect %f(%arg0, %arg1) : (i32, f32) -> i32
  %1 = func.call_indirect %0(%a, %x) : (i32, f32) -> i32
  // CHECK: call @declared(%0, %arg1) {no_inline} : (i32, f32) -> i32
  %2 = func.call @declared(%1, %x) {no_inline} : (i32, f32) -> i32
  return %0 : (i32, f32) -> i32
}
