// RUN: demo-opt %s --lower-array | FileCheck %s
// RUN: demo-opt %s --lower-array --emit=ptx | FileCheck %s --check-prefix=PTX
// RUN: array-run %S/../../programs/variance.array | FileCheck %s --check-prefix=OUT

// CHECK: func.func @main(%arg0: tensor<8x512xf32>, %arg1: tensor<512xf32>) -> tensor<8xf32>
// CHECK: tensor.map_reduce
// CHECK: arith.mulf
// CHECK: tensor.map_reduce
// CHECK: arith.addf

// Both ops become one kernel, whose threads share the sum.
// PTX: .entry
// PTX: shfl.sync
// PTX-NOT: .entry
func.func @main(%m: !array.of<[8, 512]>, %v: !array.of<[512]>) -> !array.of<[8]> {
  %0 = array.zip mul %m, %v : (!array.of<[8, 512]>, !array.of<[512]>) -> !array.of<[8, 512]>
  %1 = array.reduce add %0 : !array.of<[8, 512]>
  return %1 : !array.of<[8]>
}

// OUT: launches: 1
// OUT: result1: tensor<4xf32>
