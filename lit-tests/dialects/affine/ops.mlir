// RUN: ptx-opt %s | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt | FileCheck %s

// CHECK-LABEL: @nest
func.func @nest(%m: memref<?xf32>, %n: index) {
  // CHECK: affine.for %arg2 = 0 to %arg1 step 4 {
  affine.for %i = 0 to %n step 4 {
    // CHECK-NEXT: affine.for %arg3 = #{{.*}}(%arg2) to min #{{.*}}(%arg2)[%arg1] {
    affine.for %j = affine_map<(d0) -> (d0)>(%i) to min affine_map<(d0)[s0] -> (d0 + 4, s0)>(%i)[%n] {
      // CHECK-NEXT: affine.if #set(%arg3) {
      affine.if affine_set<(d0) : (d0 - 1 >= 0)>(%j) {
        // CHECK-NEXT: affine.load %arg0[%arg3 + symbol(%arg1) - 1] : memref<?xf32>
        %x = affine.load %m[%j + symbol(%n) - 1] : memref<?xf32>
      }
    }
  }
  // CHECK: affine.parallel (%arg2) = (max(0, %arg1)) to (8) step (2) reduce ("addf") -> (f32) {
  %0 = affine.parallel (%i) = (max(0, %n)) to (8) step (2) reduce ("addf") -> f32 {
    %x = affine.load %m[%i] : memref<?xf32>
    affine.yield %x : f32
  }
  // CHECK: affine.linearize_index disjoint [%arg1, %arg1] by (%arg1, 4) : index
  %1 = affine.linearize_index disjoint [%n, %n] by (%n, 4) : index
  // CHECK: affine.dma_wait %arg0[%arg1 + 1], %arg1 : memref<?xf32>
  affine.dma_wait %m[%n + 1], %n : memref<?xf32>
  return
}
