// RUN: ptx-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{declaration cannot have public visibility}}
func.func @public_declaration()

// -----

// expected-error @+1 {{may only have dialect attributes}}
func.func private @bare_attribute(i32 {plain})

// -----

func.func @missing_result() -> i32 {
  // expected-error @+1 {{has 0 operands, but 1 results}}
  return
}

// -----

func.func @unknown_callee() {
  // expected-error @+1 {{'nowhere' does not reference a valid function}}
  call @nowhere() : () -> ()
  return
}

// -----

func.func @wrong_argument(%a: i32, %x: f32) {
  // expected-error @+1 {{has type 'f32' at #0 of its operands}}
  call @wrong_argument(%x, %x) : (f32, f32) -> ()
  return
}
