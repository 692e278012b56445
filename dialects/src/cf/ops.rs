//! The dialect's ops.

use ptxir_core::constraints::{AnyType, DenseI32Array, I1, StrAttr};
use ptxir_core::interfaces::{Branch, Choice, Effect, EffectKind, Effects};
use ptxir_core::{Ir, Result, ensure};

use super::simplify::{always_holds, has_one_way, merge_blocks};
use crate::declare::declare;
use crate::flow::first_if_true;

declare! {
    /// Stops the program with a message unless a condition holds.
    Assert = "cf.assert" {
        operands: { condition: I1 },
        attributes: { message as "msg": StrAttr },
        syntax: "$condition `,` $message attr-dict",
        implements: [Effects(|_, _, effects| effects.push(Effect::new(EffectKind::Write, None)))],
        patterns: [always_holds],
    }

    /// Goes to a block.
    Br = "cf.br" {
        operands: { arguments: [AnyType] },
        successors: { dest: Block },
        traits: [Pure, Terminator],
        syntax: "$dest (`(` $arguments^ `:` type($arguments) `)`)? attr-dict",
        implements: [Branch(|op, ir, _| ir.operand_range(op, 0))],
        patterns: [merge_blocks],
    }

    /// Goes to one of two blocks.
    CondBr = "cf.cond_br" {
        operands: { condition: I1, true_arguments: [AnyType], false_arguments: [AnyType] },
        attributes: { weights as "branch_weights": Option<DenseI32Array> },
        successors: { true_dest: Block, false_dest: Block },
        traits: [Pure, Terminator],
        syntax: "$condition (`weights` `(` $weights^ `)`)? `,`
                 $true_dest (`(` $true_arguments^ `:` type($true_arguments) `)`)? `,`
                 $false_dest (`(` $false_arguments^ `:` type($false_arguments) `)`)? attr-dict",
        verify: verify_weights,
        implements: [Branch(|op, ir, successor| ir.operand_range(op, 1 + successor)), Choice(first_if_true)],
        patterns: [has_one_way],
    }
}

fn verify_weights(op: CondBr, ir: &Ir) -> Result<()> {
    let weights = op.weights(ir).unwrap_or(&[]);
    ensure!(ir, op, matches!(weights.len(), 0 | 2), "expects number of branch weights to match number of successors");
    ensure!(ir, op, weights != [0, 0], "branch weights cannot be all zero");
    Ok(())
}
