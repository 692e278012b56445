// RUN: ptx-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<4xf32>) {
  // expected-error @below {{cannot show that extra #0 is read within its bounds}}
  tensor.map_reduce parallel(i < 4) ins(%x = %a[i + 1] : tensor<4xf32>) {
    tensor.yield
  }
  return
}

// -----

func.func @f(%a: tensor<4xf32>) {
  // expected-error @below {{expects the map of extra #0 to give 1 coordinates}}
  tensor.map_reduce parallel(i < 4) ins(%x = %a[i, 0] : tensor<4xf32>) {
    tensor.yield
  }
  return
}

// -----

func.func @f(%a: tensor<?xf32>) {
  // expected-error @below {{expects the map of extra #0 to pair each dynamic axis with one dynamic loop}}
  tensor.map_reduce parallel(i < 4) ins(%x = %a[i] : tensor<?xf32>) {
    tensor.yield
  }
  return
}

// -----

func.func @f(%s: f32) {
  // expected-error @below {{expects the map of result #0 to reach each cell exactly once}}
  %r = tensor.map_reduce parallel(i < 4) {
    tensor.yield %s : f32
  } -> (tensor<4xf32>[i floordiv 2])
  return
}

// -----

func.func @f(%s: f32) {
  %r = tensor.map_reduce parallel(i < 4) {
    // expected-error @below {{in 'post' must yield an element of each result}}
    tensor.yield %s : f32
  } -> (tensor<4xi32>[i])
  return
}

// -----

func.func @f() {
  // expected-error @below {{expects loop extents that are not negative}}
  tensor.map_reduce parallel(i < -1) {
    tensor.yield
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{has more than 2^56 loop points}}
  tensor.map_reduce parallel(i < 4294967296, j < 4294967296) {
    tensor.yield
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{two loops are named 'i'}}
  tensor.map_reduce parallel(i < 4, i < 4) {
    tensor.yield
  }
  return
}

// -----

func.func @f(%s: f32) {
  // expected-error @below {{expects one identity of each accumulator's type}}
  tensor.map_reduce reduce(i < 4) combine(%acc = %s : f32) {
    tensor.yield %acc : f32
  } merge(%a, %b) identities(0 : i32) {
    tensor.yield %a : f32
  } post(%acc) {
    tensor.yield
  }
  return
}

// -----

func.func @f() {
  tensor.map_reduce parallel(i < 4) {
    // expected-error @below {{expects a map from 1 loops to one index}}
    %i = tensor.index affine_map<(i, j) -> (j)>
    tensor.yield
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{expects to be inside a 'tensor.map_reduce'}}
  %i = tensor.index affine_map<() -> (0)>
  return
}
