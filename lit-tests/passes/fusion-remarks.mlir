// RUN: ptx-opt %s --convert-to-map-reduce --fuse-map-reduce --remarks --verify-diagnostics -o /dev/null

func.func @main(%a: tensor<8x8xf32>, %b: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-remark @below {{fused into the ops that read it}}
  %sine = math.sin %a : tensor<8x8xf32>
  // expected-remark @below {{not fused into its readers: its elements would be computed more than once}}
  %power = math.exp %sine : tensor<8x8xf32>
  %product = linalg.matmul ins(%power, %b : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  // expected-remark @below {{fused into the epilogue of the op that it reads}}
  %result = math.tanh %product : tensor<8x8xf32>
  return %result : tensor<8x8xf32>
}
