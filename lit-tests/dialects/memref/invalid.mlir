// RUN: ptx-opt %s --split-input-file --verify-diagnostics

func.func @missing_size() {
  // expected-error @+1 {{expected 1 dynamic size values}}
  %0 = memref.alloc() : memref<?xf32>
  return
}

// -----

func.func @missing_index(%m: memref<4xf32>) {
  // expected-error @+1 {{incorrect number of indices}}
  %0 = memref.load %m[] : memref<4xf32>
  return
}

// -----

func.func @lost_offset(%m: memref<8xf32>) {
  // expected-error @+1 {{whose offset is not that of the slice}}
  %0 = memref.subview %m[2] [4] [1] : memref<8xf32> to memref<4xf32>
  return
}

// -----

func.func @other_stride(%m: memref<8xf32>) {
  // expected-error @+1 {{cast incompatible}}
  %0 = memref.cast %m : memref<8xf32> to memref<8xf32, strided<[2]>>
  return
}

// -----

func.func @gaps(%m: memref<2x2xf32, strided<[4, 1]>>) {
  // expected-error @+1 {{non-contiguous}}
  %0 = memref.collapse_shape %m [[0, 1]] : memref<2x2xf32, strided<[4, 1]>> into memref<4xf32, strided<[1]>>
  return
}
