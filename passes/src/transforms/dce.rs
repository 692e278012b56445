//! Dead code elimination.

use ptxir_core::{Ir, Op, Result, View};

use crate::{Pass, pass};

pass! {
    /// Removes ops that nothing needs.
    Dce = "dce" {}
}

impl Pass for Dce {
    fn run(&self, ir: &mut Ir, op: Op) -> Result<()> {
        dce(ir, op);
        Ok(())
    }
}

/// Runs [`Dce`] on the ops inside `root`.
pub fn dce(ir: &mut Ir, root: impl View) {
    for op in ir.post_order(root).into_iter().rev().skip(1) {
        if ir.is_live(op) && ir.is_trivially_dead(op) {
            ir.erase_op(op);
        }
    }
}
