// RUN: demo-opt %s --split-input-file --verify-diagnostics --remarks --check-timing=period=10

// expected-remark @+1 {{the longest path takes 9}}
circuit.module @counter {
  %one = arith.constant 1 : i8
  %count = circuit.register %next on <"core"> : i8
  %next = arith.addi %count, %one : i8
  %inverse = circuit.nand %next, %next : i8
  circuit.output %inverse : i8
}

// -----

// expected-error @+1 {{needs a period of 11, but has 10}}
circuit.module @slow {
^bb0(%x: i8):
  %0 = arith.xori %1, %x : i8
  %1 = arith.addi %x, %x : i8
}

// -----

circuit.module @latch {
^bb0(%set: i1, %reset: i1):
  // expected-error @+1 {{a loop that has no register}}
  %q = circuit.nand %set, %not_q : i1
  %not_q = circuit.nand %reset, %q : i1
}

// -----

// The stock verifier allows such a loop only in a graph region.
func.func @latch(%set: i1, %reset: i1) {
  // expected-error @+1 {{does not dominate this use}}
  %q = circuit.nand %set, %not_q : i1
  // expected-note @+1 {{defined here}}
  %not_q = circuit.nand %reset, %q : i1
  return
}

// -----

circuit.module @stopped {
  // expected-error @+1 {{'circuit.clock' needs a positive divider}}
  %0 = circuit.register %0 on <"core" / 0> : i1
}
