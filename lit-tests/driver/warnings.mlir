// RUN: ptx-opt %s 2>&1 >/dev/null | FileCheck %s
// RUN: ptx-opt %s --emit=ptx 2>&1 >/dev/null | FileCheck %s
// RUN: ptx-run %s --device=sim 2>&1 >/dev/null | FileCheck %s
// RUN: not ptx-run %s --device=sim --entry=other 2>&1 | FileCheck %s

// CHECK: warnings.mlir:8:{{[0-9]+}}: warning: ignoring 'colour', which is not a property of 'arith.negf'
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "arith.negf"(%x) <{colour = 1}> : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
