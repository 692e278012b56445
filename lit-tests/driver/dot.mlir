// RUN: ptx-opt %s --split-input-file --allow-unregistered-dialect --emit=dot | FileCheck %s
// RUN: ptx-opt %s --split-input-file --allow-unregistered-dialect --emit=dot-as-is | FileCheck %s --check-prefix=AS-IS

// Both ops become one kernel, which is drawn where it is called.
// CHECK:      digraph {
// CHECK:      label="func.func @main"
// CHECK-NEXT: [[X:n[0-9]+]] [label="arg0", shape=ellipse]
// CHECK-NEXT: subgraph cluster_
// CHECK-NEXT: label="kernel @main_0"
// CHECK-NEXT: [[FUSED:n[0-9]+]] [label="tensor.map_reduce\n(math.exp)\n(arith.addf)\nline {{[0-9]+}}"]
// CHECK-NEXT: }
// CHECK-NEXT: [[RETURN:n[0-9]+]] [label="func.return
// CHECK:      [[X]] -> [[FUSED]] [label="tensor<8xf32>"]
// CHECK-NEXT: [[FUSED]] -> [[RETURN]]
// AS-IS-NOT:  kernel
// AS-IS:      label="math.exp
// AS-IS-NEXT: label="arith.addf
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = math.exp %x : tensor<8xf32>
  %1 = arith.addf %0, %x : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// CHECK: label="func.func @count"
// CHECK: [[BR:n[0-9]+]] [label="cf.br
// CHECK: [[LOOP:n[0-9]+]] [label="^bb1"
// CHECK: [[COND:n[0-9]+]] [label="cf.cond_br
// CHECK: [[EXIT:n[0-9]+]] [label="^bb2"
// CHECK: [[BR]] -> [[LOOP]] [style=bold, color=blue]
// CHECK: [[COND]] -> [[LOOP]] [style=bold, color=blue, label="0"]
// CHECK: [[COND]] -> [[EXIT]] [style=bold, color=blue, label="1"]
func.func @count(%again: i1) {
  cf.br ^loop
^loop:
  cf.cond_br %again, ^loop, ^exit
^exit:
  return
}

// -----

// Names stay text, and a use may come before its definition.
// CHECK: label="func.func @a\"]; x -> y \\N &amp;lt;\nline
// CHECK: [[FIRST:n[0-9]+]] [label="test.first
// CHECK: [[SECOND:n[0-9]+]] [label="test.second
// CHECK: [[SECOND]] -> [[FIRST]]
// CHECK: [[FIRST]] -> [[SECOND]]
func.func private @"a\22]; x -> y \\N &lt;"()
%0 = "test.first"(%1) : (i1) -> i1
%1 = "test.second"(%0) : (i1) -> i1

// -----

// CHECK:     digraph {
// CHECK-DAG: label="kernel @{{.*}}"; style=filled
// CHECK-DAG: label="ptx.launch @
func.func @main(%m: memref<64xi32>, %x: i32) {
  affine.for %i = 0 to 64 {
    affine.store %x, %m[%i] : memref<64xi32>
  }
  return
}
