// RUN: ptx-opt %s --canonicalize --cse | FileCheck %s

// Other lanes read what a shuffle offers, so one stays even if it repeats another or its result is unused.
// CHECK-LABEL: func.func @kept
// CHECK: ptx.shfl.sync
// CHECK-NEXT: ptx.shfl.sync
// CHECK-NEXT: ptx.bar.sync
// CHECK-NEXT: ptx.bar.sync
func.func @kept(%x: f32, %i: i32) -> f32 {
  %0 = ptx.shfl.sync bfly %x, %i, %i, %i : f32
  %1 = ptx.shfl.sync bfly %x, %i, %i, %i : f32
  ptx.bar.sync
  ptx.bar.sync
  return %0 : f32
}
