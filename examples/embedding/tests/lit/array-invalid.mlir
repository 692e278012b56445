// RUN: demo-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{'array.of' cannot have an extent of -1}}
func.func private @negative(!array.of<[-1]>)

// -----

func.func @unordered(%x: !array.of<[4]>) {
  // expected-error @+1 {{cannot reduce with 'sub'}}
  %0 = array.reduce sub %x : !array.of<[4]>
  return
}

// -----

func.func @no_array(%x: f32) {
  // expected-error @+1 {{must be !array.of}}
  %0 = array.zip add %x, %x : (f32, f32) -> f32
  return
}
