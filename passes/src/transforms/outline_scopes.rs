//! Outlines the scopes that are marked for it.

use ptxir_core::builtin::Module;
use ptxir_core::{Attr, InsertPoint, Ir, Op, Result, Trait, View, ensure};
use ptxir_dialects::scf::{ExecuteRegion, Yield};
use rustc_hash::FxHashMap;

use crate::utils::{GeneratedName, Outliner, unique_names};
use crate::{Pass, pass};

/// Marks a scope. A string names the function.
const MARK: &str = "ptxir.outline";

pass! {
    /// Turns each op that has the attribute `ptxir.outline` into a private function and a call.
    ///
    /// Mark an `scf.execute_region` to outline several ops. A string as the attribute's value names the function.
    OutlineScopes = "outline-scopes" on Module {}
}

impl Pass for OutlineScopes {
    fn run(&self, ir: &mut Ir, module: Op) -> Result<()> {
        // Inner modules have symbols of their own.
        let tables: Vec<Op> = ir.walk(module).filter(|&op| ir.has_trait(op, Trait::SymbolTable)).collect();
        tables.into_iter().try_for_each(|table| outline_marked(ir, table))?;
        verify_outlined(ir, module)
    }
}

/// Checks that no op inside `root` is still marked for [`OutlineScopes`].
///
/// # Errors
/// At the first that is.
pub fn verify_outlined(ir: &Ir, root: impl View) -> Result<()> {
    let left = ir.walk(root).find(|&op| ir.attr(op, MARK).is_some());
    left.map_or(Ok(()), |op| Err(ir.error(op, format_args!("has '{MARK}', but was not outlined"))))
}

fn outline_marked(ir: &mut Ir, table: Op) -> Result<()> {
    let own_ops = ir.walk_pruned(table, |op| !ir.has_trait(op, Trait::SymbolTable)).skip(1);
    let scopes: Vec<(Op, Attr)> = own_ops.filter_map(|op| Some((op, ir.attr(op, MARK)?))).collect();
    let mut versions: FxHashMap<&str, usize> = FxHashMap::default();
    let mut hints = Vec::new();
    for &(op, mark) in &scopes {
        let given = mark.as_str(ir).filter(|name| !name.is_empty());
        ensure!(
            ir,
            op,
            given.is_some() || mark == ir.unit_attr(),
            "expects '{MARK}' to be a name, or to have no value"
        );
        hints.push(given.map(str::to_owned).unwrap_or_else(|| {
            let source = ir.ancestors(op).find_map(|outer| ir.symbol_name(outer)).unwrap_or("module");
            let version = versions.entry(source).and_modify(|last| *last += 1).or_default();
            GeneratedName::new(source, "scope", *version).to_string()
        }));
    }

    // Inner scopes go first, so that an outer one sees their calls.
    let mut outliner = Outliner::new(ir, table);
    for (&(op, _), name) in scopes.iter().zip(unique_names(&hints)).rev() {
        outliner.outline(ir, &[op], &name)?;
        ir.set_attr(op, MARK, None);
        unwrap(ir, op);
    }
    Ok(())
}

/// A function needs no `scf.execute_region` around its one block.
fn unwrap(ir: &mut Ir, op: Op) -> Option<()> {
    let block = ir.only_block(ir.cast::<ExecuteRegion>(op)?.body(ir))?;
    ir.cast::<Yield>(ir.last_op(block)?)?;
    let end = ir.inline_block(block, &[], InsertPoint::Before(op));
    let yielded = ir.operands(end).to_vec();
    ir.replace_op(op, &yielded);
    Some(())
}
