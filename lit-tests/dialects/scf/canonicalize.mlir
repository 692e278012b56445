// RUN: ptx-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @few_trips
// CHECK: %[[ONCE:.*]] = arith.muli %arg0, %c3_i8
// CHECK-NEXT: return %[[ONCE]], %arg0
func.func @few_trips(%a: i8) -> (i8, i8) {
  %three = arith.constant 3 : i8
  %large = arith.constant -100 : i8
  %0 = scf.for unsigned %i = %three to %large step %large iter_args(%x = %a) -> i8 : i8 {
    %next = arith.muli %x, %i : i8
    scf.yield %next : i8
  }
  %1 = scf.for %i = %three to %large step %three iter_args(%x = %a) -> i8 : i8 {
    scf.yield %i : i8
  }
  return %0, %1 : i8, i8
}

// CHECK-LABEL: @unchanged
// CHECK-NEXT: return %arg1
func.func @unchanged(%n: index, %a: f32) -> f32 {
  %0 = scf.for %i = %n to %n step %n iter_args(%x = %a) -> f32 { scf.yield %x : f32 }
  %one = arith.constant 1 : index
  %1 = scf.for %i = %one to %n step %one iter_args(%x = %0) -> f32 { scf.yield %x : f32 }
  return %1 : f32
}

// CHECK-LABEL: @choices
// CHECK-NEXT: %[[CHOSEN:.*]] = arith.select %arg0, %arg1, %arg2
// CHECK-NEXT: memref.store %[[CHOSEN]]
// CHECK-NEXT: return
func.func @choices(%c: i1, %a: f32, %b: f32, %m: memref<f32>) {
  %true = arith.constant true
  %false = arith.constant false
  %0 = scf.if %c -> f32 { scf.yield %a : f32 } else { scf.yield %b : f32 }
  scf.if %true { memref.store %0, %m[] : memref<f32> }
  scf.if %false { memref.store %a, %m[] : memref<f32> }
  return
}
