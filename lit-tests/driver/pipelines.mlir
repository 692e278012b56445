// RUN: ptx-opt %s -cse --canonicalize=max-iterations=3 -cse --dump-pass-pipeline 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: builtin.module(cse,canonicalize{max-iterations=3 {{.*}}},cse)

// RUN: ptx-opt < %s --pass-pipeline='builtin.module(func.func(cse))' | FileCheck %s --check-prefix=OUTER
// OUTER: arith.muli %0, %0
// OUTER: arith.muli %0, %1
// RUN: ptx-opt %s -p 'builtin.module(builtin.module(any(cse)))' | FileCheck %s --check-prefix=INNER
// INNER: arith.muli %0, %1
// INNER: arith.muli %0, %0

// RUN: not ptx-opt %s --canonicalise 2>&1 | FileCheck %s --check-prefix=FLAG
// FLAG: '--canonicalize'
// RUN: not ptx-opt %s -p 'builtin.module(cse,inlin)' 2>&1 | FileCheck %s --check-prefix=PASS
// PASS: error: 'inlin' does not refer to a registered pass; did you mean 'inline'?
// RUN: not ptx-opt %s -p 'builtin.module(func.fun(cse))' 2>&1 | FileCheck %s --check-prefix=ANCHOR
// ANCHOR: 'func.fun', which is not an op; did you mean 'func.func'?
// RUN: not ptx-opt %s -p 'builtin.module(scf.for(cse))' 2>&1 | FileCheck %s --check-prefix=OPEN
// OPEN: 'scf.for', which is not isolated
// RUN: not ptx-opt %s -p 'func.func(cse)' 2>&1 | FileCheck %s --check-prefix=ROOT
// ROOT: can't run 'func.func' pass manager on 'builtin.module' op
// RUN: not ptx-opt %s -p 'any(cse)' --dce 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: '--pass-pipeline' can't be used with

// RUN: ptx-opt --list-passes | FileCheck %s --check-prefix=LIST
// LIST: --canonicalize
// LIST: max-iterations=10: The most rounds
// RUN: ptx-opt -show-dialects | FileCheck %s --check-prefix=DIALECTS
// DIALECTS: Available Dialects: affine,arith,builtin,

func.func @outer(%a: i32) -> i32 {
  %0 = arith.addi %a, %a : i32
  %1 = arith.addi %a, %a : i32
  %2 = arith.muli %0, %1 : i32
  return %2 : i32
}
module {
  func.func @inner(%a: i32) -> i32 {
    %0 = arith.addi %a, %a : i32
    %1 = arith.addi %a, %a : i32
    %2 = arith.muli %0, %1 : i32
    return %2 : i32
  }
}
