use ptxir_dialects::interpreter::FaultKind::*;

use crate::{faults, gives};

#[test]
fn structured_loops_carry_values() {
    gives(
        "8 | 13 | 3 | 16 | 24",
        "func.func @main() -> (index, index, i8, index, index) { CONSTANTS
          %six = arith.constant 6 : index
          %fib:2 = scf.for %i = %c0 to %six step %c1 iter_args(%a = %c0, %b = %c1) -> (index, index) {
            %sum = arith.addi %a, %b : index
            scf.yield %b, %sum : index, index
          }
          %low = arith.constant 100 : i8  %high = arith.constant 250 : i8  %step = arith.constant 50 : i8
          %zero = arith.constant 0 : i8  %one = arith.constant 1 : i8
          %trips = scf.for unsigned %i = %low to %high step %step iter_args(%n = %zero) -> i8 : i8 {
            %next = arith.addi %n, %one : i8
            scf.yield %next : i8
          }
          %power = scf.while (%x = %c1) : (index) -> index {
            %small = arith.cmpi slt, %x, %fib#1 : index
            scf.condition(%small) %x : index
          } do { ^bb0(%x: index):
            %twice = arith.muli %x, %c2 : index
            scf.yield %twice : index
          }
          %product = scf.parallel (%i, %j) = (%c1, %c1) to (%c3, %c4) step (%c1, %c2) init (%c1) -> index {
            %term = arith.maxsi %i, %j : index
            %odd = arith.cmpi eq, %term, %c3 : index
            %factor = arith.select %odd, %i, %term : index
            %more = arith.addi %factor, %c0 : index
            %scaled = scf.index_switch %j -> index case 1 { scf.yield %more : index } default {
              %sum = arith.addi %i, %c2 : index
              scf.yield %sum : index
            }
            scf.reduce(%scaled : index) { ^bb0(%a: index, %b: index):
              %both = arith.muli %a, %b : index
              scf.reduce.return %both : index
            }
          }
          return %fib#0, %fib#1, %trips, %power, %product : index, index, i8, index, index
        }",
    );
}

#[test]
fn branches_pass_their_operands_all_at_once() {
    gives(
        "2 | 1",
        "func.func @main() -> (index, index) { CONSTANTS
          cf.br ^loop(%c1, %c2, %c0 : index, index, index)
        ^loop(%a: index, %b: index, %n: index):
          %next = arith.addi %n, %c1 : index
          %flag = arith.index_cast %n : index to i32
          cf.switch %flag : i32, [default: ^loop(%b, %a, %next : index, index, index), 3: ^end]
        ^end:
          return %a, %b : index, index
        }",
    );
}

#[test]
fn each_call_has_its_own_values() {
    gives(
        "24",
        "func.func @factorial(%n: index) -> index { CONSTANTS
          %done = arith.cmpi eq, %n, %c0 : index
          %result = scf.if %done -> index { scf.yield %c1 : index } else {
            %less = arith.subi %n, %c1 : index
            %rest = func.call @factorial(%less) : (index) -> index
            %product = arith.muli %n, %rest : index
            scf.yield %product : index
          }
          return %result : index
        }
        func.func @main() -> index { CONSTANTS
          %f = func.constant @factorial : (index) -> index
          %result = func.call_indirect %f(%c4) : (index) -> index
          return %result : index
        }",
    );
}

#[test]
fn affine_ops_round_down() {
    gives(
        "-3 | 2 | -2 | 1 | 1 | -7 | 12 | 5.0",
        "func.func @main() -> (index, index, index, index, index, index, index, f32) { CONSTANTS
          %x = arith.constant -7 : index
          %quotient = affine.apply affine_map<(d0) -> (d0 floordiv 3)>(%x)
          %remainder = affine.max affine_map<(d0) -> (d0 mod 3, d0 ceildiv 3)>(%x)
          %digits:3 = affine.delinearize_index %x into (2, 3) : index, index, index
          %whole = affine.linearize_index [%digits#0, %digits#1, %digits#2] by (2, 3) : index
          %sum = affine.for %i = max affine_map<()[s0] -> (s0, 1)>()[%x] to 9 step 2 iter_args(%s = %c0) -> index {
            %term = affine.if affine_set<(d0) : (d0 - 4 >= 0, d0 mod 2 - 1 == 0)>(%i) -> index {
              affine.yield %i : index
            } else { affine.yield %c0 : index }
            %next = arith.addi %s, %term : index
            affine.yield %next : index
          }
          %most = affine.parallel (%i, %j) = (0, 1) to (3, min(4, 7)) reduce (\"maximumf\") -> f32 {
            %both = affine.apply affine_map<(d0, d1) -> (d0 + d1)>(%i, %j)
            %int = arith.index_cast %both : index to i32
            %float = arith.sitofp %int : i32 to f32
            affine.yield %float : f32
          }
          %last = arith.subi %digits#2, %c1 : index
          return %quotient, %remainder, %digits#0, %digits#1, %last, %whole, %sum, %most
            : index, index, index, index, index, index, index, f32
        }",
    );
}

#[test]
fn a_graph_runs_each_node_in_the_loops_that_it_depends_on() {
    // The counter is bumped once for each row, and once for a loop without trips. The load in that loop never runs.
    gives(
        "18 | 4",
        "func.func @main() -> (index, memref<i64>) { CONSTANTS
          %counter = memref.alloc() : memref<i64>
          %empty = memref.alloc() : memref<0xindex>
          %zero = arith.constant 0 : i64  %one = arith.constant 1 : i64
          memref.store %zero, %counter[] : memref<i64>
          %total = loop.graph -> index {
            %rows_done, %all = loop.end %i : index carry(%row : index)
            %i, %so_far = loop.range %c3 : index carry(%c0 : index)
            %bumped = loop.do after(%i : index) {
              %old = memref.atomic_rmw addi %one, %counter[] : (i64, memref<i64>) -> i64
            }
            %j, %sum = loop.range %c4 : index carry(%so_far : index)
            %term = arith.muli %i, %j : index
            %next = arith.addi %sum, %term : index
            %row_done, %row = loop.end %j : index carry(%next : index) after(%bumped : none)
            %k, %kept = loop.range %c0 : index carry(%all : index)
            %once = loop.do { %old = memref.atomic_rmw addi %one, %counter[] : (i64, memref<i64>) -> i64 }
            %outside = memref.load %empty[%c0] : memref<0xindex>
            %none_done, %last = loop.end %k : index carry(%outside : index) after(%once : none)
            loop.sink %last : index
          }
          return %total, %counter : index, memref<i64>
        }",
    );
}

#[test]
fn one_end_closes_several_loops() {
    gives(
        "12",
        "func.func @main() -> index { CONSTANTS
          %count = loop.graph -> index {
            %i, %outer = loop.range %c3 : index carry(%c0 : index)
            %j, %inner = loop.range %c4 : index carry(%outer : index)
            %next = arith.addi %inner, %c1 : index
            %done, %last = loop.end_all %i, %j : index, index carry(%next : index)
            loop.sink %last : index
          }
          return %count : index
        }",
    );
}

#[test]
fn poison_is_a_fault_only_where_it_decides_something() {
    let with = |rest: &str| {
        format!(
            "func.func @main() -> index {{ CONSTANTS
              %far = arith.constant 64 : index
              %poison = arith.shli %c1, %far : index
              {rest}
              return %result : index
            }}"
        )
    };
    gives("poison", &with("%result = arith.addi %poison, %c1 : index"));
    gives("2", &with("%result = arith.select %true, %c2, %poison : index"));
    let branch = "%result = arith.constant 0 : index scf.for %i = %c0 to %poison step %c1 {}";
    faults(Undefined, "'scf.for' op depends on a value that is poison", &with(branch));
    faults(Undefined, "'arith.divsi' op is undefined for 1 and 0", &with("%result = arith.divsi %c1, %c0 : index"));
}

#[test]
fn an_assertion_is_reported_at_its_place_with_the_calls_to_it() {
    let text = "func.func @check(%ok: i1) {\ncf.assert %ok, \"too wide\"\nreturn }
        func.func @main() { %false = arith.constant false\ncall @check(%false) : (i1) -> ()\nreturn }";
    faults(Assertion, "test:2:1: error: 'cf.assert' op failed: too wide", text);
    faults(Assertion, "test:5:1: note: called from here", text);
}

#[test]
fn runaway_programs_stop() {
    faults(Limit, "limit of 100000 steps", "func.func @main() { cf.br ^again ^again: cf.br ^again }");
    faults(Limit, "nests calls and regions more than", "func.func @main() { call @main() : () -> () return }");
    let huge = "func.func @main() { %x = memref.alloc() : memref<4611686018427387904x8xf64> return }";
    faults(Limit, "'memref.alloc' op", huge);
}

#[test]
fn what_cannot_run_is_named() {
    let external = "func.func private @f() func.func @main() { call @f() : () -> () return }";
    faults(Unsupported, "calls 'f', which has no body", external);
    faults(Unsupported, "'i128'", "func.func @main() { %x = arith.constant 1 : i128 return }");
    faults(Arguments, "takes 1 arguments, but is given 0", "func.func @main(%x: f32) { return }");
}
