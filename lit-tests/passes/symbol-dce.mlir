// RUN: ptx-opt %s --allow-unregistered-dialect --symbol-dce | FileCheck %s --implicit-check-not=dead
// RUN: not ptx-opt %s --allow-unregistered-dialect -p 'any(func.func(symbol-dce))' 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: 'func.func' op does not define a symbol table

// CHECK: func.func private @called
// CHECK: func.func private @called_in_turn
// CHECK: func.func private @in_attribute
// CHECK: func.func @public
// CHECK: module @inner
// CHECK-NEXT: func.func nested @from_outside
func.func private @called() {
  call @called_in_turn() : () -> ()
  return
}
func.func private @called_in_turn()
func.func private @in_attribute()
func.func private @dead_cycle() {
  call @dead_cycle() : () -> ()
  call @dead_callee() : () -> ()
  return
}
func.func private @dead_callee()
memref.global "private" @dead_global : memref<i32>
func.func @public() {
  call @called() : () -> ()
  "test.op"() {list = [{a = @in_attribute}, @inner::@from_outside]} : () -> ()
  return
}
module @inner attributes {sym_visibility = "private"} {
  func.func nested @from_outside()
  func.func nested @dead_in_private_table()
}
