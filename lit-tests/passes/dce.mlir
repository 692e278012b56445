// RUN: ptx-opt %s --allow-unregistered-dialect --dce | FileCheck %s

// CHECK-LABEL: @effects
// CHECK-NEXT: memref.store
// CHECK-NEXT: test.unknown
// CHECK-NEXT: return
func.func @effects(%m: memref<i32>, %a: i32, %c: i1) {
  %buffer = memref.alloc() : memref<i32>
  scf.if %c {
    %0 = memref.load %buffer[] : memref<i32>
  }
  memref.store %a, %m[] : memref<i32>
  %1 = "test.unknown"() : () -> i32
  return
}

// The sum feeds only itself.
// CHECK-LABEL: @block_arguments
// CHECK-NEXT: cf.br ^bb1(%arg0 : i32)
// CHECK-NEXT: ^bb1(%0: i32):
// CHECK-NEXT: %1 = arith.muli %0, %0
// CHECK-NEXT: cf.cond_br %arg1, ^bb1(%1 : i32), ^bb2(%0 : i32)
// CHECK-NEXT: ^bb2(%2: i32):
// CHECK-NEXT: return %2
// CHECK-NEXT: }
func.func @block_arguments(%a: i32, %c: i1) -> i32 {
  cf.br ^loop(%a, %a : i32, i32)
^loop(%sum: i32, %x: i32):
  %more = arith.addi %sum, %x : i32
  %square = arith.muli %x, %x : i32
  cf.cond_br %c, ^loop(%more, %square : i32, i32), ^exit(%x, %more : i32, i32)
^exit(%result: i32, %unused: i32):
  return %result : i32
^unreachable:
  "test.unknown"(%more) : (i32) -> ()
  cf.br ^unreachable
}

// %y is needed only because it is yielded into %x.
// CHECK-LABEL: @carried_values
// CHECK-NEXT: %0:2 = scf.for {{.*}} iter_args(%arg4 = %arg1, %arg5 = %arg2)
// CHECK-NEXT: scf.yield %arg5, %arg4 : i32, i32
// CHECK: return %0#0
func.func @carried_values(%n: index, %a: i32, %b: i32) -> i32 {
  %0:3 = scf.for %i = %n to %n step %n iter_args(%sum = %a, %x = %a, %y = %b) -> (i32, i32, i32) {
    %more = arith.addi %sum, %x : i32
    scf.yield %more, %y, %x : i32, i32, i32
  }
  return %0#1 : i32
}

// CHECK-LABEL: @while_lists
// CHECK-NEXT: scf.while (%arg2 = %arg0) : (i1) -> () {
// CHECK-NEXT: scf.condition(%arg2){{$}}
// CHECK: scf.yield %0 : i1
func.func @while_lists(%c: i1, %a: i32) {
  %0 = scf.while (%x = %a, %go = %c) : (i32, i1) -> i32 {
    scf.condition(%go) %x : i32
  } do {
  ^bb0(%x: i32):
    %go = "test.unknown"() : () -> i1
    scf.yield %x, %go : i32, i1
  }
  return
}

// CHECK-LABEL: @branch_results
// CHECK-NEXT: %0 = scf.if %arg0 -> (i32)
// CHECK-NEXT: scf.yield %arg1 : i32
// CHECK-NEXT: else
// CHECK-NEXT: scf.yield %arg2 : i32
func.func @branch_results(%c: i1, %a: i32, %b: i32) -> i32 {
  %0:2 = scf.if %c -> (i32, i32) {
    %1 = arith.muli %a, %a : i32
    scf.yield %1, %a : i32, i32
  } else {
    scf.yield %a, %b : i32, i32
  }
  return %0#1 : i32
}

// CHECK-LABEL: module @dead_cycle
// CHECK-NEXT: }
module @dead_cycle {
  %0 = arith.addi %1, %1 : i32
  %1 = arith.addi %0, %1 : i32
}

// A buffer that is only freed goes, with its views. One that may be the freed one stays.
// CHECK-LABEL: @only_freed
// CHECK-NEXT: memref.alloc() : memref<2xi32>
// CHECK-NEXT: arith.select
// CHECK-NEXT: memref.dealloc
// CHECK-NEXT: memref.alloc() : memref<3xi32>
// CHECK-NEXT: test.use
// CHECK-NEXT: memref.dealloc
// CHECK-NEXT: return
func.func @only_freed(%c: i1, %given: memref<2xi32>) {
  %unused = memref.alloc() : memref<1xi32>
  %view = memref.cast %unused : memref<1xi32> to memref<?xi32>
  memref.dealloc %view : memref<?xi32>
  %maybe = memref.alloc() : memref<2xi32>
  %either = arith.select %c, %maybe, %given : memref<2xi32>
  memref.dealloc %either : memref<2xi32>
  %used = memref.alloc() : memref<3xi32>
  "test.use"(%used) : (memref<3xi32>) -> ()
  memref.dealloc %used : memref<3xi32>
  return
}
