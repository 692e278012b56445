// RUN: ptx-opt %s --split-input-file --verify-diagnostics

func.func @counter_as_symbol(%m: memref<8xf32>) {
  // expected-error @+1 {{cannot be used as a symbol}}
  affine.for %i = 0 to 8 { %0 = affine.load %m[symbol(%i)] : memref<8xf32> }
  return
}

// -----

func.func @foreign_counter(%m: memref<8xf32>, %n: index) {
  // expected-error @+1 {{cannot be used as a dimension id}}
  scf.for %i = %n to %n step %n { %0 = affine.load %m[%i] : memref<8xf32> }
  return
}

// -----

func.func @no_min() {
  // expected-error @+1 {{requires 'min' prefix}}
  affine.for %i = 0 to affine_map<() -> (4, 8)>() {}
  return
}

// -----

func.func @wrong_rank(%m: memref<8xf32>) {
  // expected-error @+1 {{must equal memref rank}}
  %0 = affine.load %m[0, 0] : memref<8xf32>
  return
}

// -----

func.func @counter_as_symbol() {
  affine.for %i = 0 to 4 {
    // expected-error @+1 {{dimensional operand cannot be used as a symbol}}
    %0 = affine.apply affine_map<()[s] -> (s + 1)>()[%i]
  }
  return
}

// -----

func.func @applied_to_no_dimension(%m: memref<4xf32>, %n: index) {
  scf.for %i = %n to %n step %n {
    %0 = affine.apply affine_map<(d) -> (d + 1)>(%i)
    // expected-error @+1 {{operand cannot be used as a dimension id}}
    %1 = affine.load %m[%0] : memref<4xf32>
  }
  return
}
