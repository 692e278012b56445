//! Checks terminators, successors and symbol names: the rules that hold for unregistered ops too.

use rustc_hash::FxHashMap;

use crate::ir::Parts;
use crate::{Diagnostic, Ir, Op, Result, Trait, ensure};

#[inline]
pub(super) fn verify(ir: &Ir, parts: &Parts) -> Result<()> {
    let has = |wanted| parts.def.is_some_and(|def| def.traits.contains(wanted));
    let is_plain = parts.is_flat && !(has(Trait::Terminator) | has(Trait::Symbol) | has(Trait::SymbolTable));
    if is_plain { Ok(()) } else { rules(ir, parts.op) }
}

#[inline(never)]
fn rules(ir: &Ir, op: Op) -> Result<()> {
    let is_last = ir.next_op(op).is_none();
    ensure!(ir, op, is_last || !ir.has_trait(op, Trait::Terminator), "must be the last operation in the parent block");
    for &successor in ir.successors(op) {
        ensure!(ir, op, is_last, "has successors, so it must terminate its parent block");
        let region = ir.parent_region(op).filter(|_| ir.is_block_live(successor));
        let region = region.filter(|&region| ir.block_region(successor) == Some(region));
        ensure!(ir, op, region.is_some(), "branches to a block of another region");
        let to_entry = region.and_then(|region| ir.entry_block(region)) == Some(successor);
        ensure!(ir, op, !to_entry, "branches to its region's entry block, which may not have predecessors");
    }
    if !ir.regions(op).is_empty() {
        terminators(ir, op)?;
    }
    if ir.has_trait(op, Trait::Symbol) {
        symbol(ir, op)?;
    }
    if ir.has_trait(op, Trait::SymbolTable) {
        unique_names(ir, op)?;
    }
    Ok(())
}

fn terminators(ir: &Ir, op: Op) -> Result<()> {
    let may_omit = !ir.is_registered(op) || ir.has_trait(op, Trait::NoTerminator);
    for &region in ir.regions(op).iter().filter(|&&region| !(may_omit && ir.only_block(region).is_some())) {
        for block in ir.blocks(region) {
            let Some(last) = ir.last_op(block) else {
                return Err(Diagnostic::error(ir.location(op), "empty block: expect at least a terminator"));
            };
            if ir.is_registered(last) && !ir.has_trait(last, Trait::Terminator) {
                let message = format!("block with no terminator, ends with '{}'", ir.name(last));
                return Err(Diagnostic::error(ir.location(last), message));
            }
        }
    }
    Ok(())
}

fn symbol(ir: &Ir, op: Op) -> Result<()> {
    if let Some(visibility) = ir.attr(op, "sym_visibility") {
        let is_known = matches!(visibility.as_str(ir), Some("public" | "private" | "nested"));
        ensure!(ir, op, is_known, r#"visibility expected to be one of ["public", "private", "nested"]"#);
    }
    let parent = ir.parent_op(op).filter(|&parent| ir.is_registered(parent) && ir.symbol_name(op).is_some());
    let in_table = parent.is_none_or(|parent| ir.has_trait(parent, Trait::SymbolTable));
    ensure!(ir, op, in_table, "symbol's parent must have the SymbolTable trait");
    Ok(())
}

fn unique_names(ir: &Ir, table: Op) -> Result<()> {
    let mut seen = FxHashMap::default();
    for op in ir.children(table) {
        if let Some(name) = ir.symbol_name(op)
            && let Some(first) = seen.insert(name, op)
        {
            return Err(Diagnostic::error(ir.location(op), format!("redefinition of symbol named '{name}'"))
                .with_note(ir.location(first), "see existing symbol definition here"));
        }
    }
    Ok(())
}

/// Checks that a branch passes what its successors take.
pub(super) fn verify_branch(ir: &Ir, op: Op) -> Result<()> {
    for (index, &successor) in ir.successors(op).iter().enumerate() {
        let Some(passed) = ir.successor_operands(op, index) else { continue };
        let taken = ir.arguments(successor);
        let (given, wanted) = (passed.len(), taken.len());
        ensure!(
            ir,
            op,
            given == wanted,
            "branch has {given} operands for successor #{index}, but target block has {wanted}"
        );
        if let Some(position) = passed.iter().zip(taken).position(|(&a, &b)| ir.ty(a) != ir.ty(b)) {
            return Err(ir.error(op, format_args!("type mismatch for bb argument #{position} of successor #{index}")));
        }
    }
    Ok(())
}
