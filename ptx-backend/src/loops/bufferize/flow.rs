//! Tensors that loops, branches and calls hand on.
//!
//! A carried tensor whose shape cannot change has one buffer, into which each new value is copied. Any other is handed on
//! as a memref.

use ptxir_core::interfaces::{RegionFlow, Slot};
use ptxir_core::{Builder, InsertPoint, Ir, Op, Region, Trait, Use, Value};
use ptxir_dialects::func::{Call, Func, Return};
use ptxir_dialects::linalg::Structured;
use ptxir_dialects::{cf, scf, tensor};
use ptxir_passes::utils::roots;
use rustc_hash::FxHashSet;

use super::Bufferizer;
use super::tensors::insert_slice;
use crate::loops::arrays::{allocate, copy, duplicate};

/// Whether the arguments of the op's block are tensors that all of its trips see at once.
pub(super) fn shares_arguments(ir: &Ir, op: Op) -> bool {
    ir.is::<scf::Forall>(op)
}

fn slots(ir: &Ir, op: Op) -> Vec<Slot> {
    ir.interface::<RegionFlow>(op).map_or(Vec::new(), |flow| flow.0(op, ir))
}

fn source(ir: &Ir, used: Use) -> Value {
    ir.operands(used.user)[used.index]
}

fn is_static(ir: &Ir, value: Value) -> bool {
    ir.ty(value).static_shape(ir).is_some()
}

/// The ops in which each carried tensor of a dynamic shape provably keeps the shape of an operand.
pub(super) fn shape_keepers(ir: &Ir, func: Func, tensors: &FxHashSet<Value>) -> FxHashSet<Op> {
    let mut keepers = FxHashSet::default();
    for op in ir.post_order(func) {
        let slots = slots(ir, op);
        let keeps = |slot: &Slot| {
            let is_first = |used: &Use| used.user == op;
            let leads_back = |used: &Use| {
                let origin = shape_origin(ir, source(ir, *used), &keepers);
                slot.targets.contains(&forwarded(ir, &slots, origin).unwrap_or(origin))
            };
            let is_alias = forwarded(ir, &slots, slot.targets[0]).is_some();
            is_alias || (slot.sources.iter().any(is_first) && slot.sources.iter().all(|s| is_first(s) || leads_back(s)))
        };
        let mut dynamic =
            slots.iter().filter(|slot| tensors.contains(&slot.targets[0]) && !is_static(ir, slot.targets[0]));
        if !slots.is_empty() && dynamic.all(keeps) {
            keepers.insert(op);
        }
    }
    keepers
}

/// The carried value that `value` is only another name for, as in the second region of an `scf.while`.
fn forwarded(ir: &Ir, slots: &[Slot], value: Value) -> Option<Value> {
    let only_source = |slot: &Slot| (slot.sources.len() == 1).then(|| source(ir, slot.sources[0]));
    let origin = only_source(slots.iter().find(|slot| slot.targets.contains(&value))?)?;
    let is_unique = slots.iter().filter(|slot| only_source(slot) == Some(origin)).count() == 1;
    (is_unique && slots.iter().any(|slot| slot.targets.contains(&origin))).then_some(origin)
}

/// The earliest value that is known to have the shape of this one.
fn shape_origin(ir: &Ir, mut value: Value, keepers: &FxHashSet<Op>) -> Value {
    let earlier = |value: Value| {
        let op = ir.defining_op(value)?;
        let position = ir.results(op).position(|result| result == value)?;
        match op {
            _ if ir.is::<tensor::Insert>(op) || ir.is::<tensor::InsertSlice>(op) => Some(ir.operands(op)[1]),
            _ if let Some(structured) = Structured::of(ir, op) => structured.outputs(ir).get(position).copied(),
            _ if ir.has_trait(op, Trait::Elementwise) && !ir.is::<ptxir_dialects::arith::Select>(op) => {
                ir.operands(op).first().copied()
            }
            _ if let Some(inner) = ir.cast::<scf::For>(op).filter(|_| keepers.contains(&op)) => {
                Some(inner.inits(ir)[position])
            }
            _ => None,
        }
    };
    while let Some(origin) = earlier(value) {
        value = origin;
    }
    value
}

/// Copies each value into its buffer, all at once.
fn assign(b: &mut Builder, mut moves: Vec<(Value, Value)>) {
    moves.retain(|(value, buffer)| value != buffer);
    let overwritten: FxHashSet<Value> = moves.iter().flat_map(|&(_, buffer)| roots(b, buffer)).collect();
    for (value, _) in &mut moves {
        if roots(b, *value).iter().any(|root| overwritten.contains(root)) {
            *value = duplicate(b, *value);
        }
    }
    moves.into_iter().for_each(|(value, buffer)| copy(b, value, buffer, true));
}

impl Bufferizer<'_> {
    /// Handles the op, and says so, if all that it does with its tensors is to hand them on.
    pub(super) fn flow(&mut self, b: &mut Builder, op: Op, keeps_shapes: bool) -> bool {
        match op {
            _ if b.is::<Return>(op) => {
                let tensors = (0..b.operands(op).len()).filter(|&index| self.tensors.contains(&b.operands(op)[index]));
                tensors.collect::<Vec<_>>().into_iter().for_each(|index| self.hand_on(b, Use { user: op, index }));
            }
            _ if let Some(forall) = b.cast::<scf::Forall>(op) => self.forall(b, forall),
            _ if b.interface::<RegionFlow>(op).is_some() => self.carry(b, op, keeps_shapes),
            _ => {
                return b.is::<Call>(op)
                    || b.has_trait(op, Trait::Terminator)
                    || b.is::<tensor::ParallelInsertSlice>(op);
            }
        }
        true
    }

    /// Makes an operand a buffer that whoever receives it may keep.
    fn hand_on(&self, ir: &mut Ir, used: Use) {
        let buffer = self.take(&mut Builder::before(ir, used.user), used.user, used.index);
        ir.set_operand(used.user, used.index, buffer);
    }

    fn carry(&mut self, b: &mut Builder, op: Op, keeps_shapes: bool) {
        let mut slots = slots(b, op);
        slots.retain(|slot| self.tensors.contains(&slot.targets[0]));
        let (owned, handed): (Vec<Slot>, Vec<Slot>) =
            slots.into_iter().partition(|slot| keeps_shapes || is_static(b, slot.targets[0]));
        handed.iter().flat_map(|slot| &slot.sources).for_each(|&used| self.hand_on(b, used));
        let aliases: Vec<bool> = owned.iter().map(|slot| forwarded(b, &owned, slot.targets[0]).is_some()).collect();
        let mut copies: Vec<(Use, Value)> = Vec::new();
        for (slot, is_alias) in owned.iter().zip(aliases) {
            let buffer = match slot.sources.iter().find(|used| used.user == op) {
                Some(first) => self.take(b, op, first.index),
                None if is_alias => source(b, slot.sources[0]),
                None => allocate(b, b.ty(slot.targets[0]), &[]),
            };
            self.tensors.insert(buffer);
            slot.targets.iter().for_each(|&target| b.replace_uses(target, buffer));
            copies.extend(slot.sources.iter().filter(|used| used.user != op).map(|&used| (used, buffer)));
        }
        while let Some(&(Use { user, .. }, _)) = copies.first() {
            let own = copies.extract_if(.., |(used, _)| used.user == user);
            let moves = own.map(|(used, buffer)| (source(b, used), buffer)).collect();
            assign(&mut Builder::before(b, user), moves);
        }
    }

    /// Gives the tensor arguments of a region's later blocks their buffers.
    pub(super) fn branch_arguments(&mut self, b: &mut Builder, region: Region) {
        for block in b.blocks(region).skip(1).collect::<Vec<_>>() {
            let arguments = b.arguments(block).to_vec();
            let tensors: Vec<usize> = (0..arguments.len()).filter(|&n| self.tensors.contains(&arguments[n])).collect();
            if tensors.is_empty() {
                continue;
            }
            let start = InsertPoint::start(b, b.entry_block(region).expect("the region has blocks"));
            let mut buffers = Vec::new();
            for &argument in tensors.iter().map(|&position| &arguments[position]) {
                let ty = b.ty(argument);
                let buffer = is_static(b, argument).then(|| allocate(&mut b.at(start), ty, &[]));
                buffer.into_iter().for_each(|buffer| b.replace_uses(argument, buffer));
                self.tensors.extend(buffer);
                buffers.push(buffer);
            }
            for Use { user, index } in b.predecessors(block).collect::<Vec<_>>() {
                let mut passed = b.successor_operands(user, index).expect("a branch names its operands").to_vec();
                let types = b.types(&arguments);
                let edge = b.add_block(region, &types);
                b.set_successor(user, index, edge);
                let (b, mut moves) = (&mut b.inside(edge), Vec::new());
                for (&position, &buffer) in tensors.iter().zip(&buffers) {
                    match buffer {
                        Some(buffer) => moves.push((passed[position], buffer)),
                        None => passed[position] = duplicate(b, passed[position]),
                    }
                }
                assign(b, moves);
                cf::Br::build(b, &passed, block);
            }
        }
    }

    /// Makes each trip write its slices straight into the results.
    fn forall(&mut self, b: &mut Builder, op: scf::Forall) {
        let (shared, block) = (op.arguments(b).1.to_vec(), op.block(b));
        let first = b.operands(op).len() - shared.len();
        for (position, argument) in shared.into_iter().enumerate() {
            let (buffer, result) = (self.take(b, op, first + position), b.result(op, position));
            self.tensors.insert(buffer);
            [argument, result].into_iter().for_each(|value| b.replace_uses(value, buffer));
        }
        let end = b.last_op(block).expect("a verified block has a terminator");
        for insert in b.children(end).collect::<Vec<_>>() {
            let buffer = b.operands(insert)[1];
            insert_slice(&mut Builder::before(b, end), insert, buffer);
            b.erase_op(insert);
        }
    }
}
