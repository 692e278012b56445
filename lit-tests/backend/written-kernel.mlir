// A kernel that is written on memrefs needs no schedule, with or without a block size.
// RUN: ptx-opt %s --emit=ptx | FileCheck %s

// CHECK: .entry fill(
// CHECK-NOT: .reqntid
// CHECK: st.global
func.func @fill(%x: memref<4xf32>, %value: f32, %at: index) attributes {ptx.kernel} {
  memref.store %value, %x[%at] : memref<4xf32>
  return
}
