//! What the declarations of `tensor.map_reduce` and `tensor.index` cannot say.

use ptxir_core::affine::AffineMap;
use ptxir_core::{Block, DYNAMIC, Ir, Result, Type, View, ensure};

use super::cells::{follows_dynamic_loops, point_count};
use super::{LoopIndex, MapReduce, Slot, fixed_part, inverse_map};

pub(super) fn map_reduce(op: MapReduce, ir: &Ir) -> Result<()> {
    let (parallel, extents) = (op.parallel(ir), op.extents(ir));
    let is_natural = fixed_part(&extents).iter().all(|&extent| extent >= 0);
    ensure!(ir, op, is_natural, "expects loop extents that are not negative");
    let (dynamic, sizes) = (extents.iter().filter(|&&extent| extent == DYNAMIC).count(), op.sizes(ir).len());
    ensure!(ir, op, dynamic == sizes, "expects one size for each dynamic extent");
    ensure!(ir, op, point_count(&extents).is_some(), "has more than 2^56 loop points");
    ensure!(
        ir,
        op,
        op.slot_map_attrs(ir).len() + sizes == ir.operands(op).len(),
        "expects one slot map for each operand"
    );
    ensure!(ir, op, op.result_map_attrs(ir).len() == op.results(ir).len(), "expects one result map for each result");

    let (inits, inputs, extras) = (op.inits(ir), op.inputs(ir), op.extras(ir));
    for (kind, slots, loops) in [("init", &inits, parallel), ("input", &inputs, &extents), ("extra", &extras, parallel)]
    {
        for (number, slot) in slots.iter().enumerate() {
            access(op, ir, &format!("{kind} #{number}"), ir.ty(slot.source), &slot.map, loops)?;
            ensure!(
                ir,
                op,
                slot.is_in_bounds(ir, loops),
                "cannot show that {kind} #{number} is read within its bounds"
            );
        }
    }
    let result_types = ir.types(op.results(ir));
    for (number, (&ty, map)) in result_types.iter().zip(op.result_maps(ir)).enumerate() {
        access(op, ir, &format!("result #{number}"), ty, &map, parallel)?;
        let shape = ty.shape(ir).unwrap_or(&[]);
        let covers = shape.contains(&0) && parallel.contains(&0) || inverse_map(&map, parallel, shape).is_some();
        ensure!(ir, op, covers, "expects the map of result #{number} to reach each cell exactly once");
    }

    let elements = |slots: &[Slot]| slots.iter().map(|slot| slot.element(ir)).collect::<Vec<_>>();
    let accumulators = elements(&inits);
    let after_accumulators = |slots: &[Slot]| [accumulators.clone(), elements(slots)].concat();
    match ir.entry_block(op.combine(ir)) {
        Some(combine) => {
            ensure!(ir, op, !op.is_pointwise(ir), "expects reduction loops for its 'combine'");
            body(op, ir, "combine", combine, &after_accumulators(&inputs), &accumulators)?;
        }
        None => {
            ensure!(ir, op, op.is_pointwise(ir), "expects a 'combine' for its reduction loops");
            let folds = !inits.is_empty() || !inputs.is_empty() || op.merge_block(ir).is_some();
            ensure!(ir, op, !folds, "expects no inits, inputs or 'merge' without reduction loops");
        }
    }
    let has_identities = op.identity_attrs(ir).is_some();
    ensure!(ir, op, op.merge_block(ir).is_some() == has_identities, "expects 'merge' and its identities together");
    if let Some(merge) = op.merge_block(ir) {
        let typed = op.identities(ir).iter().map(|identity| identity.ty(ir)).eq(accumulators.iter().copied().map(Some));
        ensure!(ir, op, typed, "expects one identity of each accumulator's type");
        body(op, ir, "merge", merge, &after_accumulators(&inits), &accumulators)?;
    }
    let yielded: Vec<Type> = result_types.iter().map(|ty| ty.element_or_self(ir)).collect();
    body(op, ir, "post", op.post_block(ir), &after_accumulators(&extras), &yielded)
}

/// Checks that `map` takes the points of `loops` to cells of a value of type `ty`.
fn access(op: MapReduce, ir: &Ir, what: &str, ty: Type, map: &AffineMap, loops: &[i64]) -> Result<()> {
    let shape = if ty.element(ir).is_none() { Some(&[][..]) } else { ty.shape(ir).filter(|_| ty.is_tensor(ir)) };
    let Some(shape) = shape else {
        return Err(ir.error(op, format_args!("expects {what} to be a ranked tensor, or a scalar")));
    };
    let (dims, rank) = (loops.len(), shape.len());
    ensure!(ir, op, map.dims() == dims && map.symbols() == 0, "expects the map of {what} to be over {dims} loops");
    ensure!(ir, op, map.results().len() == rank, "expects the map of {what} to give {rank} coordinates");
    let follows = follows_dynamic_loops(map, loops, shape);
    ensure!(ir, op, follows, "expects the map of {what} to pair each dynamic axis with one dynamic loop");
    Ok(())
}

fn body(op: MapReduce, ir: &Ir, name: &str, block: Block, arguments: &[Type], yielded: &[Type]) -> Result<()> {
    let takes = ir.types(ir.arguments(block)) == arguments;
    ensure!(ir, op, takes, "expects '{name}' to take the accumulators, then an element of each of its slots");
    let Some(terminator) = ir.terminator(block) else {
        return Err(ir.error(op, format_args!("expects '{name}' to end in 'tensor.yield'")));
    };
    let what = if name == "post" { "an element of each result" } else { "a value of each accumulator's type" };
    ensure!(ir, terminator, ir.types(ir.operands(terminator)) == yielded, "in '{name}' must yield {what}");
    Ok(())
}

pub(super) fn loop_index(op: LoopIndex, ir: &Ir) -> Result<()> {
    let holder = ir.ancestors(op.op()).find_map(|inner| Some((ir.cast::<MapReduce>(ir.parent_op(inner)?)?, inner)));
    let Some((holder, inner)) = holder else {
        return Err(ir.error(op, "expects to be inside a 'tensor.map_reduce'"));
    };
    let region = ir.parent_region(inner);
    ensure!(ir, op, region != Some(holder.merge(ir)), "cannot be used in 'merge', which runs at no loop point");
    let loops = if region == Some(holder.post(ir)) { holder.parallel(ir).len() } else { holder.extents(ir).len() };
    let map = op.map(ir);
    let fits = map.dims() == loops && map.symbols() == 0 && map.results().len() == 1;
    ensure!(ir, op, fits, "expects a map from {loops} loops to one index");
    Ok(())
}
