//! Dead code elimination: everything is dead until an effect is found to need it.

use fixedbitset::FixedBitSet;
use ptxir_core::interfaces::{EffectKind, Slot};
use ptxir_core::{Block, InsertPoint, Ir, Op, OpState, Region, Result, Trait, Use, Value, ValueDef, View};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::slots::{block_slots, region_slots};
use crate::id_set::{IdSet, Sweep};
use crate::rewrite::is_unit;
use crate::utils::{Origin, origin, own_effects, roots};
use crate::{Pass, pass};

pass! {
    /// Removes the ops, blocks, block arguments and carried values that no effect needs, even if they form cycles.
    Dce = "dce" {}
}

impl Pass for Dce {
    fn run(&self, ir: &mut Ir, op: Op) -> Result<()> {
        dce(ir, op);
        Ok(())
    }
}

/// Runs [`Dce`] on the ops inside `root`. An op that loses a result is replaced by a new one.
pub fn dce(ir: &mut Ir, root: impl View) {
    let root = root.op();
    erase_unreachable_blocks(ir, root);
    for unit in erase_dead(ir, root) {
        dce(ir, unit);
    }
}

/// Erases the unreachable blocks inside `root` but outside its [units](is_unit).
pub(crate) fn erase_unreachable_blocks(ir: &mut Ir, root: Op) {
    let (mut regions, mut unreachable) = (ir.regions(root).to_vec(), Vec::new());
    while let Some(region) = regions.pop() {
        let reached = ir.only_block(region).is_none().then(|| reachable_blocks(ir, region));
        for block in ir.blocks(region) {
            if reached.as_ref().is_some_and(|reached| !reached.contains(block.index())) {
                unreachable.push(block);
            } else {
                regions.extend(ir.ops(block).filter(|&op| !is_unit(ir, op)).flat_map(|op| ir.regions(op)));
            }
        }
    }
    ir.erase_blocks(&unreachable);
}

fn reachable_blocks(ir: &Ir, region: Region) -> IdSet {
    let mut reached = Sweep::default();
    ir.entry_block(region).inspect(|&entry| reached.mark(entry, entry.index()));
    for block in ir.blocks(region) {
        reached.pass(block, block.index());
        while let Some(block) = reached.pending.pop() {
            ir.block_successors(block).iter().for_each(|&successor| reached.mark(successor, successor.index()));
        }
    }
    reached.marked
}

/// Erases the dead ops and slots inside `root` but outside its units. Returns those units.
pub(crate) fn erase_dead(ir: &mut Ir, root: Op) -> Vec<Op> {
    let ops: Vec<Op> = ir.walk_pruned(root, |op| !is_unit(ir, op)).collect();
    let mut marks = Marks::new(ir, &ops);
    marks.follow_op(ir, root);
    ops[1..].iter().rev().for_each(|&op| marks.pass(ir, op));
    marks.sweep(ir)
}

/// What is known to be live.
struct Marks {
    ops: Sweep<Op>,
    /// The ops that were not live when their turn came, last first.
    doubtful: Vec<Op>,
    units: Vec<Op>,
    /// The slots that could be removed. Their sources are live only if one of their targets is.
    slots: Vec<Slot>,
    live_slots: FixedBitSet,
    slot_of_target: FxHashMap<Value, usize>,
    sources: FxHashSet<Use>,
    /// The ops that free what an op allocates. They are live only if it is.
    frees: FxHashMap<Op, Vec<Op>>,
    pending_values: Vec<Value>,
    root: Op,
}

impl Marks {
    /// `ops` are the root and those inside it, in the order of a walk.
    fn new(ir: &Ir, ops: &[Op]) -> Self {
        let (root, mut live, mut slots, mut units) = (ops[0], Sweep::default(), Vec::new(), Vec::new());
        let mut frees: FxHashMap<Op, Vec<Op>> = FxHashMap::default();
        live.mark(root, root.index());
        for &op in ops {
            if has_own_lasting_effect(ir, op) {
                match freed_allocation(ir, op).filter(|&allocation| ir.encloses(root, allocation)) {
                    Some(allocation) => frees.entry(allocation).or_default().push(op),
                    None => live.mark(op, op.index()),
                }
            }
            if ir.regions(op).is_empty() {
                continue;
            }
            if op != root && is_unit(ir, op) {
                units.push(op);
                continue;
            }
            if op != root {
                slots.extend(region_slots(ir, op));
            }
            let later_blocks = ir.regions(op).iter().flat_map(|&region| ir.blocks(region).skip(1));
            for block in later_blocks.filter(|&block| can_drop_arguments(ir, block)) {
                slots.extend(block_slots(ir, block).unwrap_or_default());
            }
        }
        let targets =
            slots.iter().enumerate().flat_map(|(index, slot)| slot.targets.iter().map(move |&to| (to, index)));
        Self {
            ops: live,
            doubtful: Vec::new(),
            units,
            live_slots: FixedBitSet::with_capacity(slots.len()),
            slot_of_target: targets.collect(),
            sources: slots.iter().flat_map(|slot| slot.sources.iter().copied()).collect(),
            slots,
            frees,
            pending_values: Vec::new(),
            root,
        }
    }

    /// Takes the next op, from the last to the first, and marks all that follows from it among those taken so far.
    fn pass(&mut self, ir: &Ir, op: Op) {
        if !self.ops.pass(op, op.index()) {
            self.doubtful.push(op);
        }
        loop {
            if let Some(value) = self.pending_values.pop() {
                self.follow_value(ir, value);
            } else if let Some(op) = self.ops.pending.pop() {
                self.follow_op(ir, op);
            } else {
                return;
            }
        }
    }

    #[inline]
    fn mark(&mut self, op: Op) {
        self.ops.mark(op, op.index());
    }

    fn follow_value(&mut self, ir: &Ir, value: Value) {
        let producer = ir.defining_op(value);
        producer.inspect(|&op| self.mark(op));
        if producer.is_none_or(|op| !ir.regions(op).is_empty())
            && let Some(&slot) = self.slot_of_target.get(&value)
            && !self.live_slots.put(slot)
        {
            let sources = self.slots[slot].sources.iter();
            self.pending_values.extend(sources.map(|source| ir.operands(source.user)[source.index]));
        }
    }

    fn follow_op(&mut self, ir: &Ir, op: Op) {
        for &free in self.frees.get(&op).map_or(&[][..], Vec::as_slice) {
            self.ops.mark(free, free.index());
        }
        for &region in ir.regions(op) {
            ir.blocks(region).filter_map(|block| ir.terminator(block)).for_each(|end| self.mark(end));
        }
        if op != self.root {
            ir.parent_op(op).inspect(|&parent| self.mark(parent));
            let may_hand_on = !ir.regions(op).is_empty() || ir.next_op(op).is_none();
            let is_needed = |&index: &usize| !(may_hand_on && self.sources.contains(&Use { user: op, index }));
            let operands = ir.operands(op);
            self.pending_values.extend((0..operands.len()).filter(is_needed).map(|index| operands[index]));
        }
    }

    /// Dead operands go first, then the ops that made them, and last the values that they fed.
    fn sweep(self, ir: &mut Ir) -> Vec<Op> {
        let is_live = |op: Op| self.ops.marked.contains(op.index());
        let is_outermost_dead = |&op: &Op| !is_live(op) && ir.parent_op(op).is_some_and(is_live);
        let dead_ops: Vec<Op> = self.doubtful.iter().rev().copied().filter(is_outermost_dead).collect();
        let dead_slots = || self.live_slots.zeroes().map(|slot| &self.slots[slot]);
        let dead_uses: FxHashSet<Use> = dead_slots().flat_map(|slot| slot.sources.iter().copied()).collect();
        let dead_values: FxHashSet<Value> = dead_slots().flat_map(|slot| slot.targets.iter().copied()).collect();

        let mut seen = FxHashSet::default();
        for user in dead_slots().flat_map(|slot| &slot.sources).map(|source| source.user) {
            if is_live(user) && seen.insert(user) {
                erase_operands(ir, user, |index| dead_uses.contains(&Use { user, index }));
            }
        }
        ir.erase_ops(&dead_ops);
        let mut seen = FxHashSet::default();
        for &value in dead_slots().flat_map(|slot| &slot.targets) {
            match ir.value_def(value) {
                ValueDef::Argument(block, _) if seen.insert(block) => {
                    let arguments = ir.arguments(block).to_vec();
                    ir.erase_arguments(block, |index| dead_values.contains(&arguments[index]));
                }
                ValueDef::Result(op, _) => erase_results(ir, op, |result| dead_values.contains(&result)),
                _ => {}
            }
        }
        self.units
    }
}

/// Whether the op must stay for its own sake, whatever its regions hold.
fn has_own_lasting_effect(ir: &Ir, op: Op) -> bool {
    let lasts = |kind| !matches!(kind, EffectKind::Read | EffectKind::Allocate);
    ir.has_trait(op, Trait::Symbol) || own_effects(ir, op).is_none_or(|all| all.iter().any(|effect| lasts(effect.kind)))
}

/// The op that allocated a buffer, if `op` does nothing but free that buffer.
fn freed_allocation(ir: &Ir, op: Op) -> Option<Op> {
    let [effect] = own_effects(ir, op)?[..] else { return None };
    let [root] = roots(ir, effect.on.filter(|_| effect.kind == EffectKind::Free)?)[..] else { return None };
    ir.defining_op(root).filter(|_| origin(ir, root) == Origin::Allocation)
}

/// A branch with a list of successors divides its operands among them in a way of its own, so it is left as it is.
fn can_drop_arguments(ir: &Ir, block: Block) -> bool {
    let has_fixed_successors = |edge: Use| ir.def(edge.user).successors.iter().all(|successor| !successor.variadic);
    !ir.arguments(block).is_empty() && ir.predecessors(block).all(has_fixed_successors)
}

fn erase_operands(ir: &mut Ir, op: Op, is_dead: impl Fn(usize) -> bool) {
    let operands = ir.operands(op).to_vec();
    let kept = |range: std::ops::Range<usize>| -> Vec<Value> {
        range.filter(|&index| !is_dead(index)).map(|index| operands[index]).collect()
    };
    if ir.def(op).segment_sizes.is_none() {
        return ir.set_operands(op, &kept(0..operands.len()));
    }
    // From the last group back, so that positions stay as they were.
    for group in (0..ir.def(op).operands.len()).rev() {
        ir.set_operand_group(op, group, &kept(ir.operand_range(op, group)));
    }
}

fn erase_results(ir: &mut Ir, op: Op, is_dead: impl Fn(Value) -> bool) {
    let kept: Vec<Value> = ir.results(op).filter(|&result| !is_dead(result)).collect();
    let mut state = OpState::like(ir, op);
    state.result_types = kept.iter().map(|&result| ir.ty(result)).collect();
    for old in ir.regions(op).to_vec() {
        let new = ir.new_region();
        ir.move_blocks(old, new);
        state.regions.push(new);
    }
    let smaller = ir.new_op(&state);
    ir.move_op(smaller, InsertPoint::Before(op));
    kept.into_iter().zip(ir.results(smaller)).for_each(|(old, new)| ir.replace_uses(old, new));
    ir.erase_op(op);
}
