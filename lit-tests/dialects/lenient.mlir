// Forms that are rare in printed IR, and that MLIR accepts.
// RUN: ptx-opt %s | FileCheck %s

// CHECK: memref.global @external : memref<2xf32>
memref.global @external : memref<2xf32>

// CHECK-LABEL: @apply_takes_any_index
func.func @apply_takes_any_index(%n: index) {
  scf.for %i = %n to %n step %n {
    // CHECK: affine.apply #{{.*}}(%arg1)[%arg1]
    %0 = affine.apply affine_map<(d)[s] -> (d + s)>(%i)[%i]
  }
  return
}

// CHECK-LABEL: @named_ops
func.func @named_ops(%x: f64, %grid: memref<8x4xf64>, %z: memref<4xcomplex<f32>>) {
  // CHECK: linalg.copy ins(%arg0 : f64) outs(%arg1 : memref<8x4xf64>)
  linalg.copy ins(%x : f64) outs(%grid : memref<8x4xf64>)
  // CHECK: linalg.mul ins(%arg2, %arg2
  linalg.mul ins(%z, %z : memref<4xcomplex<f32>>, memref<4xcomplex<f32>>) outs(%z : memref<4xcomplex<f32>>)
  return
}

// CHECK-LABEL: @spelled_defaults
func.func @spelled_defaults(%bytes: memref<64xi8, strided<[1]>>, %n: index) {
  %c0 = arith.constant 0 : index
  // CHECK: memref.view
  %0 = memref.view %bytes[%n][] : memref<64xi8, strided<[1]>> to memref<4xf32>
  // CHECK: scf.forall (%arg2) in (%arg1)
  scf.forall (%i) = (%c0) to (%n) step (1) {}
  return
}
