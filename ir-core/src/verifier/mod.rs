//! Checks that IR is well formed: each op against its declaration, then blocks, dominance and symbols.

mod declaration;
mod structure;
mod uses;

use declaration::Precedents;

use crate::interfaces::{Verify, VerifySymbolUses};
use crate::{Ir, NESTING_LIMIT, Op, Result, SymbolTables, ensure};

/// Verifies an op and all that it holds, and returns the first fault.
pub fn verify(ir: &Ir, root: Op) -> Result<()> {
    let (precedents, uses) = (Precedents::new(), uses::Checker::new(ir));
    let mut verifier = Verifier { ir, precedents, uses, wrong_use: Ok(()), symbol_users: Vec::new() };
    verifier.op(root, 0)?;
    verifier.wrong_use?;
    check_symbol_uses(ir, verifier.symbol_users)
}

/// The last part of [`verify`] alone: checks the ops inside `root`, which are otherwise valid, against their symbols.
pub fn verify_symbol_uses(ir: &Ir, root: Op) -> Result<()> {
    let users = ir.walk(root).flat_map(|op| ir.interfaces_of(ir.name_id(op)).map(move |check| (op, check)));
    check_symbol_uses(ir, users)
}

fn check_symbol_uses<'a>(ir: &Ir, users: impl IntoIterator<Item = (Op, &'a VerifySymbolUses)>) -> Result<()> {
    let mut tables = SymbolTables::default();
    let mut users = users.into_iter().filter(|&(op, _)| ir.enclosing_symbol_table(op).is_some());
    users.try_for_each(|(op, check)| check.0(op, ir, &mut tables))
}

struct Verifier<'a> {
    ir: &'a Ir,
    precedents: Precedents,
    uses: uses::Checker<'a>,
    /// The first operand that is not visible. Any fault of an op or block is reported in its place.
    wrong_use: Result<()>,
    symbol_users: Vec<(Op, &'a VerifySymbolUses)>,
}

impl Verifier<'_> {
    #[inline(always)]
    fn op(&mut self, op: Op, depth: usize) -> Result<()> {
        let (ir, parts) = (self.ir, &self.ir.parts(op));
        if let Some(def) = parts.def {
            declaration::verify(ir, parts, def, &mut self.precedents)?;
        }
        structure::verify(ir, parts)?;
        if depth > 0
            && self.wrong_use.is_ok()
            && let Err(fault) = self.uses.operands(parts)
        {
            self.wrong_use = Err(fault);
        }
        if !parts.is_flat {
            self.regions(op, depth + 1)?;
        }
        ir.interfaces_of::<Verify>(parts.name).try_for_each(|verify| verify.run(op, ir))?;
        ir.interfaces_of(parts.name).for_each(|check| self.symbol_users.push((op, check)));
        if parts.is_flat { Ok(()) } else { structure::verify_branch(ir, op) }
    }

    fn regions(&mut self, op: Op, depth: usize) -> Result<()> {
        let ir = self.ir;
        for &region in ir.regions(op) {
            for block in ir.blocks(region) {
                for child in ir.ops(block) {
                    ensure!(ir, child, depth <= NESTING_LIMIT, "is nested deeper than the limit of {NESTING_LIMIT}");
                    self.op(child, depth)?;
                }
            }
            self.uses.forget(region);
        }
        Ok(())
    }
}
