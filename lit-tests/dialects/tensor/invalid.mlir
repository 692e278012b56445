// RUN: ptx-opt %s --split-input-file --verify-diagnostics

func.func @missing_size() {
  // expected-error @+1 {{expected 1 dynamic size values, but has 0}}
  %0 = tensor.empty() : tensor<?xf32>
  return
}

// -----

func.func @too_few_elements(%x: f32) {
  // expected-error @+1 {{from 1 elements}}
  %0 = tensor.from_elements %x : tensor<2xf32>
  return
}

// -----

func.func @missing_index(%t: tensor<8xf32>) {
  // expected-error @+1 {{incorrect number of indices}}
  %0 = tensor.extract %t[] : tensor<8xf32>
  return
}

// -----

func.func @cast_changes_extent(%t: tensor<8xf32>) {
  // expected-error @+1 {{are cast incompatible}}
  %0 = tensor.cast %t : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @slice_past_the_end(%t: tensor<8xf32>) {
  // expected-error @+1 {{8 is not in 0..8}}
  %0 = tensor.extract_slice %t[2] [4] [2] : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @slice_before_the_start(%t: tensor<8xf32>) {
  // expected-error @+1 {{-1 is not in 0..8}}
  %0 = tensor.extract_slice %t[1] [3] [-1] : tensor<8xf32> to tensor<3xf32>
  return
}

// -----

func.func @slice_of_another_shape(%t: tensor<8xf32>, %s: tensor<3xf32>) {
  // expected-error @+1 {{expected the slice to have shape 4}}
  %0 = tensor.insert_slice %s into %t[0] [4] [1] : tensor<3xf32> into tensor<8xf32>
  return
}

// -----

func.func @expansion_grows(%t: tensor<8xf32>) {
  // expected-error @+1 {{collapsed type to be 3x3}}
  %0 = tensor.expand_shape %t [[0, 1]] output_shape [3, 3] : tensor<8xf32> into tensor<3x3xf32>
  return
}

// -----

func.func @groups_out_of_order(%t: tensor<2x4xf32>) {
  // expected-error @+1 {{consecutive, non-empty groups}}
  %0 = tensor.collapse_shape %t [[1, 0]] : tensor<2x4xf32> into tensor<8xf32>
  return
}

// -----

func.func @collapse_loses_elements(%t: tensor<8xf32>) {
  // expected-error @+1 {{expected rank 0 to pair with extents of 1}}
  %0 = tensor.collapse_shape %t [] : tensor<8xf32> into tensor<f32>
  return
}

// -----

func.func @reshape_shrinks(%t: tensor<8xf32>, %s: tensor<1xi32>) {
  // expected-error @+1 {{the same number of elements}}
  %0 = tensor.reshape %t(%s) : (tensor<8xf32>, tensor<1xi32>) -> tensor<4xf32>
  return
}

// -----

func.func @concat_of_another_length(%t: tensor<8xf32>) {
  // expected-error @+1 {{of the result to be 16}}
  %0 = tensor.concat dim(0) %t, %t : (tensor<8xf32>, tensor<8xf32>) -> tensor<15xf32>
  return
}

// -----

func.func @pad_of_another_length(%t: tensor<8xf32>, %x: f32) {
  // expected-error @+1 {{of the result to be 11}}
  %0 = tensor.pad %t low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<8xf32> to tensor<10xf32>
  return
}

// -----

func.func @two_yielded_values(%x: f32) {
  // expected-error @+1 {{to yield one 'f32'}}
  %0 = tensor.generate {
    tensor.yield %x, %x : f32, f32
  } : tensor<f32>
  return
}

// -----

func.func @gather_of_another_shape(%t: tensor<8xf32>, %at: tensor<3x1xi32>) {
  // expected-error @+1 {{expected slices of shape 3x1 or 3}}
  %0 = tensor.gather %t[%at] gather_dims([0]) : (tensor<8xf32>, tensor<3x1xi32>) -> tensor<4xf32>
  return
}
