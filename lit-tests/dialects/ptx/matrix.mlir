// RUN: ptx-opt %s --split-input-file --verify-diagnostics --verify-roundtrip | FileCheck %s

// CHECK-LABEL: @tensor_cores
func.func @tensor_cores(%buffer: memref<64xf16>, %x: f32, %bytes: i32, %p: i1) -> (f32, i1) {
  // CHECK: %[[SHARED:.*]] = ptx.dynamic_shared
  %shared = ptx.dynamic_shared
  // CHECK: %[[GLOBAL:.*]] = ptx.address_of %arg0 : memref<64xf16>
  %global = ptx.address_of %buffer : memref<64xf16>
  // CHECK: ptx.cp.async 16[%[[SHARED]] + 32] = [%[[GLOBAL]] + 16] present %arg2 if %arg3
  ptx.cp.async 16[%shared + 32] = [%global + 16] present %bytes if %p
  // CHECK: ptx.cp.async.commit_group
  ptx.cp.async.commit_group
  // CHECK: ptx.cp.async.wait_group 2
  ptx.cp.async.wait_group 2
  // CHECK: ptx.bar.any %arg3
  %any = ptx.bar.any %p
  // CHECK: %[[B:.*]]:2 = ptx.ldmatrix trans [%[[SHARED]] + 64] -> i32, i32
  %b:2 = ptx.ldmatrix trans [%shared + 64] -> i32, i32
  // CHECK: %[[A:.*]] = ptx.cvt.tf32 %arg1
  %a = ptx.cvt.tf32 %x
  // CHECK: ptx.mma tf32 [%[[A]], %[[A]], %[[A]], %[[A]]], [%[[B]]#0, %[[B]]#1], [%arg1, %arg1, %arg1, %arg1]
  %d:4 = ptx.mma tf32 [%a, %a, %a, %a], [%b#0, %b#1], [%x, %x, %x, %x]
  return %d#3, %any : f32, i1
}

// -----

func.func @f(%a: i32, %x: f32) {
  // expected-error @+1 {{expects [4, 2, 4] registers, but got [2, 2, 4]}}
  %d:4 = ptx.mma f16 [%a, %a], [%a, %a], [%x, %x, %x, %x]
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{expects 1, 2 or 4 matrices, but got 3}}
  %w:3 = ptx.ldmatrix [%a] -> i32, i32, i32
  return
}

// -----

func.func @f(%to: i32, %from: i64) {
  // expected-error @+1 {{expects 4, 8 or 16 bytes, but got 2}}
  ptx.cp.async 2[%to] = [%from]
  return
}

// -----

func.func @f(%to: i32, %from: i64) {
  %present = ptx.constant 16 : i32
  // expected-error @+1 {{cannot read 16 of its 8 bytes}}
  ptx.cp.async 8[%to] = [%from] present %present
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expects a number of groups that is not negative}}
  ptx.cp.async.wait_group -1
  return
}
