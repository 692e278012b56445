// A reduction makes the trips of its tightest bound, not those of its constant one.
// RUN: ptx-opt %s --emit=ptx --check-each --remarks 2>&1 | FileCheck %s

// CHECK: is scheduled as a reduction of tensors
// CHECK: .entry
func.func @main(%x: memref<40xi32>, %sum: memref<i32>, %short: memref<?xi32>) {
  %zero = arith.constant 0 : index
  %n = memref.dim %short, %zero : memref<?xi32>
  affine.for %j = 0 to min affine_map<()[n] -> (n, 40)>()[%n] {
    %old = affine.load %sum[] : memref<i32>
    %term = affine.load %x[%j] : memref<40xi32>
    %new = arith.addi %old, %term : i32
    affine.store %new, %sum[] : memref<i32>
  }
  return
}
