//! Common subexpression elimination.

use std::collections::hash_map::Entry;

use ptxir_core::interfaces::{EffectKind, Loop, RegionFlow};
use ptxir_core::{Attr, Block, DominatorTree, Ir, Location, Op, Region, Result, Trait, Value, View};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Pass, pass};

pass! {
    /// Replaces each op by an equal one that dominates it.
    ///
    /// Reads merge only within a block, with no write between them. Convergent ops never merge.
    Cse = "cse" {}
}

impl Pass for Cse {
    fn run(&self, ir: &mut Ir, op: Op) -> Result<()> {
        cse(ir, op);
        Ok(())
    }
}

/// Runs [`Cse`] on the ops inside `root`.
pub fn cse(ir: &mut Ir, root: impl View) {
    Eliminator::default().regions(ir, root.op(), root.op());
}

/// Equal for two ops exactly if one can stand for the other.
type Key = SmallVec<[u32; 10]>;

#[derive(Default)]
struct Eliminator {
    /// The last op with each key, and the place of its block in `open`.
    known: FxHashMap<Key, (Op, usize, Block)>,
    /// The blocks that dominate or enclose the current op, outermost first.
    open: Vec<Block>,
    /// Numbers the stretches of a block in which memory stays the same.
    epochs: u32,
    /// The ops of graph regions that a merge gave other operands, perhaps after they were visited.
    to_revisit: Vec<Op>,
}

/// What an op may do, as far as merging goes.
#[derive(PartialEq)]
enum Behaviour {
    Computes,
    Reads,
    Allocates,
    Writes,
}

impl Eliminator {
    /// `frame` is the nearest op around that is more than control flow: the one that gives an index op its meaning.
    fn regions(&mut self, ir: &mut Ir, op: Op, frame: Op) {
        for index in 0..ir.regions(op).len() {
            self.region(ir, ir.regions(op)[index], frame);
        }
    }

    fn region(&mut self, ir: &mut Ir, region: Region, frame: Op) {
        let outside = self.open.len();
        if let Some(block) = ir.only_block(region) {
            self.block(ir, block, frame, !ir.is_graph_region(region));
        } else {
            let tree = DominatorTree::new(ir, region);
            for block in tree.pre_order() {
                while self.open.len() > outside && self.open.last().copied() != tree.immediate_dominator(block) {
                    self.open.pop();
                }
                self.block(ir, block, frame, true);
            }
        }
        self.open.truncate(outside);
    }

    fn block(&mut self, ir: &mut Ir, block: Block, frame: Op, is_ordered: bool) {
        self.open.push(block);
        let (mut epoch, mut next) = (self.new_epoch(), ir.first_op(block));
        let first_to_revisit = self.to_revisit.len();
        while let Some(op) = next {
            next = ir.next_op(op);
            if !ir.regions(op).is_empty() {
                self.enter(ir, op, frame);
            }
            match behaviour(ir, op) {
                Behaviour::Writes => epoch = self.new_epoch(),
                _ if ir.has_trait(op, Trait::Terminator) || ir.has_trait(op, Trait::Symbol) => {}
                _ if !ir.has_used_results(op) => ir.erase_op(op),
                Behaviour::Computes => self.merge(ir, op, block, frame, 0),
                Behaviour::Reads if is_ordered => self.merge(ir, op, block, frame, epoch),
                Behaviour::Reads | Behaviour::Allocates => {}
            }
        }
        while self.to_revisit.len() > first_to_revisit
            && let Some(op) = self.to_revisit.pop()
        {
            let is_mergeable = |op| !ir.has_trait(op, Trait::Terminator) && !ir.has_trait(op, Trait::Symbol);
            if ir.is_live(op) && is_mergeable(op) && behaviour(ir, op) == Behaviour::Computes {
                self.merge(ir, op, block, frame, 0);
            }
        }
    }

    fn enter(&mut self, ir: &mut Ir, op: Op, frame: Op) {
        if ir.has_trait(op, Trait::Isolated) || !ir.is_registered(op) {
            return cse(ir, op);
        }
        let is_control_flow = ir.interface::<RegionFlow>(op).is_some() || ir.interface::<Loop>(op).is_some();
        self.regions(ir, op, if is_control_flow { frame } else { op });
    }

    fn new_epoch(&mut self) -> u32 {
        self.epochs += 1;
        self.epochs
    }

    fn merge(&mut self, ir: &mut Ir, op: Op, block: Block, frame: Op, epoch: u32) {
        let may_ask_frame =
            ir.operands(op).is_empty() && !ir.has_trait(op, Trait::Constant) || !ir.regions(op).is_empty();
        let mut key: Key = smallvec::smallvec![epoch, if may_ask_frame { frame.index() as u32 } else { 0 }];
        encode(ir, op, &mut key);
        let own = (op, self.open.len() - 1, block);
        match self.known.entry(key) {
            Entry::Occupied(entry) if entry.get().0 == op => {}
            Entry::Occupied(entry) if self.open.get(entry.get().1) == Some(&entry.get().2) => {
                let kept = entry.get().0;
                if ir.location(kept) == Location::UNKNOWN {
                    ir.set_location(kept, ir.location(op));
                }
                if ir.parent_region(op).is_some_and(|region| ir.is_graph_region(region)) {
                    let users = ir.results(op).flat_map(|result| ir.users(result));
                    let in_block = |user| ir.ancestors(user).find(|&outer| ir.parent_block(outer) == Some(block));
                    self.to_revisit.extend(users.filter_map(in_block));
                }
                let results: SmallVec<[Value; 2]> = ir.results(kept).collect();
                ir.replace_op(op, &results);
            }
            // A block that is closed never opens again, so its op can be forgotten.
            entry => drop(entry.insert_entry(own)),
        }
    }
}

fn behaviour(ir: &Ir, op: Op) -> Behaviour {
    // Other threads' writes become visible at a convergent op.
    let Some(effects) = ir.effects(op).filter(|_| !ir.walk(op).any(|inner| ir.has_trait(inner, Trait::Convergent)))
    else {
        return Behaviour::Writes;
    };
    let only = |kinds: &[EffectKind]| effects.iter().all(|effect| kinds.contains(&effect.kind));
    match () {
        () if effects.is_empty() => Behaviour::Computes,
        () if only(&[EffectKind::Read]) => Behaviour::Reads,
        () if only(&[EffectKind::Read, EffectKind::Allocate]) => Behaviour::Allocates,
        () => Behaviour::Writes,
    }
}

/// Spells out an op with all that it holds. Values and blocks inside it are named by their order, the rest by their ids.
fn encode(ir: &Ir, root: Op, key: &mut Key) {
    let blocks_of = |op| ir.regions(op).iter().flat_map(|&region| ir.blocks(region));
    let (mut values, mut blocks) = (FxHashMap::<Value, u32>::default(), FxHashMap::<Block, u32>::default());
    for block in ir.walk(root).flat_map(blocks_of) {
        blocks.insert(block, blocks.len() as u32);
        for value in ir.arguments(block).iter().copied().chain(ir.ops(block).flat_map(|op| ir.results(op))) {
            values.insert(value, values.len() as u32);
        }
    }
    let name = |value: &Value| values.get(value).map_or(value.index() as u32, |order| u32::MAX - order);
    let attr = |attr: &Option<Attr>| attr.map_or(u32::MAX, |attr| attr.index() as u32);
    let ty = |value| ir.ty(value).index() as u32;
    for op in ir.walk(root) {
        let operands = ir.operands(op);
        key.extend([ir.name_id(op).index() as u32, attr(&ir.discardable_dictionary(op))]);
        key.extend(ir.properties(op).iter().map(attr));
        push_list(key, ir.results(op).map(ty));
        push_list(key, operands.iter().map(name));
        if ir.has_trait(op, Trait::Commutative) {
            let start = key.len() - operands.len();
            key[start..].sort_unstable();
        }
        if ir.regions(root).is_empty() {
            return;
        }
        push_list(key, ir.successors(op).iter().map(|block| blocks.get(block).copied().unwrap_or(u32::MAX)));
        push_list(key, ir.regions(op).iter().map(|&region| ir.blocks(region).count() as u32));
        for block in blocks_of(op) {
            key.push(ir.ops(block).count() as u32);
            push_list(key, ir.arguments(block).iter().copied().map(ty));
        }
    }
}

fn push_list(key: &mut Key, items: impl ExactSizeIterator<Item = u32>) {
    key.push(items.len() as u32);
    key.extend(items);
}
