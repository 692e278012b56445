// RUN: ptx-opt %s | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt | FileCheck %s

// CHECK-LABEL: ptx.entry @arithmetic reqntid [128, 2, 1] {
ptx.entry @arithmetic reqntid [128, 2, 1] {
^entry(%i: i32, %l: i64, %x: f32, %h: f16):
  // CHECK: ptx.constant 1.500000e+00 : f32
  %c = ptx.constant 1.5 : f32
  // CHECK: ptx.special ctaid.y
  %block = ptx.special ctaid.y
  // CHECK: ptx.add %arg0, %arg0 : i32
  %0 = ptx.add %i, %i : i32
  // CHECK: ptx.mul rn %arg3, %arg3 : f16
  %1 = ptx.mul rn %h, %h : f16
  // CHECK: ptx.mul.hi unsigned %arg1, %arg1 : i64
  %2 = ptx.mul.hi unsigned %l, %l : i64
  // CHECK: ptx.mad.wide %arg0, %arg0, %arg1
  %3 = ptx.mad.wide %i, %i, %l
  // CHECK: ptx.div full %arg2, %arg2 : f32
  %4 = ptx.div full %x, %x : f32
  // CHECK: ptx.max nan %arg2, %arg2 : f32
  %5 = ptx.max nan %x, %x : f32
  // CHECK: ptx.shr unsigned %arg1, %arg0 : i64
  %6 = ptx.shr unsigned %l, %i : i64
  // CHECK: ptx.approx ex2 ftz %arg2 : f32
  %7 = ptx.approx ex2 ftz %x : f32
  // CHECK: ptx.cvt unsigned rzi %arg2 : f32 to i64
  %8 = ptx.cvt unsigned rzi %x : f32 to i64
  // CHECK: ptx.pack %arg3, %arg3 : f16 to i32
  %9 = ptx.pack %h, %h : f16 to i32
  // CHECK: ptx.unpack %arg0 : i32 to bf16
  %low, %high = ptx.unpack %i : i32 to bf16
  ptx.ret
}

// CHECK-LABEL: ptx.entry @control {
ptx.entry @control {
^entry(%i: i32, %x: f32):
  // CHECK: %[[P:.*]] = ptx.setp ltu %arg1, %arg1 : f32
  %p = ptx.setp ltu %x, %x : f32
  // CHECK: ptx.setp hs %arg0, %arg0 xor not (%[[P]]) : i32 | i1
  %q, %r = ptx.setp hs %i, %i xor not (%p) : i32 | i1
  // CHECK: ptx.bar.sync{{$}}
  ptx.bar.sync
  // CHECK: ptx.bar.sync id %arg0 threads %arg0 if not %[[P]]
  ptx.bar.sync id %i threads %i if not %p
  // CHECK: ptx.shfl.sync up %arg1, %arg0, %arg0, %arg0 : f32{{$}}
  %0 = ptx.shfl.sync up %x, %i, %i, %i : f32
  // CHECK: ptx.shfl.sync idx %arg0, %arg0, %arg0, %arg0 : i32 | i1
  %1, %valid = ptx.shfl.sync idx %i, %i, %i, %i : i32 | i1
  // CHECK: ptx.ret_if not %[[P]]
  ptx.ret_if not %p
  // CHECK: ptx.bra_if uni not %[[P]], ^bb1(%arg0 : i32), ^bb2
  ptx.bra_if uni not %p, ^loop(%i : i32), ^fail
^loop(%n: i32):
  // CHECK: ptx.bra ^bb1(%{{.*}} : i32)
  ptx.bra ^loop(%n : i32)
^fail:
  // CHECK: ptx.assertfail "no" at "model.py", 7
  ptx.assertfail "no" at "model.py", 7
}

// CHECK-LABEL: func.func @memory
func.func @memory(%address: i64, %m: memref<4x8xf16>, %i: i32, %p: i1) {
  // CHECK: %[[TILE:.*]] = ptx.variable shared 256 align 128 : i32
  %tile = ptx.variable shared 256 align 128 : i32
  // CHECK: %[[V:.*]]:2 = ptx.ld global nc [%arg0 + 8] : i64 -> f32, f32
  %v:2 = ptx.ld global nc [%address + 8] : i64 -> f32, f32
  // CHECK: ptx.st shared [%[[TILE]]] = %[[V]]#0, %[[V]]#1 if not %arg3 : i32, f32, f32
  ptx.st shared [%tile] = %v#0, %v#1 if not %p : i32, f32, f32
  // CHECK: %[[W:.*]]:2 = ptx.read %arg1[%arg2 + 4] : memref<4x8xf16>, i32 -> f16, f16
  %w:2 = ptx.read %m[%i + 4] : memref<4x8xf16>, i32 -> f16, f16
  // CHECK: ptx.write %arg1[%arg2] = %[[W]]#1, %[[W]]#0 if %arg3 : memref<4x8xf16>, i32
  ptx.write %m[%i] = %w#1, %w#0 if %p : memref<4x8xf16>, i32
  return
}
