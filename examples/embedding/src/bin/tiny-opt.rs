//! A whole dialect, with one op and a fold, and its own opt tool.

use ptxir_core::constraints::IntLike;
use ptxir_core::interfaces::Folded;
use ptxir_core::{Ir, op};

op! {
    /// Reverses the order of an integer's bits.
    Reverse = "tiny.reverse" {
        operands: { input: IntLike },
        results: { output: IntLike },
        traits: [Pure, SameType],
        syntax: "$input attr-dict `:` type($input)",
        fold: undo_reverse,
    }
}

/// reverse(reverse(x)) => x
fn undo_reverse(outer: Reverse, ir: &Ir) -> Option<Folded> {
    Some(ir.producer::<Reverse>(outer.input(ir))?.input(ir).into())
}

fn main() -> std::process::ExitCode {
    let mut dialects = ptxir_dialects::registry();
    dialects.op::<Reverse>();
    ptx_opt::opt_main(dialects)
}
