// RUN: ptx-opt %s | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt | FileCheck %s

// CHECK-LABEL: @names
func.func @names(%a: i32) {
  // CHECK: %c-7_i32 = arith.constant -7 : i32
  %0 = arith.constant -7 : i32
  // CHECK: %c4 = arith.constant 4 : index
  %1 = arith.constant 4 : index
  // CHECK: %true = arith.constant true
  %2 = arith.constant 1 : i1
  // CHECK: %c18446744073709551616_i128 =
  %3 = arith.constant 18446744073709551616 : i128
  // CHECK: %cst = arith.constant dense<1> : tensor<2xi8>
  %4 = arith.constant dense<1> : tensor<2xi8>
  // CHECK: %sum, %overflow = arith.addui_extended %arg0, %arg0 : i32, i1
  %5:2 = arith.addui_extended %a, %a : i32, i1
  return
}

// CHECK-LABEL: @flags
func.func @flags(%a: i32, %x: f32, %v: vector<2xf32>) {
  // CHECK: arith.addi %arg0, %arg0 overflow<nsw, nuw> : i32
  %0 = arith.addi %a, %a overflow<nuw, nsw> : i32
  // CHECK: arith.shrsi %arg0, %arg0 exact : i32
  %1 = arith.shrsi %a, %a exact : i32
  // CHECK: arith.mulf %arg1, %arg1 : f32
  %2 = arith.mulf %x, %x fastmath<none> : f32
  // CHECK: arith.truncf %arg1 toward_zero fastmath<fast> : f32 to bf16
  %3 = arith.truncf %x toward_zero fastmath<fast> : f32 to bf16
  // CHECK: arith.cmpf ult, %arg2, %arg2 fastmath<nnan,nsz> : vector<2xf32>
  %4 = arith.cmpf ult, %v, %v fastmath<nsz, nnan> : vector<2xf32>
  // CHECK: arith.select %4, %arg2, %arg2 : vector<2xi1>, vector<2xf32>
  %5 = arith.select %4, %v, %v : vector<2xi1>, vector<2xf32>
  return
}
