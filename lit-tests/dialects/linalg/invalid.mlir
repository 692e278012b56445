// RUN: ptx-opt %s --split-input-file --verify-diagnostics

func.func @extents_differ(%a: memref<4xf32>, %b: memref<5xf32>) {
  // expected-error @+1 {{dimension #0 of operand #1 to be 4, not 5}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
    ins(%a : memref<4xf32>) outs(%b : memref<5xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

func.func @shifted_past_the_end(%a: memref<4xf32>, %b: memref<4xf32>) {
  // expected-error @+1 {{reaches index 4}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
    ins(%a : memref<4xf32>) outs(%b : memref<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

func.func @escapes_at_a_far_corner(%a: memref<4xf32>, %b: memref<4x4xf32>) {
  // expected-error @+1 {{reaches index -3}}
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i - j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
    ins(%a : memref<4xf32>) outs(%b : memref<4x4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

func.func @escapes_between_the_corners(%a: memref<4xf32>, %b: memref<9xf32>) {
  // expected-error @+1 {{reaches index 7}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i mod 8)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
    ins(%a : memref<4xf32>) outs(%b : memref<9xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

func.func @loop_without_extent(%a: memref<4xf32>, %b: memref<4xf32>) {
  // expected-error @+1 {{has no extent for loop d1}}
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i + j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
    ins(%a : memref<4xf32>) outs(%b : memref<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

func.func @unknown_iterator(%a: memref<4xf32>, %b: memref<4xf32>) {
  // expected-error @+1 {{unexpected iterator_type (serial)}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["serial"]}
    ins(%a : memref<4xf32>) outs(%b : memref<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

func.func @window_too_wide(%a: memref<6xf32>, %b: memref<4xf32>) {
  // expected-error @+1 {{reaches index 6}}
  linalg.conv_1d ins(%a, %b : memref<6xf32>, memref<4xf32>) outs(%b : memref<4xf32>)
  return
}

// -----

func.func @tensor_into_memref(%a: tensor<4xf32>, %b: memref<4xf32>) {
  // expected-error @+1 {{pure tensor or buffer semantics}}
  linalg.copy ins(%a : tensor<4xf32>) outs(%b : memref<4xf32>)
  return
}

// -----

func.func @missing_result(%a: tensor<4xf32>) {
  // expected-error @+1 {{expected a result for each of its 1 output tensors}}
  linalg.copy ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>)
  return
}

// -----

func.func @missing_input(%a: memref<4xf32>, %b: memref<4xf32>) {
  // expected-error @+1 {{takes 2 inputs and one output}}
  linalg.add ins(%a : memref<4xf32>) outs(%b : memref<4xf32>)
  return
}

// -----

func.func @root_of_integers(%a: memref<4xi32>) {
  // expected-error @+1 {{cannot apply 'sqrt' to 'i32'}}
  linalg.sqrt ins(%a : memref<4xi32>) outs(%a : memref<4xi32>)
  return
}

// -----

func.func @fill_of_another_type(%x: f16, %a: memref<4xf32>) {
  // expected-error @+1 {{the output's element type 'f32'}}
  linalg.fill ins(%x : f16) outs(%a : memref<4xf32>)
  return
}

// -----

func.func @repeated_dimension(%a: memref<4x4xf32>, %b: memref<4x4xf32>) {
  // expected-error @+1 {{expected a permutation}}
  linalg.transpose ins(%a : memref<4x4xf32>) outs(%b : memref<4x4xf32>) permutation = [1, 1]
  return
}

// -----

func.func @reduction_past_the_rank(%a: memref<4x4xf32>, %b: memref<4xf32>) {
  // expected-error @+1 {{below the rank 2}}
  linalg.reduce { arith.addf } ins(%a : memref<4x4xf32>) outs(%b : memref<4xf32>) dimensions = [2]
  return
}

// -----

func.func @product_without_contraction(%a: memref<4x4xf32>, %b: memref<4x4xf32>) {
  // expected-error @+1 {{cannot index operand #0 by (mn) in place of (mk)}}
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, n)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%a, %a : memref<4x4xf32>, memref<4x4xf32>) outs(%b : memref<4x4xf32>)
  return
}

// -----

func.func @index_outside_a_body() {
  // expected-error @+1 {{expects its parent to be a structured op}}
  %0 = linalg.index 0 : index
  return
}

// -----

func.func @partial_tile(%a: tensor<5xf32>, %b: tensor<3x2xf32>) {
  // expected-error @+1 {{needs a 'padding_value'}}
  %0 = linalg.pack %a inner_dims_pos = [0] inner_tiles = [2] into %b : tensor<5xf32> -> tensor<3x2xf32>
  return
}
