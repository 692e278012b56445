// RUN: ptx-opt %s --split-input-file --verify-diagnostics

func.func @no_else(%c: i1) {
  // expected-error @+1 {{must have an else block}}
  %0 = scf.if %c -> i1 { scf.yield %c : i1 }
  return
}

// -----

func.func @wrong_yield(%n: index, %c: i1) {
  // expected-error @+1 {{has type 'i1' at #0 of its yielded values}}
  %0 = scf.for %i = %n to %n step %n iter_args(%x = %n) -> index { scf.yield %c : i1 }
  return
}

// -----

func.func @no_condition() {
  // expected-error @+1 {{to terminate with 'scf.condition'}}
  scf.while : () -> () { scf.yield } do { scf.yield }
  return
}

// -----

func.func @same_case(%n: index) {
  // expected-error @+1 {{duplicate case value: 1}}
  scf.index_switch %n case 1 { scf.yield } case 1 { scf.yield } default {}
  return
}
