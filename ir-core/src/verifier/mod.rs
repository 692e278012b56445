//! Checks that IR is well formed: each op against its declaration, then blocks, dominance and symbols.

mod declaration;
mod structure;
mod uses;

use crate::interfaces::{Verify, VerifySymbolUses};
use crate::{Ir, NESTING_LIMIT, Op, Result, SymbolTables, ensure};

/// Verifies an op and all that it holds, and returns the first fault.
pub fn verify(ir: &Ir, root: Op) -> Result<()> {
    let mut verifier = Verifier { ir, symbol_users: Vec::new() };
    verifier.op(root, 0)?;
    uses::verify(ir, root)?;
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
    symbol_users: Vec<(Op, &'a VerifySymbolUses)>,
}

impl Verifier<'_> {
    fn op(&mut self, op: Op, depth: usize) -> Result<()> {
        let ir = self.ir;
        ensure!(ir, op, depth <= NESTING_LIMIT, "is nested deeper than the limit of {NESTING_LIMIT}");
        if ir.is_registered(op) {
            declaration::verify(ir, op)?;
        }
        structure::verify(ir, op)?;
        for child in ir.children(op) {
            self.op(child, depth + 1)?;
        }
        let name = ir.name_id(op);
        ir.interfaces_of::<Verify>(name).try_for_each(|verify| verify.run(op, ir))?;
        self.symbol_users.extend(ir.interfaces_of(name).map(|check| (op, check)));
        structure::verify_branch(ir, op)
    }
}
