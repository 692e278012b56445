// RUN: ptx-opt %s --allow-unregistered-dialect --verify-roundtrip --mlir-print-local-scope | FileCheck %s

// CHECK: () -> (i0, i7, si32, ui64, i16777215, index, none)
"t.integers"() : () -> (i0, i7, si32, ui64, i16777215, index, none)
// CHECK: () -> (f16, bf16, tf32, f32, f64, f80, f128)
"t.floats"() : () -> (f16, bf16, tf32, f32, f64, f80, f128)
// CHECK: () -> (f8E5M2, f8E4M3, f8E4M3FN, f8E5M2FNUZ, f8E4M3FNUZ, f8E4M3B11FNUZ, f8E3M4, f8E8M0FNU)
"t.bytes"() : () -> (f8E5M2, f8E4M3, f8E4M3FN, f8E5M2FNUZ, f8E4M3FNUZ, f8E4M3B11FNUZ, f8E3M4, f8E8M0FNU)
// CHECK: () -> (f6E2M3FN, f6E3M2FN, f4E2M1FN)
"t.narrower"() : () -> (f6E2M3FN, f6E3M2FN, f4E2M1FN)
// CHECK: () -> (complex<f32>, tuple<>, tuple<i1, tuple<f32>>, (i32) -> ((i1) -> ()))
"t.composite"() : () -> (complex<f32>, tuple< >, tuple<i1,tuple<f32>>, (i32) -> ((i1) -> ()))
// CHECK: () -> (vector<f32>, vector<2x[4]xindex>)
"t.vectors"() : () -> (vector<f32>, vector<2 x [4] x index>)

// `0xf32` is no hexadecimal number in a shape.
// CHECK: () -> (tensor<0xf32>, tensor<?x0x4xvector<2xi8>>, tensor<*xf16>, tensor<4xf32, "rows">)
"t.tensors"() : () -> (tensor<0xf32>, tensor<?x0x4xvector<2xi8>>, tensor<* x f16>, tensor<4xf32, "rows">)

// An identity layout and memory space 0 are the defaults.
// CHECK: () -> (memref<4xf32>, memref<4x?xf32, strided<[?, 1], offset: 8>, 3>, memref<*xi8, "host">)
"t.memrefs"() : () -> (memref<4xf32, affine_map<(i) -> (i)>, 0>, memref<4x?xf32, strided<[?, 1], offset: 8>, 3>,
                       memref<*xi8, "host">)

// CHECK: () -> (!t.plain, !t.box<[a  b] -> "}>">, !t<"quoted">, tensor<2x!t.plain>)
!plain = !t.plain
"t.unknown"() : () -> (!t<plain>, !t.box<[a  b] -> "}>">, !t<"quoted">, tensor<2x!plain>)
