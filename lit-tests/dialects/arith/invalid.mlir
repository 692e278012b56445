// RUN: ptx-opt %s --split-input-file --verify-diagnostics

func.func @not_wider(%a: i32) {
  // expected-error @+1 {{cast incompatible}}
  %0 = arith.extsi %a : i32 to i32
  return
}

// -----

func.func @no_index(%a: i32) {
  // expected-error @+1 {{cast incompatible}}
  %0 = arith.index_cast %a : i32 to i64
  return
}

// -----

func.func @other_width(%a: i32) {
  // expected-error @+1 {{cast incompatible}}
  %0 = arith.bitcast %a : i32 to f64
  return
}

// -----

func.func @signed_constant() {
  // expected-error @+1 {{must be signless}}
  %0 = arith.constant 1 : si32
  return
}

// -----

func.func @mask_shape(%c: tensor<?xi1>, %t: tensor<2xf32>) {
  // expected-error @+1 {{to have the shape of}}
  %0 = arith.select %c, %t, %t : tensor<?xi1>, tensor<2xf32>
  return
}
