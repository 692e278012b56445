// RUN: demo-opt %s --verify-roundtrip --cse --dce | FileCheck %s

// The two gates are one, though the register uses the later. The loop that reaches no output goes whole.
// CHECK-LABEL: circuit.module @toggle
// CHECK-NEXT: ^bb0(%arg0: i1):
// CHECK-NEXT:   %0 = circuit.register %1 on <"core"> : i1
// CHECK-NEXT:   %1 = circuit.nand %0, %arg0 : i1
// CHECK-NEXT:   circuit.output %1, %1 : i1, i1
circuit.module @toggle {
^bb0(%enable: i1):
  %state = circuit.register %again on <"core"> : i1
  %flipped = circuit.nand %state, %enable : i1
  %again = circuit.nand %state, %enable : i1
  %unseen = circuit.register %echo on <"core"> : i1
  %echo = circuit.nand %unseen, %unseen : i1
  circuit.output %flipped, %again : i1, i1
}

// Equal registers merge if they have one clock, and so do the gates that follow them, wherever those stand.
// CHECK-LABEL: circuit.module @clocks
// CHECK-NEXT: ^bb0(%arg0: i8):
// CHECK-NEXT:   %0 = arith.xori %1, %2 : i8
// CHECK-NEXT:   %1 = circuit.register %arg0 on <"core"> : i8
// CHECK-NEXT:   %2 = circuit.register %arg0 on <"core" / 2> : i8
// CHECK-NEXT:   circuit.output %0, %0 : i8, i8
circuit.module @clocks {
^bb0(%data: i8):
  %x = arith.xori %a, %slow : i8
  %y = arith.xori %b, %slow : i8
  %a = circuit.register %data on <"core"> : i8
  %b = circuit.register %data on <"core" / 1> : i8
  %slow = circuit.register %data on <"core" / 2> : i8
  circuit.output %x, %y : i8, i8
}
