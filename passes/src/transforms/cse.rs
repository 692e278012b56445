//! Common subexpression elimination.

use ptxir_core::{Ir, Op, Result, Trait, View};
use rustc_hash::FxHashMap;

use crate::{Pass, pass};

pass! {
    /// Replaces each op by an equal one that dominates it.
    Cse = "cse" {}
}

impl Pass for Cse {
    fn run(&self, ir: &mut Ir, op: Op) -> Result<()> {
        cse(ir, op);
        Ok(())
    }
}

/// Runs [`Cse`] on the ops inside `root`.
pub fn cse(ir: &mut Ir, root: impl View) {
    let mut seen = FxHashMap::default();
    for op in ir.walk(root).skip(1).collect::<Vec<_>>() {
        if ir.has_trait(op, Trait::Pure) && ir.regions(op).is_empty() && ir.is_removable(op) {
            let attributes = (ir.properties(op).to_vec(), ir.discardable_dictionary(op));
            let key =
                (ir.parent_block(op), ir.name_id(op), ir.operands(op).to_vec(), ir.types(ir.results(op)), attributes);
            let first = *seen.entry(key).or_insert(op);
            if first != op {
                ir.replace_op(op, &ir.results(first).to_vec());
            }
        }
    }
}
