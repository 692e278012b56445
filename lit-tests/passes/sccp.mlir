// RUN: ptx-opt %s --sccp | FileCheck %s

// %x stays 1 only because the block that would change it never runs.
// CHECK-LABEL: @optimistic
// CHECK: return %c1_i32
func.func @optimistic(%again: i1) -> i32 {
  %one = arith.constant 1 : i32
  cf.br ^head(%one : i32)
^head(%x: i32):
  %is_one = arith.cmpi eq, %x, %one : i32
  cf.cond_br %is_one, ^latch(%x : i32), ^change
^change:
  %two = arith.addi %x, %one : i32
  cf.br ^latch(%two : i32)
^latch(%y: i32):
  cf.cond_br %again, ^head(%y : i32), ^exit
^exit:
  return %y : i32
}

// CHECK-LABEL: @carried
// CHECK: return %c1, %0#1
func.func @carried(%n: index) -> (index, index) {
  %one = arith.constant 1 : index
  %0:2 = scf.for %i = %one to %n step %one iter_args(%same = %one, %count = %one) -> (index, index) {
    %square = arith.muli %same, %same : index
    %more = arith.addi %count, %same : index
    scf.yield %square, %more : index, index
  }
  return %0#0, %0#1 : index, index
}

// CHECK-LABEL: @regions
// CHECK: return %c5_i32, %0
func.func @regions(%c: i1, %a: i32) -> (i32, i32) {
  %true = arith.constant true
  %five = arith.constant 5 : i32
  %0 = scf.if %true -> i32 {
    scf.yield %five : i32
  } else {
    scf.yield %a : i32
  }
  %1 = scf.if %c -> i32 {
    scf.yield %five : i32
  } else {
    scf.yield %a : i32
  }
  return %0, %1 : i32, i32
}
