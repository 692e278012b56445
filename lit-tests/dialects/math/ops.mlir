// RUN: ptx-opt %s | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt | FileCheck %s

// CHECK-LABEL: @forms
func.func @forms(%x: f32, %n: i32) {
  // CHECK: math.erfc %arg0 fastmath<afn> : f32
  %0 = math.erfc %x fastmath<afn> : f32
  // CHECK: math.clampf %arg0 to [%0, %arg0] : f32
  %1 = math.clampf %x to [%0, %x] : f32
  // CHECK: math.fpowi %arg0, %arg1 : f32, i32
  %2 = math.fpowi %x, %n : f32, i32
  // CHECK: math.isnan %arg0 : f32
  %3 = math.isnan %x : f32
  // CHECK: %sin, %cos = math.sincos %arg0 : f32
  %4:2 = math.sincos %x : f32
  return
}
