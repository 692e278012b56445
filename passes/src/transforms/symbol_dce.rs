//! Removing unused symbols.

use ptxir_core::{Ir, Op, Result, Trait, Visibility, ensure};
use rustc_hash::FxHashSet;

use crate::analysis::symbol_uses::SymbolUses;
use crate::{Pass, pass};

pass! {
    /// Removes the private symbols that nothing public leads to.
    SymbolDce = "symbol-dce" {}
}

impl Pass for SymbolDce {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        ensure!(ir, root, ir.has_trait(root, Trait::SymbolTable), "does not define a symbol table");
        let (mut uses, mut live, mut pending) = (SymbolUses::default(), FxHashSet::default(), vec![root]);
        let is_discardable = |op| op != root && is_discardable(ir, op);
        while let Some(symbol) = pending.pop() {
            if live.insert(symbol) {
                let kept = ir.walk_pruned(symbol, |op| !is_discardable(op));
                pending.extend(
                    kept.filter(|&op| op == symbol || !is_discardable(op))
                        .flat_map(|op| uses.named_by(ir, op))
                        .filter(|&op| is_discardable(op)),
                );
            }
        }
        let is_dead = |op| is_discardable(op) && !live.contains(&op);
        let dead: Vec<Op> = ir.walk_pruned(root, |op| !is_dead(op)).filter(|&op| is_dead(op)).collect();
        ir.erase_ops(&dead);
        Ok(())
    }
}

/// Whether the op is a symbol that only references in the IR can keep alive.
pub(super) fn is_discardable(ir: &Ir, op: Op) -> bool {
    let is_private = |outer| ir.visibility(outer) == Visibility::Private && ir.parent_op(outer).is_some();
    ir.has_trait(op, Trait::Symbol)
        && ir.symbol_name(op).is_some()
        && ir.parent_op(op).is_some_and(|parent| ir.has_trait(parent, Trait::SymbolTable))
        && !ir.has_used_results(op)
        && ir.ancestors(op).take_while(|&outer| outer == op || ir.has_trait(outer, Trait::SymbolTable)).any(is_private)
}
