// RUN: ptx-opt %s --split-input-file --verify-diagnostics --inline='default-pipeline= max-growth=20' | FileCheck %s
// RUN: ptx-opt %s --split-input-file --inline --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s --check-prefix=PLACE

// CHECK-NOT: private
// CHECK-LABEL: @chain
// CHECK-NEXT: %0 = arith.muli %arg0, %arg0
// CHECK-NEXT: %1 = arith.muli %0, %0
// CHECK-NEXT: return %1
// PLACE: loc(callsite("square" at callsite("first" at "outer")))
func.func private @square(%x: i32) -> i32 {
  %0 = arith.muli %x, %x : i32 loc("square")
  return %0 : i32
}
func.func private @fourth(%x: i32) -> i32 {
  %0 = call @square(%x) : (i32) -> i32 loc("first")
  %1 = call @square(%0) : (i32) -> i32
  return %1 : i32
}
func.func @chain(%x: i32) -> i32 {
  %0 = call @fourth(%x) : (i32) -> i32 loc("outer")
  return %0 : i32
}

// -----

// Several blocks fit in a function, but not in a region that holds one.
// CHECK-LABEL: func.func private @choose
// CHECK-LABEL: @blocks
// CHECK-NEXT: cf.cond_br %arg0, ^bb1, ^bb2
// CHECK: cf.br ^bb3(%arg1 : i32)
// CHECK: cf.br ^bb3(%arg2 : i32)
// CHECK: scf.if
// CHECK-NEXT: call @choose(%arg0, %0, %0)
func.func private @choose(%c: i1, %a: i32, %b: i32) -> i32 {
  cf.cond_br %c, ^first, ^second
^first:
  return %a : i32
^second:
  return %b : i32
}
func.func @blocks(%c: i1, %a: i32, %b: i32) -> i32 {
  %0 = call @choose(%c, %a, %b) : (i1, i32, i32) -> i32
  scf.if %c {
    %1 = func.call @choose(%c, %0, %0) : (i1, i32, i32) -> i32
  }
  return %0 : i32
}

// -----

// CHECK-LABEL: func.func private @by_address
// CHECK-LABEL: @left_alone
// CHECK-NEXT: call @ping
// CHECK-NEXT: call @external
// CHECK-NEXT: call @marked
// CHECK-NEXT: call @plain
// CHECK-NEXT: constant @by_address
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}
func.func private @external()
func.func private @marked() attributes {no_inline} { return }
func.func private @plain() { return }
func.func private @by_address() { return }
func.func @left_alone() -> (() -> ()) {
  call @ping() : () -> ()
  call @external() : () -> ()
  call @marked() : () -> ()
  call @plain() {no_inline} : () -> ()
  call @by_address() : () -> ()
  %0 = constant @by_address : () -> ()
  return %0 : () -> ()
}

// -----

// Inside the loop, %n would no longer be a symbol.
// CHECK-LABEL: @affine_symbols
// CHECK-NEXT: affine.store
// CHECK: scf.for
// CHECK-NEXT: call @clear
func.func private @clear(%m: memref<?xindex>, %n: index) {
  affine.store %n, %m[symbol(%n)] : memref<?xindex>
  return
}
func.func @affine_symbols(%m: memref<?xindex>, %n: index) {
  call @clear(%m, %n) : (memref<?xindex>, index) -> ()
  scf.for %i = %n to %n step %n {
    func.call @clear(%m, %i) : (memref<?xindex>, index) -> ()
  }
  return
}

// -----

func.func private @f0() { return }
func.func private @f1() { call @f0() : () -> ()  call @f0() : () -> ()  return }
func.func private @f2() { call @f1() : () -> ()  call @f1() : () -> ()  return }
func.func private @f3() { call @f2() : () -> ()  call @f2() : () -> ()  return }
// expected-error @below {{would grow past the limit of 20 ops}}
func.func @f4() { call @f3() : () -> ()  call @f3() : () -> ()  return }
