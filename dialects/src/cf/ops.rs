//! The dialect's ops.

use ptxir_core::constraints::{AnyType, I1, StrAttr};
use ptxir_core::interfaces::{Branch, Effect, EffectKind, Effects};

use crate::declare::declare;

declare! {
    /// Stops the program with a message unless a condition holds.
    Assert = "cf.assert" {
        operands: { condition: I1 },
        attributes: { message as "msg": StrAttr },
        syntax: "$condition `,` $message attr-dict",
        implements: [Effects(|_, _, effects| effects.push(Effect::new(EffectKind::Write, None)))],
    }

    /// Goes to a block.
    Br = "cf.br" {
        operands: { arguments: [AnyType] },
        successors: { dest: Block },
        traits: [Pure, Terminator],
        syntax: "$dest (`(` $arguments^ `:` type($arguments) `)`)? attr-dict",
        implements: [Branch(|op, ir, _| ir.operand_range(op, 0))],
    }

    /// Goes to one of two blocks.
    CondBr = "cf.cond_br" {
        operands: { condition: I1, true_arguments: [AnyType], false_arguments: [AnyType] },
        attributes: { weights as "branch_weights": Option<ptxir_core::constraints::DenseI32Array> },
        successors: { true_dest: Block, false_dest: Block },
        traits: [Pure, Terminator],
        syntax: "$condition (`weights` `(` $weights^ `)`)? `,`
                 $true_dest (`(` $true_arguments^ `:` type($true_arguments) `)`)? `,`
                 $false_dest (`(` $false_arguments^ `:` type($false_arguments) `)`)? attr-dict",
        implements: [Branch(|op, ir, successor| ir.operand_range(op, 1 + successor))],
    }
}
