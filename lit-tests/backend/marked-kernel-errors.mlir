// RUN: ptx-opt %s --emit=ptx --split-input-file --verify-diagnostics

// expected-error @+1 {{is a kernel on tensors, so must return tensors}}
func.func @k(%x: f32) -> f32 attributes {ptx.kernel, no_inline} {
  %y = arith.addf %x, %x : f32
  return %y : f32
}
func.func @main(%x: f32) -> f32 {
  %y = call @k(%x) : (f32) -> f32
  return %y : f32
}

// -----

// expected-error @+1 {{is a kernel on tensors, so must return tensors}}
func.func @k(%x: tensor<2xf32>) attributes {ptx.kernel, no_inline} {
  return
}
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  call @k(%x) : (tensor<2xf32>) -> ()
  return %x : tensor<2xf32>
}

// -----

// expected-error @+1 {{must hold one group of 'tensor.map_reduce' ops}}
func.func @k(%x: tensor<2xf32>) -> tensor<2xf32> attributes {ptx.kernel, no_inline} {
  %c = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = arith.addf %x, %c : tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = call @k(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
