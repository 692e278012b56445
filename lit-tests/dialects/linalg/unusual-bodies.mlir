// A custom form has no body, so an op whose body is not the implied one keeps the generic form.

// RUN: ptx-opt %s --verify-roundtrip | FileCheck %s
// RUN: ptx-opt %s --canonicalize --enable-fast-math | FileCheck %s
// RUN: ptx-opt %s | ptx-run - --device=interp | FileCheck %s --check-prefix=RESULT

// RESULT: result0: tensor<2xi32> = [3, 5]
// RESULT: result1: tensor<2xi32> = [9, 9]
// CHECK-LABEL: @main
// CHECK: "linalg.add"
// CHECK: arith.subi
// CHECK: "linalg.transpose"
func.func @main() -> (tensor<2xi32>, tensor<2xi32>) {
  %a = arith.constant dense<[4, 7]> : tensor<2xi32>
  %b = arith.constant dense<[1, 2]> : tensor<2xi32>
  %nines = arith.constant dense<9> : tensor<2xi32>
  %0 = "linalg.add"(%a, %b, %a) <{operandSegmentSizes = array<i32: 2, 1>}> ({
  ^bb0(%x: i32, %y: i32, %out: i32):
    %difference = arith.subi %x, %y : i32
    linalg.yield %difference : i32
  }) : (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %1 = "linalg.transpose"(%a, %nines) <{permutation = array<i64: 0>}> ({
  ^bb0(%x: i32, %out: i32):
    linalg.yield %out : i32
  }) : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %0, %1 : tensor<2xi32>, tensor<2xi32>
}

// CHECK-LABEL: @usual
// CHECK: linalg.reciprocal ins
// CHECK: linalg.matmul ins
func.func @usual(%m: memref<2x2xf32>, %out: memref<2x2xf32>) {
  linalg.reciprocal ins(%m : memref<2x2xf32>) outs(%out : memref<2x2xf32>)
  linalg.matmul ins(%m, %m : memref<2x2xf32>, memref<2x2xf32>) outs(%out : memref<2x2xf32>)
  return
}
