// RUN: ptx-opt %s | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt | FileCheck %s

// CHECK-LABEL: @loops
func.func @loops(%a: i32, %n: index, %c: i1) {
  // CHECK: scf.for unsigned %arg3 = %arg0 to %arg0 step %arg0 iter_args(%arg4 = %arg1) -> (index) : i32 {
  %0 = scf.for unsigned %i = %a to %a step %a iter_args(%x = %n) -> index : i32 {
    // CHECK-NEXT: scf.if %arg2 {
    // CHECK-NEXT: }
    scf.if %c { scf.yield }
    scf.yield %x : index
  }
  // CHECK: scf.while (%arg3 = %arg0) : (i32) -> index {
  // CHECK-NEXT: scf.condition(%arg2) %arg1 : index
  // CHECK-NEXT: } do {
  // CHECK-NEXT: ^bb0(%arg3: index):
  %1 = scf.while (%x = %a) : (i32) -> index { scf.condition(%c) %n : index } do { ^bb0(%y: index): scf.yield %a : i32 }
  // CHECK: scf.parallel (%arg3) = (%arg1) to (%arg1) step (%arg1) {
  // CHECK-NEXT: scf.reduce
  scf.parallel (%i) = (%n) to (%n) step (%n) {}
  // CHECK: scf.forall (%arg3, %arg4) in (4, %arg1) {
  // CHECK-NEXT: }
  scf.forall (%i, %j) = (0, 0) to (4, %n) step (1, 1) {}
  // CHECK: scf.index_switch %arg1
  // CHECK-NEXT: case 2 {
  // CHECK: default {
  scf.index_switch %n case 2 { scf.yield } default { scf.yield }
  return
}
