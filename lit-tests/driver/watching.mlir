// RUN: ptx-opt %s -o /dev/null -p 'any(func.func(cse,dce))' --mlir-print-ir-before=cse --mlir-print-ir-after-all 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ALL
// ALL: IR Dump Before Cse (cse)
// ALL-NEXT: func.func @f
// ALL-NEXT: arith.addi
// ALL: IR Dump After Cse (cse)
// ALL-NEXT: func.func @f
// ALL-NEXT: return
// ALL-NOT: Before
// ALL: IR Dump After Dce (dce)

// RUN: ptx-opt %s --sccp --cse --dce --mlir-print-ir-after-all --mlir-print-ir-after-change 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CHANGE
// CHANGE-NOT: Sccp
// CHANGE: IR Dump After Cse (cse)
// CHANGE-NOT: IR Dump

// RUN: not ptx-opt %s -p 'any(cse,func.func(symbol-dce))' --mlir-print-ir-after-failure 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FAILURE
// FAILURE-NOT: Cse
// FAILURE: IR Dump After SymbolDce Failed (symbol-dce)

// RUN: ptx-opt %s --cse --mlir-pass-statistics --mlir-timing 2>&1 | FileCheck %s --check-prefix=REPORT
// REPORT: (S) 4 ops-before
// REPORT-NEXT: (S) 3 ops-after
// REPORT: Execution time report
// REPORT: %) Parser
// REPORT: %) Cse
// REPORT: (100.0%) Total

func.func @f(%a: i32) {
  %0 = arith.addi %a, %a : i32
  return
}
