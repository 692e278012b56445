//! Keeping a cell that a loop updates in a carried value.

use ptxir_core::{Builder, Ir, Mapping, Op, Value, View};
use ptxir_dialects::affine::{self, For, Yield};
use ptxir_dialects::memref;

use super::access::{Access, is_plain, varies};
use super::dependence::{Dependences, pairs};
use super::edit::{guarded, move_body, with_inits};
use super::index::Condition;
use super::obstacle::Obstacle;
use super::place::{loaded_from, stored};
use super::range::entry_conditions;

/// Loads each cell that every trip reads and then writes before the loop, carries it in `iter_args`, and stores it
/// after. Unless the loop is known to have a trip, all that goes under an `affine.if`. Gives the loop as it then is.
pub fn promote_accumulators(ir: &mut Ir, dependences: &Dependences, op: For) -> For {
    match promotable(ir, dependences, op) {
        Ok(promotion) if !promotion.cells.is_empty() => promotion.apply(ir, op),
        _ => op,
    }
}

pub(super) struct Promotion {
    /// The accesses of each cell, in order. The first is a load.
    pub(super) cells: Vec<Vec<Op>>,
    pub(super) guard: Vec<Condition>,
}

/// The fixed cells that only plain accesses directly in the loop's block touch.
pub(super) fn promotable(ir: &Ir, dependences: &Dependences, op: For) -> Result<Promotion, Obstacle> {
    let (accesses, mut cells) = (dependences.accesses(ir, op), Vec::<Vec<&Access>>::new());
    _ = pairs(&accesses, &accesses)?;
    for access in accesses.iter().filter(|access| ir.parent_op(access.op) == Some(op.op())) {
        let Some(address) = address_operands(ir, access.op) else { continue };
        match cells.iter_mut().find(|cell| cell[0].is_same_cell(access)) {
            Some(cell) => cell.push(access),
            None if !access.writes && !address.iter().any(|&value| varies(ir, value, op.op())) => {
                cells.push(vec![access])
            }
            None => {}
        }
    }
    let is_alone = |cell: &&Vec<&Access>| {
        let mut others = accesses.iter().filter(|other| cell.iter().all(|own| own.op != other.op));
        cell.iter().any(|access| access.writes)
            && !others.any(|other| cell[0].may_overlap(other, ir, &dependences.aliases, Some(op.op())))
    };
    let cells = cells.iter().filter(is_alone).map(|cell| cell.iter().map(|access| access.op).collect()).collect();
    Ok(Promotion { cells, guard: entry_conditions(ir, op)? })
}

/// The memref and the indices of a plain load or store.
fn address_operands(ir: &Ir, op: Op) -> Option<&[Value]> {
    let skipped = loaded_from(ir, op).map(|_| 0).or(stored(ir, op).map(|_| 1))?;
    Some(&ir.operands(op)[skipped..])
}

impl Promotion {
    /// Replaces the loop by one that carries each cell, after its own values.
    pub(super) fn apply(self, ir: &mut Ir, op: For) -> For {
        let (own, block, mut promoted) = (op.inits(ir).to_vec(), op.block(ir), op);
        let results = guarded(&mut Builder::before(ir, op), &self.guard, &own, |b| {
            let loads: Vec<Op> = self.cells.iter().map(|cell| copy_out(b, op, cell[0], &mut Mapping::new())).collect();
            let inits: Vec<Value> = own.iter().copied().chain(loads.iter().map(|&load| b.result(load, 0))).collect();
            promoted = with_inits(b, op, &inits);
            let (new_block, results) = (promoted.block(b), promoted.results(b).to_vec());
            let arguments = b.arguments(new_block).to_vec();
            let (kept, added) = arguments.split_at(1 + own.len());
            loads.iter().zip(&results[own.len()..]).for_each(|(&load, &last)| store_back(b, load, last));
            let next = move_body(&mut b.inside(new_block), block, kept);
            let end = Yield::build(&mut b.inside(new_block), &[&next[..], added].concat());
            for (position, (cell, &start)) in self.cells.iter().zip(added).enumerate() {
                let mut current = start;
                for &access in cell {
                    match stored(b, access) {
                        Some(value) => current = value,
                        None => {
                            let read = b.result(access, 0);
                            b.replace_uses(read, current);
                        }
                    }
                    b.erase_op(access);
                }
                b.set_operand(end, own.len() + position, current);
            }
            results[..own.len()].to_vec()
        });
        ir.replace_op(op, &results);
        promoted
    }
}

/// Copies an op whose operands do not vary in the loop, with the ops in the loop that compute them.
fn copy_out(b: &mut Builder, scope: For, op: Op, mapping: &mut Mapping) -> Op {
    for operand in b.operands(op).to_vec() {
        let producer = b.defining_op(operand).filter(|&producer| b.encloses(scope, producer) && is_plain(b, producer));
        if let Some(producer) = producer.filter(|_| mapping.get(operand).is_none()) {
            copy_out(b, scope, producer, mapping);
        }
    }
    b.insert_clone(op, mapping)
}

/// Stores a value in the cell that a plain load reads.
fn store_back(b: &mut Builder, load: Op, value: Value) {
    let (memref, indices) = (b.operands(load)[0], b.operands(load)[1..].to_vec());
    match b.cast::<affine::Load>(load).map(|load| load.map(b).clone()) {
        Some(map) => _ = affine::Store::build(b, value, memref, &indices, &map),
        None => _ = memref::Store::build(b, value, memref, &indices),
    }
}
