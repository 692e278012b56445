// RUN: ptx-opt %s --affine-parallelize=parallel-reductions | FileCheck %s
// RUN: ptx-opt %s --affine-parallelize=max-nested=1 --remarks -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY
// RUN: ptx-opt %s --affine-parallelize=parallel-reductions --lower-affine | FileCheck %s --check-prefix=LOWERED

// CHECK-LABEL: @row_sums
// CHECK: affine.parallel (%[[I:.*]]) = (0) to (8)
// CHECK: affine.if
// CHECK-NEXT: %[[OLD:.*]] = affine.load %arg1[%[[I]]]
// CHECK: %[[SUM:.*]] = affine.parallel (%{{.*}}) = (0) to (symbol(%arg2)) reduce ("addf")
// CHECK: %[[NEW:.*]] = arith.addf %[[OLD]], %[[SUM]]
// CHECK-NEXT: affine.store %[[NEW]], %arg1[%[[I]]]
// WHY: remark: not parallelized: it is inside as many parallel loops as max-nested allows
func.func @row_sums(%A: memref<8x?xf32>, %sums: memref<8xf32>, %n: index) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to %n {
      %old = affine.load %sums[%i] : memref<8xf32>
      %v = affine.load %A[%i, %j] : memref<8x?xf32>
      %new = arith.subf %old, %v : f32
      affine.store %new, %sums[%i] : memref<8xf32>
    }
  }
  return
}

// CHECK-LABEL: @carried
// CHECK: reduce ("mins", "addi")
// CHECK-NOT: nsw
// CHECK: arith.minsi %arg1
// WHY: remark: not parallelized: arith.select at {{.*}} is a reduction, and parallel-reductions is off
func.func @carried(%A: memref<8xi32>, %start: i32) -> (i32, i32) {
  %r:2 = affine.for %i = 0 to 8 iter_args(%least = %start, %sum = %start) -> (i32, i32) {
    %v = affine.load %A[%i] : memref<8xi32>
    %less = arith.cmpi slt, %v, %least : i32
    %next = arith.select %less, %v, %least : i32
    %more = arith.addi %sum, %v overflow<nsw> : i32
    affine.yield %next, %more : i32, i32
  }
  return %r#0, %r#1 : i32, i32
}

// CHECK-LABEL: @scan
// CHECK-NOT: affine.parallel
// WHY: remark: not parallelized: iter_args value #0 is not a reduction
func.func @scan(%A: memref<8xi32>, %start: i32) {
  %r = affine.for %i = 0 to 8 iter_args(%sum = %start) -> i32 {
    %v = affine.load %A[%i] : memref<8xi32>
    %next = arith.addi %sum, %v : i32
    affine.store %next, %A[%i] : memref<8xi32>
    affine.yield %next : i32
  }
  return
}

// CHECK-LABEL: @histogram
// CHECK-NOT: affine.parallel
func.func @histogram(%bins: memref<4xi32>, %one: i32) {
  affine.for %i = 0 to 8 {
    %old = affine.load %bins[%i mod 4] : memref<4xi32>
    %new = arith.addi %old, %one : i32
    affine.store %new, %bins[%i mod 4] : memref<4xi32>
  }
  return
}

// A cell that is added to itself doubles, which is no sum.
// CHECK-LABEL: @doubling
// CHECK-NEXT: affine.for
func.func @doubling(%cell: memref<i32>) {
  affine.for %i = 0 to 6 {
    %first = affine.load %cell[] : memref<i32>
    %second = affine.load %cell[] : memref<i32>
    %twice = arith.addi %first, %second : i32
    affine.store %twice, %cell[] : memref<i32>
  }
  return
}

// CHECK-LABEL: @wide_product
// CHECK: arith.constant 1.0{{.*}} : f128
// CHECK: reduce ("mulf")
// LOWERED-LABEL: @wide_product
// LOWERED: scf.reduce
func.func @wide_product(%A: memref<8xf128>, %start: f128) -> f128 {
  %r = affine.for %i = 0 to 8 iter_args(%product = %start) -> f128 {
    %v = affine.load %A[%i] : memref<8xf128>
    %next = arith.mulf %product, %v : f128
    affine.yield %next : f128
  }
  return %r : f128
}
