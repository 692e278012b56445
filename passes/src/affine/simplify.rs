//! Simplifying maps and sets with the bounds of the loops around them.

use ptxir_core::constraints::{AttrClass, IntegerSetAttr};
use ptxir_core::{Builder, Ir, Op, Result, Type, View};
use ptxir_dialects::affine::{Apply, For, If, Load, Store};
use ptxir_dialects::arith::Constant;

use super::domain::domain;
use super::edit::move_body;
use super::index::{Condition, Index, Reader};
use super::obstacle::require_acyclic;
use super::range::{Range, unproved};
use super::sets::Atom;
use super::write::{materialize, to_map, to_set};
use crate::{Pass, pass};

pass! {
    /// Folds `affine.apply` into the maps that use it, and removes the divisions, bounds and tests that the loops and
    /// branches around them decide.
    AffineSimplifyStructures = "affine-simplify-structures" {}
}

impl Pass for AffineSimplifyStructures {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        for op in ir.walk(root).skip(1).collect::<Vec<_>>() {
            match op {
                _ if !ir.is_live(op) => None,
                _ if let Some(op) = ir.cast::<For>(op) => simplify_for(ir, op),
                _ if let Some(op) = ir.cast::<If>(op) => simplify_if(ir, op),
                _ if ir.is::<Apply>(op) => simplify_map(ir, op, 0),
                _ if ir.is::<Load>(op) => simplify_map(ir, op, 1),
                _ if ir.is::<Store>(op) => simplify_map(ir, op, 2),
                _ => None,
            };
        }
        for op in ir.post_order(root).into_iter().rev() {
            let is_index = ir.is::<Apply>(op) || (ir.is::<Constant>(op) && ir.ty(ir.result(op, 0)) == Type::INDEX);
            if is_index && !ir.has_used_results(op) {
                ir.erase_op(op);
            }
        }
        Ok(())
    }
}

fn simplify_for(ir: &mut Ir, op: For) -> Option<()> {
    let known = domain(ir, op.op());
    let range = Range::of(ir, op).ok()?.simplified(&known);
    match known.rules_out(&range.is_entered()) {
        true => ir.replace_op(op, &Vec::from(op.inits(ir))),
        false => range.assign(ir, op),
    }
    Some(())
}

fn simplify_if(ir: &mut Ir, op: If) -> Option<()> {
    require_acyclic(ir, op.op()).ok()?;
    let (known, mut conditions) = (domain(ir, op.op()), Reader::rewriting(ir).set(op.condition(ir), op.point(ir)));
    conditions.iter_mut().for_each(|Condition { expr, .. }| *expr = known.simplify(expr));
    conditions.iter().all(|condition| condition.expr.is_moderate()).then_some(())?;
    let (is_never, conditions) = (known.rules_out(&conditions), unproved(&known, conditions));
    if is_never || conditions.is_empty() {
        let taken = ir.entry_block(if is_never { op.else_region(ir) } else { op.then_region(ir) });
        let results = taken.map(|block| move_body(&mut Builder::before(ir, op), block, &[]));
        ir.replace_op(op, &results.unwrap_or_default());
        return Some(());
    }
    let (set, operands) = to_set(ir, &conditions);
    ir.set_attr(op, "condition", Some(IntegerSetAttr::make(ir, &set)));
    ir.set_operands(op, &operands);
    Some(())
}

/// For an op whose operands after the first `skipped` are those of its `map`.
fn simplify_map(ir: &mut Ir, op: Op, skipped: usize) -> Option<()> {
    let (kept, operands) = ir.operands(op).split_at(skipped);
    let mut results = Reader::rewriting(ir).map(ir.attr(op, "map")?.as_map(ir)?, operands);
    // An `affine.apply` may take values that are no symbols, and two of those must not be multiplied or divided.
    let has_product = |expr: &Index| expr.any_atom(&mut |atom| matches!(atom, Atom::Product(_)));
    if ir.is::<Apply>(op)
        && (has_product(&results[0])
            || results[0].may_fault()
            || results[0].any_var(|var| ir.defining_op(var.value) == Some(op)))
    {
        return None;
    }
    if results.iter().any(|result| result.size() > result.terms().len()) {
        let known = domain(ir, op);
        results.iter_mut().for_each(|result| *result = known.simplify(result));
    }
    results.iter().all(Index::is_moderate).then_some(())?;
    if ir.is::<Apply>(op) && (results[0].as_var().is_some() || results[0].as_constant().is_some()) {
        let value = materialize(&mut Builder::before(ir, op), &results[0]);
        ir.replace_op(op, &[value]);
        return Some(());
    }
    let (map, operands) = to_map(ir, &results);
    ir.set_operands(op, &[kept, &operands].concat());
    ir.set_attr(op, "map", Some(ir.map_attr(map)));
    Some(())
}
