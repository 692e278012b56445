// What Polygeist adds to a loop nest needs no flag.
// RUN: ptx-opt %s | FileCheck %s
// RUN: ptx-opt %s --emit=ptx --check-each | FileCheck %s --check-prefix=PTX

// CHECK: dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<"dlti.endianness", "little">>
// CHECK: llvm.linkage = #llvm.linkage<external>
// CHECK: llvm.mlir.undef : f64
// PTX: .entry
module attributes {dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<"dlti.endianness", "little">>} {
  func.func @main(%a: memref<40xf64>, %total: memref<f64>) attributes {llvm.linkage = #llvm.linkage<external>} {
    %zero = arith.constant 0.0 : f64
    %sum = memref.alloca() : memref<f64>
    %undefined = llvm.mlir.undef : f64
    affine.store %undefined, %sum[] : memref<f64>
    affine.store %zero, %sum[] : memref<f64>
    affine.for %i = 0 to 40 {
      %x = affine.load %a[%i] : memref<40xf64>
      %old = affine.load %sum[] : memref<f64>
      %new = arith.addf %old, %x : f64
      affine.store %new, %sum[] : memref<f64>
    }
    %result = affine.load %sum[] : memref<f64>
    affine.store %result, %total[] : memref<f64>
    return
  }
}
