// RUN: ptx-opt %s | ptx-opt --hoist-tensor-maps | FileCheck %s --check-prefix=HOIST
// RUN: ptx-opt %s --emit=ptx | FileCheck %s

module attributes {ptx.target = "sm_90a"} {
  // HOIST-LABEL: func.func @main
  // HOIST: %[[MAP:.*]] = ptx.encode_tensor_map %arg0 offset 16 dims [16, 64] strides [32] box [16, 64] swizzle 32
  // HOIST: ptx.launch @k grid [1, 1, 1] block [128, 1, 1] shared 2056 persistent (%arg0, %arg1, %[[MAP]])
  func.func @main(%a: memref<64x32xf16>, %out: memref<128xf32>) attributes {ptx.host} {
    ptx.launch @k grid [1, 1, 1] block [128, 1, 1] shared 2056 persistent (%a, %out) : memref<64x32xf16>, memref<128xf32>
    return
  }

  // HOIST: func.func private @k(%arg0: memref<64x32xf16>, %arg1: memref<128xf32>, %arg2: !ptx.tensor_map)
  // HOIST-NOT: ptx.encode_tensor_map
  // CHECK: .param .align 64 .b8 $arg2[128]
  // CHECK: cvta.param.u64 [[MAP:%rd[0-9]+]],
  func.func private @k(%a: memref<64x32xf16>, %out: memref<128xf32>) attributes {ptx.kernel, ptx.block = array<i64: 128, 1, 1>} {
    %map = ptx.encode_tensor_map %a offset 16 dims [16, 64] strides [32] box [16, 64] swizzle 32 : memref<64x32xf16> -> !ptx.tensor_map
    %tile = ptx.dynamic_shared
    %thread = ptx.special tid.x
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %is_first = arith.cmpi eq, %thread, %c0 : i32
    // CHECK: prefetch.tensormap {{.}}[[MAP]]]
    // CHECK: mbarrier.init.shared.b64 {{.}}[[TILE:%r[0-9]+]]+2048], 1;
    // CHECK: fence.proxy.async.shared::cta;
    // CHECK: mbarrier.arrive.expect_tx.shared.b64 _, {{.}}[[TILE]]+2048], 2048;
    // CHECK: cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes {{.}}[[TILE]]], {{.}}[[MAP]], {0, 0}], {{.}}[[TILE]]+2048];
    scf.if %is_first {
      ptx.prefetch.tensormap %map : !ptx.tensor_map
      ptx.mbarrier.init [%tile + 2048], 1
      ptx.fence.proxy.async
      ptx.mbarrier.arrive [%tile + 2048] expect 2048
      ptx.cp.async.bulk.tensor [%tile] = %map[%c0, %c0] barrier [%tile + 2048] : !ptx.tensor_map
    }
    ptx.bar.sync
    // CHECK: mbarrier.try_wait.parity.shared.b64 %p{{[0-9]+}}, {{.}}[[TILE]]+2048], 0;
    scf.while : () -> () {
      %ended = ptx.mbarrier.try_wait [%tile + 2048], %c0
      %waits = ptx.not %ended : i1
      scf.condition(%waits)
    } do {
      scf.yield
    }
    %start = arith.shrui %tile, %c4 : i32
    %layout = arith.constant 0xC0000010 : i32
    %matrix = ptx.pack %start, %layout : i32 to i64
    %z = arith.constant 0.0 : f32

    // A sum has one register from its fence to its wait, so the loop copies none.
    // CHECK: mov.f32 [[SUM:%f[0-9]+]], 0f00000000;
    // CHECK: wgmma.fence.sync.aligned;
    // CHECK-NOT: mov.f32
    // CHECK: wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {[[SUM]], {{.*}}}, [[MATRIX:%rd[0-9]+]], [[MATRIX]], 1, 1, 1, 0, 1;
    // CHECK-NOT: mov.f32
    // CHECK: wgmma.wait_group.sync.aligned 0;
    // CHECK-NEXT: mov.f32 %f{{[0-9]+}}, [[SUM]];
    %s:4 = ptx.wgmma.fence [%z, %z, %z, %z : f32, f32, f32, f32]
    %t:4 = scf.for %i = %c0 to %c4 step %c1 iter_args(%s0 = %s#0, %s1 = %s#1, %s2 = %s#2, %s3 = %s#3) -> (f32, f32, f32, f32) : i32 {
      ptx.wgmma.fence []
      %u:4 = ptx.wgmma f16 [%matrix : i64], %matrix transposed, [%s0, %s1, %s2, %s3]
      ptx.wgmma.commit_group
      ptx.wgmma.wait_group 1 []
      scf.yield %u#0, %u#1, %u#2, %u#3 : f32, f32, f32, f32
    }
    %r:4 = ptx.wgmma.wait_group 0 [%t#0, %t#1, %t#2, %t#3]
    ptx.write %out[%thread] = %r#0 : memref<128xf32>, i32
    return
  }
}
