// RUN: ptx-opt %s --convert-scf-to-cf --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @sum
// CHECK: cf.br ^bb1(%arg0, %arg2 : index, f32)
// CHECK-NEXT: ^bb1(%[[I:.*]]: index, %[[SUM:.*]]: f32):
// CHECK-NEXT: %[[MORE:.*]] = arith.cmpi slt, %[[I]], %arg1
// CHECK-NEXT: cf.cond_br %[[MORE]], ^bb2, ^bb3
// CHECK-NEXT: ^bb2:
// CHECK-NEXT: %[[DOUBLED:.*]] = arith.addf %[[SUM]], %[[SUM]]
// CHECK-NEXT: %[[NEXT:.*]] = arith.addi %[[I]], %arg0
// CHECK-NEXT: cf.br ^bb1(%[[NEXT]], %[[DOUBLED]] : index, f32)
// CHECK-NEXT: ^bb3:
// CHECK-NEXT: return %[[SUM]]
func.func @sum(%a: index, %b: index, %x: f32) -> f32 {
  %0 = scf.for %i = %a to %b step %a iter_args(%sum = %x) -> f32 {
    %next = arith.addf %sum, %sum : f32
    scf.yield %next : f32
  }
  return %0 : f32
}

// CHECK-LABEL: @one_armed
// CHECK-NEXT: cf.cond_br %arg0, ^bb1, ^bb2
// CHECK: memref.store
// CHECK-NEXT: cf.br ^bb2
func.func @one_armed(%c: i1, %m: memref<i1>) {
  scf.if %c { memref.store %c, %m[] : memref<i1> }
  return
}

// -----

func.func @inside_one_block(%c: i1) {
  affine.for %i = 0 to 4 {
    // expected-error @+1 {{cannot become branches inside 'affine.for'}}
    scf.if %c {}
  }
  return
}
