// RUN: ptx-opt %s --print-dominance --print-post-dominance --print-liveness --verify-diagnostics

// ^left and ^right form a loop with two entries.
func.func @irreducible(%c: i1, %a: i32) -> i32 {
  // expected-remark @below {{^bb0 is the entry}}
  // expected-remark @below {{^bb0 is immediately post-dominated by ^bb2}}
  // expected-remark @below {{^bb0 has live-in [] and live-out [v0, v1, v2]}}
  %0 = arith.addi %a, %a : i32
  cf.cond_br %c, ^left, ^right
^left:
  // expected-remark @below {{^bb1 is immediately dominated by ^bb0}}
  // expected-remark @below {{^bb1 is immediately post-dominated by ^bb2}}
  // expected-remark @below {{^bb1 has live-in [v0, v1, v2] and live-out [v0, v1, v2]}}
  scf.if %c {
    %1 = arith.muli %0, %0 : i32
  }
  cf.br ^right
^right:
  // expected-remark @below {{^bb2 is immediately dominated by ^bb0}}
  // expected-remark @below {{^bb2 is immediately post-dominated by ^bb3}}
  // expected-remark @below {{^bb2 has live-in [v0, v1, v2] and live-out [v0, v1, v2]}}
  cf.cond_br %c, ^left, ^exit
^exit:
  // expected-remark @below {{^bb3 is immediately dominated by ^bb2}}
  // expected-remark @below {{^bb3 is post-dominated by no other block}}
  // expected-remark @below {{^bb3 has live-in [v1] and live-out []}}
  return %a : i32
^spin:
  // expected-remark @below {{^bb4 is unreachable}}
  // expected-remark @below {{^bb4 reaches no exit}}
  // expected-remark @below {{^bb4 has live-in [] and live-out []}}
  cf.br ^spin
}
