// RUN: demo-opt %s --verify-roundtrip --canonicalize | FileCheck %s

!number = !array.of<[]>
!wide = !array.of<[2, 3]>
!tall = !array.of<[3, 2]>

// CHECK-LABEL: @folds
// CHECK-NEXT: %[[SIX:.*]] = array.fill 6.000000e+00 : !array.of<[2, 3]>
// CHECK-NEXT: return %[[SIX]], %arg0
func.func @folds(%x: !wide) -> (!wide, !wide) {
  %one = array.fill 1.0 : !number
  %five = array.fill 5.0 : !wide
  %six = array.zip add %one, %five : (!number, !wide) -> !wide
  %same = array.zip mul %x, %one : (!wide, !number) -> !wide
  return %six, %same : !wide, !wide
}

// CHECK-LABEL: @transposes_cancel
// CHECK-NEXT: %[[DIFFERENCE:.*]] = array.zip sub %arg0, %arg1
// CHECK-NEXT: return %[[DIFFERENCE]]
func.func @transposes_cancel(%a: !wide, %b: !wide) -> !wide {
  %0 = array.transpose %a : !wide
  %1 = array.transpose %b : !wide
  %2 = array.zip sub %0, %1 : (!tall, !tall) -> !tall
  %3 = array.transpose %2 : !tall
  return %3 : !wide
}
