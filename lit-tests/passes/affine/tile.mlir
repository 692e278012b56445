// RUN: ptx-opt %s --affine-loop-tile=tile-size=8 --mlir-print-local-scope | FileCheck %s
// RUN: ptx-opt %s --affine-loop-tile='tile-sizes=8,4 separate' --mlir-print-local-scope | FileCheck %s --check-prefix=FULL
// RUN: ptx-opt %s --affine-loop-tile=cache-size=8 --remarks -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY

// CHECK-LABEL: @box
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 64 step 8
// CHECK-NEXT: affine.for %[[J:.*]] = 0 to %arg1 step 8
// CHECK-NEXT: to affine_map<(d0) -> (d0 + 8)>(%[[I]]) {
// CHECK-NEXT: to min affine_map<(d0)[s0] -> (d0 + 8, s0)>(%[[J]])[%arg1] {
// FULL-LABEL: @box
// FULL: affine.if affine_set<(d0)[s0] : (-d0 + s0 - 4 >= 0)>
// FULL-NEXT: to affine_map<(d0) -> (d0 + 8)>
// FULL-NEXT: to affine_map<(d0) -> (d0 + 4)>
// FULL: } else {
// FULL: to min
// WHY: remark: tiled with sizes [32, 32]
func.func @box(%A: memref<64x?xf32>, %n: index, %v: f32) {
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to %n {
      affine.store %v, %A[%i, %j] : memref<64x?xf32>
    }
  }
  return
}

// CHECK-LABEL: @skewed
// CHECK-NOT: step
// WHY: remark: not tiled to depth 2: flow dependence from affine.store at {{.*}}, direction (<, >), distance (1, -1)
func.func @skewed(%A: memref<40x70xi32>) {
  affine.for %i = 1 to 40 {
    affine.for %j = 0 to 69 {
      %v = affine.load %A[%i - 1, %j + 1] : memref<40x70xi32>
      affine.store %v, %A[%i, %j] : memref<40x70xi32>
    }
  }
  return
}

// The time loop cannot be tiled with the two inside it, but they can be with each other.
// CHECK-LABEL: @sweeps
// CHECK-NEXT: affine.for %{{.*}} = 0 to 4 {
// CHECK-NEXT: affine.for %{{.*}} = 1 to 33 step 8
// CHECK-NEXT: affine.for %{{.*}} = 0 to 32 step 8
func.func @sweeps(%A: memref<40x40xi32>) {
  affine.for %t = 0 to 4 {
    affine.for %i = 1 to 33 {
      affine.for %j = 0 to 32 {
        %v = affine.load %A[%i + 1, %j] : memref<40x40xi32>
        affine.store %v, %A[%i, %j] : memref<40x40xi32>
      }
    }
  }
  return
}
