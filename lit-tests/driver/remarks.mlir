// RUN: ptx-opt %s --loop-invariant-code-motion --remarks --verify-diagnostics
// RUN: ptx-opt %s --loop-invariant-code-motion --remarks 2>&1 >/dev/null | FileCheck %s
// RUN: ptx-opt %s --loop-invariant-code-motion 2>&1 >/dev/null | not grep remark

// CHECK: remarks.mlir:9:15: remark: hoisted out of 'scf.for'
func.func @square(%n: index, %x: f32, %out: memref<?xf32>) {
  scf.for %i = %n to %n step %n {
    // expected-remark @+1 {{hoisted out of 'scf.for'}}
    %square = arith.mulf %x, %x : f32
    memref.store %square, %out[%i] : memref<?xf32>
  }
  return
}
