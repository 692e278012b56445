// RUN: ptx-opt %s --allow-unregistered-dialect --split-input-file --verify-diagnostics

// A module's body and an unknown op's only block are graphs.
%a = "t.op"(%b) : (i32) -> i32
%b = "t.op"(%a, %b) ({
  %c = "t.op"(%c, %b, %later) : (i32, i32, i32) -> i32
}) : (i32, i32) -> i32
%later = "t.op"() : () -> i32

// Nothing is asked of the uses in an unreachable block, and a definition may be written after its use.
func.func @f() -> i32 {
  cf.br ^first
^never:
  %self = arith.addi %self, %x : i32
  cf.br ^second
^second:
  return %x : i32
^first:
  %x = arith.constant 1 : i32
  cf.br ^second
}

// -----

func.func @cycle() {
  // expected-error @+2 {{operand #0 does not dominate this use}}
  // expected-note @+1 {{operand defined here}}
  %a = "t.op"(%a) : (i32) -> i32
  return
}

// -----

// With two blocks, an unknown op's region is no graph.
"t.op"() ({
  // expected-error @+1 {{operand #0 does not dominate this use}}
  "t.use"(%a) : (i32) -> ()
  // expected-note @+1 {{operand defined here}}
  %a = "t.branch"()[^next] : () -> i32
^next:
  "t.end"() : () -> ()
}) : () -> ()

// -----

// Only the kind of the defining region matters.
func.func @graph_in_function() {
  // expected-error @+1 {{operand #0 does not dominate this use}}
  "t.graph"() ({ "t.use"(%a) : (i32) -> () }) : () -> ()
  // expected-note @+1 {{operand defined here}}
  %a = arith.constant 1 : i32
  return
}

// -----

func.func @one_arm(%c: i1) -> i32 {
  cf.cond_br %c, ^arm, ^join
^arm:
  // expected-note @+1 {{operand defined here}}
  %a = arith.constant 1 : i32
  cf.br ^join
^join:
  // expected-error @+1 {{operand #0 does not dominate this use}}
  return %a : i32
}

// -----

%outer = arith.constant 1 : i32
// expected-note @+1 {{required by region isolation constraints}}
func.func @isolated() -> i32 {
  // expected-error @+1 {{using value defined outside the region}}
  return %outer : i32
}

// -----

func.func @no_terminator() {
  // expected-error @+1 {{block with no terminator}}
  %a = arith.constant 1 : i32
}

// -----

"t.op"() ({
^entry:
  // expected-error @+1 {{entry block}}
  "t.branch"()[^entry] : () -> ()
}) : () -> ()

// -----

// expected-note @+1 {{see existing symbol definition here}}
func.func private @twice()
// expected-error @+1 {{redefinition of symbol named 'twice'}}
func.func private @twice()
