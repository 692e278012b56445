// RUN: ptx-opt %s --dce | FileCheck %s

// CHECK-LABEL: @unused_tensor
// CHECK-NEXT: return
func.func @unused_tensor(%x: f32, %t: tensor<4xf32>) {
  %0 = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
  %1 = linalg.softmax dimension(0) ins(%0 : tensor<4xf32>) outs(%t : tensor<4xf32>) -> tensor<4xf32>
  return
}

// CHECK-LABEL: @written_memref
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: linalg.softmax
func.func @written_memref(%x: f32, %m: memref<4xf32>) {
  linalg.fill ins(%x : f32) outs(%m : memref<4xf32>)
  linalg.softmax dimension(0) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
  return
}

// CHECK-LABEL: @effect_in_the_body
// CHECK-NEXT: linalg.map
func.func @effect_in_the_body(%t: tensor<4xi1>) {
  %0 = linalg.map ins(%t : tensor<4xi1>) outs(%t : tensor<4xi1>) (%in: i1, %init: i1) {
    cf.assert %in, "an element is false"
    linalg.yield %in : i1
  }
  return
}
