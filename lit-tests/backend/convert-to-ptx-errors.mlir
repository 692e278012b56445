// RUN: ptx-opt %s --convert-to-ptx --split-input-file --verify-diagnostics

func.func @k(%x: f32) attributes {ptx.kernel} {
  // expected-error @+1 {{'math.exp' op cannot be lowered to PTX}}
  %0 = math.exp %x : f32
  return
}

// -----

func.func @k(%x: i32) attributes {ptx.kernel} {
  // expected-error @+1 {{'arith.extsi' op cannot be lowered to PTX for type 'i128'}}
  %0 = arith.extsi %x : i32 to i128
  return
}

// -----

func.func @k() attributes {ptx.kernel} {
  // expected-error @+1 {{cannot be lowered to PTX for type 'tensor<4xf32>'}}
  %0 = arith.constant dense<1.0> : tensor<4xf32>
  return
}

// -----

func.func @k(%m: memref<4x?xf32>, %i: index) attributes {ptx.kernel} {
  // expected-error @+1 {{cannot be lowered to PTX for type 'memref<4x?xf32>'}}
  %0 = memref.load %m[%i, %i] : memref<4x?xf32>
  return
}

// -----

func.func @k(%n: index) attributes {ptx.kernel} {
  // expected-error @+1 {{cannot be lowered to PTX for type 'memref<?xf32, 3>'}}
  %0 = memref.alloca(%n) : memref<?xf32, 3>
  return
}

// -----

func.func @k(%m: memref<f32> {ptx.readonly}, %x: f32) attributes {ptx.kernel} {
  // expected-error @+1 {{writes to an argument that is marked 'ptx.readonly'}}
  memref.store %x, %m[] : memref<f32>
  return
}

// -----

func.func @k(%m: memref<f32>, %p: i1) attributes {ptx.kernel} {
  %own = memref.alloca() : memref<f32>
  // expected-error @+1 {{cannot pass on a thread's own buffer}}
  %0 = arith.select %p, %m, %own : memref<f32>
  return
}

// -----

func.func @k(%x: f32) attributes {ptx.kernel} {
  // expected-error @+1 {{needs sm_90 to round up or down to 'bf16'}}
  %0 = arith.truncf %x upward : f32 to bf16
  return
}

// -----

func.func @k(%x: f32) attributes {ptx.kernel} {
  // expected-error @+1 {{with rounding 'to_nearest_away'}}
  %0 = arith.truncf %x to_nearest_away : f32 to f16
  return
}

// -----

// expected-error @+1 {{is a kernel, so it cannot take a 'memref<4xf32, strided<[2]>>'}}
func.func @k(%m: memref<4xf32, strided<[2]>>) attributes {ptx.kernel} {
  return
}

// -----

// expected-error @+1 {{is a kernel, so it cannot return values}}
func.func @k(%x: f32) -> f32 attributes {ptx.kernel} {
  return %x : f32
}
