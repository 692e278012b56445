// The simulator keeps the target of a module that was saved on the way.

// RUN: ptx-opt %s --set-target=arch=sm_90a --convert-to-map-reduce --fuse-map-reduce --derive-merges --outline-kernels --schedule-kernels -o %t
// RUN: FileCheck %s --check-prefix=SAVED --input-file=%t
// RUN: ptx-run %t --device=sim | FileCheck %s
// RUN: not ptx-run %t --device=sim --arch=sm_80 2>&1 | FileCheck %s --check-prefix=OLDER

// SAVED: ptx.wgmma
// CHECK: result0: tensor<128x128xf32> = 
// OLDER: but the target is sm_80
func.func @main(%a: tensor<128x128xf16>, %b: tensor<128x128xf16>, %c: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<128x128xf16>, tensor<128x128xf16>) outs(%c : tensor<128x128xf32>) -> tensor<128x128xf32>
  return %0 : tensor<128x128xf32>
}
