// RUN: ptx-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @known
// CHECK-NEXT: return %arg1
func.func @known(%a: i32, %b: i32) -> i32 {
  %true = arith.constant true
  %seven = arith.constant 7 : i32
  cf.assert %true, "never"
  cf.cond_br %true, ^choose, ^done(%a : i32)
^choose:
  cf.switch %seven : i32, [default: ^done(%a : i32), 4: ^done(%a : i32), 7: ^done(%b : i32)]
^done(%result: i32):
  return %result : i32
}

// CHECK-LABEL: @failure_and_endless_loop_stay
// CHECK: cf.assert %false
// CHECK: ^bb1:
// CHECK-NEXT: cf.br ^bb1
func.func @failure_and_endless_loop_stay() {
  %false = arith.constant false
  cf.assert %false, "always"
  cf.br ^spin
^spin:
  cf.br ^spin
}
