// RUN: ptx-opt %s --split-input-file --verify-diagnostics --emit=ptx

ptx.entry @k {
  // expected-error @+1 {{needs sm_90a for warp groups, but the target is sm_80}}
  ptx.wgmma.commit_group
  ptx.ret
}

// -----

func.func @f(%a: memref<8x12xf16>) attributes {ptx.target = "sm_90"} {
  // expected-error @+1 {{expects an offset and strides that are multiples of 16 bytes}}
  %map = ptx.encode_tensor_map %a dims [12, 8] strides [12] box [8, 8] : memref<8x12xf16> -> !ptx.tensor_map
  return
}

// -----

func.func @f(%a: memref<8x16xf16>) attributes {ptx.target = "sm_90"} {
  // expected-error @+1 {{reaches past the end of its memref}}
  %map = ptx.encode_tensor_map %a offset 8 dims [16, 8] strides [16] box [8, 8] : memref<8x16xf16> -> !ptx.tensor_map
  return
}

// -----

module attributes {ptx.target = "sm_90a"} {
  ptx.entry @k {
  ^entry(%m: i64, %z: f32):
    // expected-error @+1 {{expects sums that come from 'ptx.wgmma.fence' or 'ptx.wgmma'}}
    %t:4 = ptx.wgmma f16 [%m : i64], %m, [%z, %z, %z, %z]
    ptx.ret
  }
}

// -----

module attributes {ptx.target = "sm_90a"} {
  ptx.entry @k {
  ^entry(%m: i64, %z: f32):
    %s:4 = ptx.wgmma.fence [%z, %z, %z, %z : f32, f32, f32, f32]
    %t:4 = ptx.wgmma f16 [%m : i64], %m, [%s#0, %s#1, %s#2, %s#3]
    // expected-error @+1 {{uses a sum that has not come through 'ptx.wgmma.wait_group'}}
    ptx.st global [%m] = %t#0 : i64, f32
    ptx.ret
  }
}

// -----

module attributes {ptx.target = "sm_90a"} {
  ptx.entry @k {
  ^entry(%m: i64, %z: f32):
    %s:4 = ptx.wgmma.fence [%z, %z, %z, %z : f32, f32, f32, f32]
    ptx.bra ^again
  ^again:
    // expected-error @+1 {{uses a sum whose register has been overwritten}}
    %t:4 = ptx.wgmma f16 [%m : i64], %m, [%s#0, %s#1, %s#2, %s#3]
    ptx.bra ^again
  }
}
