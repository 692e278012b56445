// RUN: ptx-opt %s --split-input-file --loop-order | FileCheck %s
// RUN: ptx-opt %s --split-input-file --loop-link-ranges --loop-link-ranges --loop-order | FileCheck %s --check-prefix=LINKED
// RUN: ptx-opt %s --split-input-file --loop-split-ends | FileCheck %s --check-prefix=SPLIT

// CHECK-LABEL: @example
// CHECK:      loop.graph
// CHECK-NEXT: memref.load {{.*}}{a}
// CHECK-NEXT: loop.range {{.*}}{i}
// CHECK-NEXT: memref.load {{.*}}{b}
// CHECK-NEXT: loop.range {{.*}}{j}
// CHECK-NEXT: loop.do
// CHECK:      loop.end
// CHECK-NEXT: loop.end
// CHECK-NEXT: loop.range {{.*}}{k}
// CHECK-NEXT: loop.do
// CHECK:      loop.end
// CHECK-NEXT: loop.sink

// LINKED:      %[[I:.*]] = loop.range %c4 : index {i}
// LINKED:      %[[J:.*]] = loop.range %c8 : index after(%[[I]] : index) {j}
// LINKED:      loop.end %[[J]]
// LINKED-NEXT: %[[END_I:.*]] = loop.end %[[I]]
// LINKED-NEXT: loop.range %c2 : index after(%[[END_I]] : none) {k}

// SPLIT:      %[[END_J:.*]] = loop.end %[[J:[0-9]+]] : index after
// SPLIT-NEXT: loop.end %[[I:[0-9]+]] : index after(%[[END_J]] : none)
// SPLIT:      %[[J]] = loop.range {{.*}}{j}
// SPLIT:      %[[I]] = loop.range {{.*}}{i}
func.func @example(%p: memref<8xindex>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  loop.graph {
    %nest = loop.end_all %i, %j : index, index after(%s : none)
    %s = loop.do {
      %sum = arith.addi %a, %b : index
      memref.store %sum, %p[%j] : memref<8xindex>
    }
    %unreached = arith.addi %a, %a : index
    %k = loop.range %c2 : index {k}
    %t = loop.do { memref.store %k, %p[%k] : memref<8xindex> }
    %end_k = loop.end %k : index after(%t : none)
    %j = loop.range %c8 : index {j}
    %b = memref.load %p[%i] {b} : memref<8xindex>
    %i = loop.range %c4 : index {i}
    %a = memref.load %p[%c0] {a} : memref<8xindex>
    loop.sink after(%nest, %end_k : none, none)
  }
  return
}

// -----

// Siblings that depend on fewer others come first, and then the text decides.
// CHECK-LABEL: @siblings
// CHECK: {first}
// CHECK: {free}
// CHECK: {second}
func.func @siblings(%n: index) {
  loop.graph {
    %j = loop.range %n : index after(%end_i : none) {second}
    %end_j = loop.end %j : index
    %i = loop.range %n : index {first}
    %end_i = loop.end %i : index
    %k = loop.range %n : index {free}
    %end_k = loop.end %k : index
    loop.sink after(%end_j, %end_k : none, none)
  }
  return
}

// -----

// CHECK-LABEL: @priorities
// CHECK:      loop.graph
// CHECK-NEXT: memref.alloc() : memref<f32>
// CHECK-NEXT: memref.alloc() : memref<f32, 3>
// CHECK-NEXT: loop.range
// CHECK-NEXT: loop.end
// CHECK-NEXT: memref.load
// CHECK-NEXT: arith.negf
// CHECK-NEXT: loop.do
func.func @priorities(%n: index, %x: f32, %p: memref<f32>, %q: memref<f32>) {
  loop.graph {
    %store = loop.do { memref.store %x, %q[] : memref<f32> }
    %plain = arith.negf %x : f32
    %load = memref.load %p[] : memref<f32>
    %i = loop.range %n : index
    %end = loop.end %i : index
    %shared = memref.alloc() : memref<f32, 3>
    %buffer = memref.alloc() : memref<f32>
    loop.sink after(%store, %plain, %load, %end, %shared, %buffer : none, f32, f32, none, memref<f32, 3>, memref<f32>)
  }
  return
}
