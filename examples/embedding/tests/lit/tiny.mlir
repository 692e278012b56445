// RUN: tiny-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @thrice
// CHECK-NEXT: %0 = tiny.reverse %arg0 : i8
// CHECK-NEXT: return %0
func.func @thrice(%x: i8) -> i8 {
  %0 = tiny.reverse %x : i8
  %1 = tiny.reverse %0 : i8
  %2 = tiny.reverse %1 : i8
  return %2 : i8
}
