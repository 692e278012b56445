//! Deliberately wrong passes, put at each stage of the default pipeline.

use ptx_run::{CheckOptions, Checker};
use ptxir_core::{Ir, Op, Result};
use ptxir_passes::{Pass, PassManager, pass};

const ROW_SUMS: &str = "func.func @main(%x: tensor<3x40xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %sums = linalg.reduce ins(%x : tensor<3x40xf32>) outs(%y : tensor<3xf32>) dimensions = [1] (%in: f32, %sum: f32) {
    %next = arith.addf %in, %sum : f32
    linalg.yield %next : f32
  }
  %ratios = arith.divf %y, %sums : tensor<3xf32>
  return %ratios : tensor<3xf32>
}";

pass! {
    /// Exchanges the first two operands of some ops, whether or not they commute.
    SwapOperands = "swap-operands" {
        /// The name of those ops.
        of: String = String::new(),
    }
}

impl Pass for SwapOperands {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        for op in ir.walk(root).filter(|&op| ir.name(op) == self.of).collect::<Vec<_>>() {
            let (first, second) = (ir.operands(op)[0], ir.operands(op)[1]);
            ir.set_operand(op, 0, second);
            ir.set_operand(op, 1, first);
        }
        Ok(())
    }
}

/// Checks the default pipeline, with the operands of `op` swapped just after the pass `after`.
fn check(text: &str, after: &str, op: &str) -> Result<(), String> {
    let (mut ir, module) = ptxir_parser::load(&ptxir_dialects::context(), "test", text).unwrap();
    let mut wrong = PassManager::new();
    wrong.add(SwapOperands { of: op.to_owned() });
    let steps = |ir: &mut Ir| {
        let mut checker = Checker::new(ir, module, &CheckOptions::default())?;
        for (name, pass) in ptxir_backend::pipeline(&Default::default()).split() {
            for pipeline in [&pass].into_iter().chain((name == after).then_some(&wrong)) {
                checker.run(pipeline, ir, module, |one, ir| one.run(ir, module))?;
            }
        }
        Ok(())
    };
    steps(&mut ir).map_err(|error| ptxir_parser::render(&ir, &error, &[]))?;
    assert_eq!(ir.take_reports(), []);
    Ok(())
}

#[test]
fn a_harmless_pass_is_not_blamed() {
    check(ROW_SUMS, "fuse-map-reduce", "arith.addf").unwrap();
}

#[test]
fn a_wrong_pass_is_named_at_any_stage() {
    let stages =
        ["inline", "fuse-map-reduce", "schedule-kernels", "convert-scf-to-cf"].map(|pass| (pass, "arith.divf"));
    for (after, op) in stages.into_iter().chain([("convert-to-ptx", "ptx.div")]) {
        let message = check(ROW_SUMS, after, op).unwrap_err();
        let expected =
            "test:1:1: error: pass 'swap-operands' changed what 'main' computes from sample 0: result #0 at [";
        assert!(message.starts_with(expected), "after {after}: {message}");
    }
}

#[test]
fn kernels_on_tensor_cores_are_checked_on_the_simulator() {
    let text = "func.func @main(%x: tensor<32x32xf16>, %y: tensor<32x32xf32>) -> tensor<32x32xf32> {
      %product = linalg.matmul ins(%x, %x : tensor<32x32xf16>, tensor<32x32xf16>) outs(%y : tensor<32x32xf32>) -> tensor<32x32xf32>
      %less = arith.subf %product, %y : tensor<32x32xf32>
      return %less : tensor<32x32xf32>
    }";
    let message = check(text, "schedule-kernels", "arith.subf").unwrap_err();
    assert!(
        message.contains("pass 'swap-operands' changed") && message.contains("only the simulator runs"),
        "{message}"
    );
}

#[test]
fn a_pass_that_brings_a_fault_is_named_with_the_fault() {
    let text = "func.func @main(%x: memref<8xi32>, %i: index) {
      %ten = arith.constant 10 : index
      %back = arith.subi %ten, %i : index
      %last = arith.constant 7 : index
      %at = arith.minsi %back, %last : index
      %zero = arith.constant 0 : i32
      memref.store %zero, %x[%at] : memref<8xi32>
      return
    }";
    let message = check(text, "select-entry", "arith.subi").unwrap_err();
    assert!(message.contains("pass 'swap-operands' made 'main' fail on sample 0"), "{message}");
    assert!(message.contains("test:7:7: note: 'memref.store' op is out of bounds"), "{message}");
}
