// RUN: ptx-opt %s --affine-loop-fusion --affine-scalrep | FileCheck %s
// RUN: ptx-opt %s --affine-loop-fusion --remarks -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY
// RUN: ptx-opt %s --affine-loop-fusion='mode=producer maximal' | FileCheck %s --check-prefix=MAXIMAL

// CHECK-LABEL: @producer
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.load %arg0
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: affine.store %{{.*}}, %arg1
// CHECK-NOT: memref.
func.func @producer(%A: memref<8x8xf32>, %B: memref<8x8xf32>) {
  %T = memref.alloc() : memref<8x8xf32>
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {
      %v = affine.load %A[%i, %j] : memref<8x8xf32>
      %square = arith.mulf %v, %v : f32
      affine.store %square, %T[%i, %j] : memref<8x8xf32>
    }
  }
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {
      %v = affine.load %T[%i, %j] : memref<8x8xf32>
      affine.store %v, %B[%i, %j] : memref<8x8xf32>
    }
  }
  memref.dealloc %T : memref<8x8xf32>
  return
}

// CHECK-LABEL: @write_between
// CHECK: affine.for
// CHECK: memref.copy
// CHECK: affine.for
// WHY: remark: not fused with affine.for at {{.*}}: flow dependence from memref.copy at {{.*}} to affine.load
func.func @write_between(%T: memref<24xf32>, %patch: memref<8xf32>, %B: memref<24xf32>, %v: f32) {
  %odd = memref.subview %T[5] [8] [2] : memref<24xf32> to memref<8xf32, strided<[2], offset: 5>>
  affine.for %i = 0 to 24 {
    affine.store %v, %T[%i] : memref<24xf32>
  }
  memref.copy %patch, %odd : memref<8xf32> to memref<8xf32, strided<[2], offset: 5>>
  affine.for %i = 0 to 24 {
    %t = affine.load %T[%i] : memref<24xf32>
    affine.store %t, %B[%i] : memref<24xf32>
  }
  return
}

// WHY: remark: not fused with affine.for at {{.*}}: flow dependence from affine.store
// MAXIMAL-LABEL: @stencil
// MAXIMAL-NEXT: affine.for %{{.*}} = 0 to 32
// MAXIMAL-NEXT: affine.store
// MAXIMAL-NEXT: affine.if
// MAXIMAL-NOT: affine.for
func.func @stencil(%T: memref<32xf32>, %B: memref<32xf32>, %v: f32) {
  affine.for %i = 0 to 32 {
    affine.store %v, %T[%i] : memref<32xf32>
  }
  affine.for %i = 1 to 31 {
    %left = affine.load %T[%i - 1] : memref<32xf32>
    %right = affine.load %T[%i + 1] : memref<32xf32>
    %sum = arith.addf %left, %right : f32
    affine.store %sum, %B[%i] : memref<32xf32>
  }
  return
}

// CHECK-LABEL: @siblings
// CHECK-NEXT: %[[BOTH:.*]]:2 = affine.for
// CHECK-NEXT: affine.load
// CHECK-NEXT: arith.addf
// CHECK-NEXT: arith.maximumf
// CHECK: arith.negf %[[BOTH]]#0
// MAXIMAL-LABEL: @siblings
// MAXIMAL-COUNT-2: affine.for
func.func @siblings(%A: memref<?xf32>, %n: index, %start: f32) -> (f32, f32) {
  %sum = affine.for %i = 0 to %n iter_args(%s = %start) -> f32 {
    %v = affine.load %A[%i] : memref<?xf32>
    %next = arith.addf %s, %v : f32
    affine.yield %next : f32
  }
  %minus = arith.negf %sum : f32
  %most = affine.for %i = 0 to %n iter_args(%m = %start) -> f32 {
    %v = affine.load %A[%i] : memref<?xf32>
    %next = arith.maximumf %m, %v : f32
    affine.yield %next : f32
  }
  return %minus, %most : f32, f32
}

// The last loop needs the second copy, which needs the first, which needs the first loop.
// CHECK-LABEL: @chain_between
// CHECK: affine.for
// CHECK: memref.copy
// CHECK: memref.copy
// CHECK: affine.for
// WHY: remark: not fused with affine.for at {{.*}}: flow dependence from memref.copy at {{.*}} to affine.load
func.func @chain_between(%A: memref<8xf32>, %B: memref<8xf32>, %C: memref<8xf32>, %v: f32) {
  affine.for %i = 0 to 8 {
    affine.store %v, %A[%i] : memref<8xf32>
  }
  memref.copy %A, %B : memref<8xf32> to memref<8xf32>
  memref.copy %B, %C : memref<8xf32> to memref<8xf32>
  affine.for %i = 0 to 8 {
    %a = affine.load %A[%i] : memref<8xf32>
    %c = affine.load %C[%i] : memref<8xf32>
    %sum = arith.addf %a, %c : f32
    affine.store %sum, %C[%i] : memref<8xf32>
  }
  return
}
