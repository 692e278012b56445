// RUN: ptx-opt %s --affine-scalrep | FileCheck %s
// RUN: ptx-opt %s --affine-scalrep --remarks -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY
// RUN: ptx-opt %s --affine-scalrep=accumulators | FileCheck %s --check-prefix=CARRIED

func.func private @opaque()

// CHECK-LABEL: @forwards
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.store %arg2
// CHECK-NEXT: }
// CHECK-NEXT: affine.store %arg2, %arg0[0]
// CHECK-NEXT: call @opaque
// CHECK-NEXT: return %arg1
func.func @forwards(%A: memref<8xf32>, %a: f32, %b: f32) -> f32 {
  %cell = memref.alloca() : memref<f32>
  affine.store %a, %A[0] : memref<8xf32>
  affine.for %i = 1 to 8 {
    affine.store %b, %A[%i] : memref<8xf32>
  }
  %v = affine.load %A[0] : memref<8xf32>
  affine.store %v, %cell[] : memref<f32>
  affine.store %b, %A[0] : memref<8xf32>
  call @opaque() : () -> ()
  %w = affine.load %cell[] : memref<f32>
  return %w : f32
}

// CHECK-LABEL: @may_be_overwritten
// CHECK: affine.load
// WHY: remark: not replaced: output dependence from affine.store
func.func @may_be_overwritten(%A: memref<8xf32>, %n: index, %a: f32, %b: f32) -> f32 {
  affine.store %a, %A[0] : memref<8xf32>
  affine.store %b, %A[symbol(%n)] : memref<8xf32>
  %v = affine.load %A[0] : memref<8xf32>
  return %v : f32
}

// CARRIED-LABEL: @accumulates
// CARRIED-NEXT: %[[SUM:.*]] = affine.for {{.*}} iter_args(%{{.*}} = %arg1)
// CARRIED-NOT: memref.alloca
// CARRIED: return %[[SUM]]
func.func @accumulates(%A: memref<8xf32>, %start: f32) -> f32 {
  %cell = memref.alloca() : memref<f32>
  affine.store %start, %cell[] : memref<f32>
  affine.for %i = 0 to 8 {
    %old = affine.load %cell[] : memref<f32>
    %v = affine.load %A[%i] : memref<8xf32>
    %new = arith.addf %old, %v : f32
    affine.store %new, %cell[] : memref<f32>
  }
  %sum = affine.load %cell[] : memref<f32>
  return %sum : f32
}

// Another thread may write shared memory while this one waits in the call.
// CHECK-LABEL: @shared
// CHECK: call @opaque
// CHECK-NEXT: affine.load
func.func @shared(%a: f32) -> f32 {
  %cell = memref.alloc() : memref<f32, 3>
  affine.store %a, %cell[] : memref<f32, 3>
  call @opaque() : () -> ()
  %v = affine.load %cell[] : memref<f32, 3>
  return %v : f32
}
