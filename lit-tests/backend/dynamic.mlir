// Each stage of a program with dynamic sizes gives the results of the first, and compiles on its own.
// RUN: ptx-opt %s --emit=ptx --check-each 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: ptx-opt %s --convert-to-map-reduce --fuse-map-reduce | ptx-opt --emit=ptx | FileCheck %s
// RUN: ptx-opt %s --convert-to-map-reduce --fuse-map-reduce --outline-kernels | ptx-opt --emit=ptx | FileCheck %s
// RUN: ptx-opt %s --convert-to-map-reduce --fuse-map-reduce --outline-kernels --schedule-kernels | ptx-opt --emit=ptx | FileCheck %s

// CHECK: .entry main_0
func.func @main(%x: tensor<?x?xf32>, %one: tensor<1xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %joined = tensor.concat dim(1) %x, %x : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  %flat = tensor.collapse_shape %joined [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %square = arith.mulf %flat, %flat : tensor<?xf32>

  // One element, with a stride of 0 that only the run shows.
  %zero = arith.constant 0 : index
  %unit = arith.constant 1 : index
  %rows = tensor.dim %x, %zero : tensor<?x?xf32>
  %count = arith.minsi %rows, %unit : index
  %stride = arith.subi %unit, %count : index
  %part = tensor.extract_slice %one[0] [%count] [1] : tensor<1xf32> to tensor<?xf32>
  %marked = tensor.insert_slice %part into %flat[0] [%count] [%stride] : tensor<?xf32> into tensor<?xf32>
  return %square, %marked : tensor<?xf32>, tensor<?xf32>
}
