// RUN: ptx-opt %s --split-input-file --verify-diagnostics --linearize | FileCheck %s

// Each load lands in the innermost loop that it depends on, whatever the order of the text.
// CHECK-LABEL: @hoists
// CHECK:      %[[A:.*]] = memref.load %arg0[%c0]
// CHECK:      scf.for %[[I:.*]] = %{{.*}} to %c4
// CHECK-NEXT:   %[[B:.*]] = memref.load %arg0[%[[I]]]
// CHECK-NEXT:   %[[SUM:.*]] = arith.addf %[[A]], %[[B]]
// CHECK:        scf.for %[[J:.*]] = %{{.*}} to %c8
// CHECK-NEXT:     memref.store %[[SUM]], %arg1[%[[J]]]
// CHECK-NEXT:   }
// CHECK-NEXT: }
// CHECK:      scf.for %{{.*}} to %c2
func.func @hoists(%p: memref<8xf32>, %q: memref<8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  loop.graph {
    %end_i = loop.end %i : index after(%end_j : none)
    %end_j = loop.end %j : index after(%s : none)
    %s = loop.do { memref.store %sum, %q[%j] : memref<8xf32> }
    %sum = arith.addf %a, %b : f32
    %j = loop.range %c8 : index
    %b = memref.load %p[%i] : memref<8xf32>
    %i = loop.range %c4 : index
    %a = memref.load %p[%c0] : memref<8xf32>
    %k = loop.range %c2 : index
    %t = loop.do { memref.store %x, %p[%k] : memref<8xf32> }
    %end_k = loop.end %k : index after(%t : none)
    loop.sink after(%end_i, %end_k : none, none)
  }
  return
}

// -----

// The inner loop does not use the outer index, so it runs once, before.
// CHECK-LABEL: @independent
// CHECK:      %[[INNER:.*]] = scf.for
// CHECK:      }
// CHECK:      %[[OUTER:.*]] = scf.for %{{.*}} iter_args(%[[ACC:.*]] = %arg0)
// CHECK-NEXT:   arith.muli %[[ACC]], %[[INNER]]
// CHECK:      return %[[OUTER]]
func.func @independent(%start: i32) -> i32 {
  %n = arith.constant 3 : i32
  %result = loop.graph -> i32 {
    %i, %product = loop.range %n : i32 carry(%start : i32)
    %j, %sum = loop.range %n : i32 carry(%start : i32)
    %next_sum = arith.addi %sum, %j : i32
    %end_j, %total = loop.end %j : i32 carry(%next_sum : i32)
    %next_product = arith.muli %product, %total : i32
    %end_i, %power = loop.end %i : i32 carry(%next_product : i32)
    loop.sink %power : i32
  }
  return %result : i32
}

// -----

// CHECK-LABEL: @may_be_empty
// CHECK:      arith.muli
// CHECK:      scf.for
// CHECK-NEXT:   arith.divsi
func.func @may_be_empty(%n: i32, %x: i32) -> i32 {
  %result = loop.graph -> i32 {
    %square = arith.muli %x, %x : i32
    %share = arith.divsi %square, %n : i32
    %i, %sum = loop.range %n : i32 carry(%x : i32)
    %next = arith.addi %sum, %share : i32
    %end, %total = loop.end %i : i32 carry(%next : i32)
    loop.sink %total : i32
  }
  return %result : i32
}

// -----

func.func @cycle() -> i32 {
  %result = loop.graph -> i32 {
    // expected-error @+1 {{depends on itself}}
    %a = arith.addi %b, %b : i32
    %b = arith.muli %a, %a : i32
    loop.sink %a : i32
  }
  return %result : i32
}

// -----

func.func @overlap(%n: index, %p: memref<?x?xf32>, %x: f32) {
  loop.graph {
    %i = loop.range %n : index
    %j = loop.range %n : index
    %s = loop.do { memref.store %x, %p[%i, %j] : memref<?x?xf32> }
    // expected-note @+1 {{the loop is closed here}}
    %end_i = loop.end %i : index after(%s : none)
    // expected-error @+1 {{the ranges overlap}}
    %end_j = loop.end %j : index after(%s : none)
    loop.sink after(%end_i, %end_j : none, none)
  }
  return
}

// -----

func.func @unclosed(%n: index) -> index {
  %result = loop.graph -> index {
    // expected-error @+1 {{is never closed}}
    %i = loop.range %n : index
    loop.sink %i : index
  }
  return %result : index
}

// -----

func.func @forgotten_store(%p: memref<f32>, %x: f32) {
  loop.graph {
    // expected-error @+1 {{the graph's sink does not depend on it}}
    %s = loop.do { memref.store %x, %p[] : memref<f32> }
    loop.sink
  }
  return
}

// -----

func.func @bare_store(%p: memref<f32>, %x: f32) {
  loop.graph {
    // expected-error @+1 {{put it in a 'loop.do'}}
    memref.store %x, %p[] : memref<f32>
    loop.sink
  }
  return
}

// -----

// A loop of one trip still holds only what depends on it; one of no trips keeps its load, and what follows from that.
// CHECK-LABEL: @one_and_no_trips
// CHECK:      memref.load %arg0
// CHECK:      scf.for %{{.*}} to %c1 step
// CHECK-NEXT:   arith.addf
// CHECK:      scf.for %{{.*}} to %c0 step
// CHECK-NEXT:   memref.load %arg1
// CHECK-NEXT:   math.exp
func.func @one_and_no_trips(%p: memref<f32>, %q: memref<f32>, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %result = loop.graph -> f32 {
    %a = memref.load %p[] : memref<f32>
    %i, %sum = loop.range %c1 : index carry(%x : f32)
    %next = arith.addf %sum, %a : f32
    %end_i, %once = loop.end %i : index carry(%next : f32)
    %b = memref.load %q[] : memref<f32>
    %power = math.exp %b : f32
    %j, %old = loop.range %c0 : index carry(%once : f32)
    %end_j, %never = loop.end %j : index carry(%power : f32)
    loop.sink %never : f32
  }
  return %result : f32
}

// -----

// A buffer lives across the trips, and arithmetic on a load that is needed anyway stays outside.
// CHECK-LABEL: @stays_outside
// CHECK:      memref.alloca
// CHECK-NEXT: memref.load
// CHECK-NEXT: math.exp
// CHECK:      scf.for
func.func @stays_outside(%n: index, %p: memref<f32>) -> f32 {
  %result = loop.graph -> f32 {
    %scratch = memref.alloca() : memref<8xf32>
    %a = memref.load %p[] : memref<f32>
    %power = math.exp %a : f32
    %i = loop.range %n : index
    %s = loop.do { memref.store %power, %scratch[%i] : memref<8xf32> }
    %end = loop.end %i : index after(%s : none)
    loop.sink %a : f32 after(%end : none)
  }
  return %result : f32
}

// -----

func.func @overwritten(%n: index, %p: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  loop.graph {
    // expected-error @+1 {{reads what a loop writes, and that loop may be empty}}
    %a = memref.load %p[%c0] : memref<?xf32>
    %double = arith.addf %a, %a : f32
    %i = loop.range %n : index
    // expected-note @+1 {{the loop writes here}}
    %s = loop.do { memref.store %double, %p[%i] : memref<?xf32> }
    %end = loop.end %i : index after(%s : none)
    loop.sink after(%end : none)
  }
  return
}

// -----

// CHECK-LABEL: @read_once
// CHECK: memref.load
// CHECK: scf.for
func.func @read_once(%n: index, %p: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  loop.graph {
    %a = memref.load %p[%c0] : memref<?xf32>
    %i = loop.range %n : index after(%a : f32)
    %s = loop.do { memref.store %a, %p[%i] : memref<?xf32> }
    %end = loop.end %i : index after(%s : none)
    loop.sink after(%end : none)
  }
  return
}

// -----

func.func @closed_twice(%n: index) {
  loop.graph {
    %i = loop.range %n : index
    // expected-error @+1 {{another 'loop.end' closes too}}
    %end = loop.end_all %i, %i : index, index
    loop.sink after(%end : none)
  }
  return
}

// -----

func.func @inside_out(%n: index) {
  loop.graph {
    %i = loop.range %n : index
    %j = loop.range %i : index
    // expected-error @+2 {{the ranges overlap}}
    // expected-note @+1 {{closed here}}
    %end = loop.end_all %j, %i : index, index
    loop.sink after(%end : none)
  }
  return
}

// -----

// Both loops may be empty, so each divides for itself. The load is not repeated after its buffer was written.
// CHECK-LABEL: @shared_by_two
// CHECK:      memref.load
// CHECK-NOT:  arith.divsi
// CHECK:      scf.for
// CHECK-NEXT:   arith.divsi
// CHECK:      memref.store
// CHECK:      scf.for
// CHECK-NEXT:   arith.divsi
func.func @shared_by_two(%n: i32, %p: memref<i32>) -> i32 {
  %result = loop.graph -> i32 {
    %x = memref.load %p[] : memref<i32>
    %share = arith.divsi %x, %n : i32
    %i, %sum = loop.range %n : i32 carry(%n : i32)
    %next_sum = arith.addi %sum, %share : i32
    %end_i, %total = loop.end %i : i32 carry(%next_sum : i32)
    %s = loop.do { memref.store %total, %p[] : memref<i32> }
    %j, %product = loop.range %n : i32 carry(%total : i32) after(%s : none)
    %next_product = arith.muli %product, %share : i32
    %end_j, %power = loop.end %j : i32 carry(%next_product : i32)
    loop.sink %power : i32
  }
  return %result : i32
}
