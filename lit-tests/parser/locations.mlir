// RUN: ptx-opt %s --allow-unregistered-dialect --verify-roundtrip --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s
// RUN: ptx-opt %s --allow-unregistered-dialect --mlir-print-debuginfo | FileCheck %s --check-prefix=ALIASED

// CHECK: "t.here"() : () -> () loc("{{.*}}locations.mlir":5:1)
"t.here"() : () -> ()
// CHECK: loc("a.py":1:2 to :9)
"t.range"() : () -> () loc("a.py":1:2 to 1:9)
// CHECK: loc(callsite("f"("a.py":1:2) at unknown))
"t.call"() : () -> () loc(callsite("f"("a.py":1:2) at unknown))
// CHECK: loc(fused<"why">["a", "b"])
"t.fused"() : () -> () loc(fused<"why">["a", unknown, "b", "a"])

// An op's or an argument's alias may be defined after it.
// CHECK: ^bb0(%arg0: i1 loc("late.py":3:4)):
// CHECK: loc("late.py":3:4)
// ALIASED: #[[LATE:loc[0-9]+]] = loc("late.py":3:4)
// ALIASED: }) : () -> () loc(#[[LATE]])
"t.late"() ({ ^entry(%x: i1 loc(#late)): }) : () -> () loc(#late)
#late = loc("late.py":3:4)
