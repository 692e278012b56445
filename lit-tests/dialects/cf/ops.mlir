// RUN: ptx-opt %s | FileCheck %s
// RUN: ptx-opt %s --mlir-print-op-generic | ptx-opt | FileCheck %s

// CHECK-LABEL: @branches
func.func @branches(%c: i1, %a: i32) {
  // CHECK: cf.assert %arg0, "a \22quoted\22 reason"
  cf.assert %c, "a \"quoted\" reason"
  // CHECK: cf.cond_br %arg0 weights([3, 1]), ^bb1(%arg1 : i32), ^bb2
  cf.cond_br %c weights([3, 1]), ^again(%a : i32), ^done
^again(%n: i32):
  // CHECK: cf.switch %0 : i32, [
  // CHECK-NEXT: default: ^bb2,
  // CHECK-NEXT: 4: ^bb2,
  // CHECK-NEXT: 7: ^bb1(%arg1 : i32)
  // CHECK-NEXT: ]
  cf.switch %n : i32, [default: ^done, 4: ^done, 7: ^again(%a : i32)]
^done:
  return
}
