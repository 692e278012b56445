// Kernels that do the same are compiled once. A constant, the order of operands, or the place that an assertion
// reports tells them apart.
// RUN: ptx-opt %s --convert-to-map-reduce --outline-kernels | FileCheck %s

// CHECK-LABEL: func.func @main(
// CHECK-NEXT: call @main_0(
// CHECK-NEXT: call @main_0(
// CHECK-NEXT: call @main_1(
// CHECK-NEXT: call @main_2(
// CHECK-NEXT: call @main_3(
// CHECK-NEXT: call @main_4(
// CHECK-NEXT: call @main_3(
// CHECK-NEXT: return
!row = tensor<8xi32>
func.func @main(%x0: !row) -> !row {
  %one = arith.constant 1 : index
  %x1 = tensor.generate {
  ^bb0(%i: index):
    %j = arith.xori %i, %one : index
    %e = tensor.extract %x0[%j] : !row
    %c = arith.constant 1 : i32
    %d = arith.subi %e, %c : i32
    tensor.yield %d : i32
  } : !row
  %x2 = tensor.generate {
  ^bb0(%i: index):
    %j = arith.xori %i, %one : index
    %e = tensor.extract %x1[%j] : !row
    %c = arith.constant 1 : i32
    %d = arith.subi %e, %c : i32
    tensor.yield %d : i32
  } : !row
  %x3 = tensor.generate {
  ^bb0(%i: index):
    %j = arith.xori %i, %one : index
    %e = tensor.extract %x2[%j] : !row
    %c = arith.constant 2 : i32
    %d = arith.subi %e, %c : i32
    tensor.yield %d : i32
  } : !row
  %x4 = tensor.generate {
  ^bb0(%i: index):
    %j = arith.xori %i, %one : index
    %e = tensor.extract %x3[%j] : !row
    %c = arith.constant 2 : i32
    %d = arith.subi %c, %e : i32
    tensor.yield %d : i32
  } : !row
  %x5 = tensor.generate {
  ^bb0(%i: index):
    %j = arith.xori %i, %one : index
    %e = tensor.extract %x4[%j] : !row
    %c = arith.constant 2 : i32
    %d = arith.subi %c, %e : i32
    %holds = arith.trunci %d : i32 to i1
    cf.assert %holds, "odd" loc("a.py":1:1)
    tensor.yield %d : i32
  } : !row
  %x6 = tensor.generate {
  ^bb0(%i: index):
    %j = arith.xori %i, %one : index
    %e = tensor.extract %x5[%j] : !row
    %c = arith.constant 2 : i32
    %d = arith.subi %c, %e : i32
    %holds = arith.trunci %d : i32 to i1
    cf.assert %holds, "odd" loc("a.py":2:1)
    tensor.yield %d : i32
  } : !row
  %x7 = tensor.generate {
  ^bb0(%i: index):
    %j = arith.xori %i, %one : index
    %e = tensor.extract %x6[%j] : !row
    %c = arith.constant 2 : i32
    %d = arith.subi %c, %e : i32
    %holds = arith.trunci %d : i32 to i1
    cf.assert %holds, "odd" loc("a.py":1:1)
    tensor.yield %d : i32
  } : !row
  return %x7 : !row
}
