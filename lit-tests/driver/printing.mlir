// RUN: ptx-opt %s --verify-roundtrip --mlir-elide-elementsattrs-if-larger=2 | FileCheck %s
// CHECK: module {
// CHECK: dense_resource<__elided__>

// RUN: ptx-opt %s --no-implicit-module --canonicalize -mlir-print-op-generic | FileCheck %s --check-prefix=BARE
// BARE-NOT: module
// BARE: "func.func"

// RUN: ptx-opt %s --mlir-print-op-generic=false -o %t && FileCheck %s --check-prefix=FILE < %t
// FILE: arith.constant dense<[1, 2, 3]>

func.func @f() -> tensor<3xi32> {
  %0 = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  return %0 : tensor<3xi32>
}
