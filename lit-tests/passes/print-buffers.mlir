// RUN: ptx-opt %s --print-buffers --verify-diagnostics
// RUN: ptx-opt %s --print-buffers=global=false 2>&1 | grep 'remark: ' | FileCheck %s

// CHECK-NOT: global
// CHECK: allocation in space 3: inout
// CHECK-NOT: global

memref.global "private" @table : memref<4xf32>

// expected-remark @+1 {{argument in global memory: out}}
func.func @main(%result: memref<4xf32>) {
  // expected-remark @+1 {{global @table in global memory: in}}
  %first = memref.get_global @table : memref<4xf32>
  %again = memref.get_global @table : memref<4xf32>
  // expected-remark @+1 {{allocation in space 3: inout}}
  %tile = memref.alloc() : memref<4xf32, 3>
  // expected-remark @+1 {{allocation in global memory: unused}}
  %spare = memref.alloc() : memref<4xf32>
  memref.copy %again, %tile : memref<4xf32> to memref<4xf32, 3>
  memref.copy %tile, %result : memref<4xf32, 3> to memref<4xf32>
  memref.dealloc %spare : memref<4xf32>
  return
}
