//! Common subexpression elimination.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use ptxir_core::interfaces::{EffectKind, Loop, RegionFlow};
use ptxir_core::{Attr, Block, DominatorTree, Ir, Location, Op, Region, Result, Trait, Value, View};
use rustc_hash::{FxBuildHasher, FxHashMap};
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
type Key = Vec<u32>;

/// An op that later ones may be replaced by. Its key is spelled out again when needed, to keep the table small.
#[derive(Clone, Copy)]
struct Known {
    op: Op,
    hash: u32,
    /// The place of its block in `open`.
    depth: u32,
    /// What an equal op must have in common with it: the epoch of a read, or the frame of an op that may ask for it.
    setting: (u32, Option<Op>),
}

impl Known {
    /// The table takes a bucket from the lowest bits and a tag from the highest.
    fn wide_hash(&self) -> u64 {
        u64::from(self.hash) << 32 | u64::from(self.hash)
    }
}

#[derive(Default)]
struct Eliminator {
    known: HashTable<Known>,
    /// Room for the keys of the current op and of a known one.
    keys: (Key, Key),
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
                Behaviour::Computes => self.merge(ir, op, frame, 0),
                Behaviour::Reads if is_ordered => self.merge(ir, op, frame, epoch),
                Behaviour::Reads | Behaviour::Allocates => {}
            }
        }
        while self.to_revisit.len() > first_to_revisit
            && let Some(op) = self.to_revisit.pop()
        {
            let is_mergeable = |op| !ir.has_trait(op, Trait::Terminator) && !ir.has_trait(op, Trait::Symbol);
            if ir.is_live(op) && is_mergeable(op) && behaviour(ir, op) == Behaviour::Computes {
                self.merge(ir, op, frame, 0);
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

    fn merge(&mut self, ir: &mut Ir, op: Op, frame: Op, epoch: u32) {
        let may_ask_frame =
            ir.operands(op).is_empty() && !ir.has_trait(op, Trait::Constant) || !ir.regions(op).is_empty();
        let (setting, (key, other_key)) = ((epoch, may_ask_frame.then_some(frame)), &mut self.keys);
        encode(ir, op, key);
        let hash = FxBuildHasher.hash_one((setting, &key)) as u32;
        let own = Known { op, hash, depth: self.open.len() as u32 - 1, setting };
        let is_open = |known: &Known| {
            ir.is_live(known.op) && self.open.get(known.depth as usize).copied() == ir.parent_block(known.op)
        };
        let (mut closed, mut equal) = (None, None);
        for known in self.known.iter_hash_mut(own.wide_hash()).filter(|known| known.hash == hash) {
            if !is_open(known) {
                closed = Some(known);
            } else if known.op == op {
                return;
            } else if known.setting == setting && encode(ir, known.op, other_key) == key {
                equal = Some(known.op);
                break;
            }
        }
        match (equal, closed) {
            (Some(kept), _) => self.replace(ir, op, kept),
            // A block that is closed never opens again, so its op can be forgotten.
            (None, Some(known)) => *known = own,
            (None, None) => _ = self.known.insert_unique(own.wide_hash(), own, Known::wide_hash),
        }
    }

    fn replace(&mut self, ir: &mut Ir, op: Op, kept: Op) {
        if ir.location(kept) == Location::UNKNOWN {
            ir.set_location(kept, ir.location(op));
        }
        if ir.parent_region(op).is_some_and(|region| ir.is_graph_region(region)) {
            let users = ir.results(op).flat_map(|result| ir.users(result));
            let in_block = |user| ir.ancestors(user).find(|&outer| ir.parent_block(outer) == ir.parent_block(op));
            self.to_revisit.extend(users.filter_map(in_block));
        }
        let results: SmallVec<[Value; 2]> = ir.results(kept).collect();
        ir.replace_op(op, &results);
    }
}

fn behaviour(ir: &Ir, op: Op) -> Behaviour {
    if ir.has_trait(op, Trait::Pure) && !ir.has_trait(op, Trait::Convergent) && ir.regions(op).is_empty() {
        return Behaviour::Computes;
    }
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
fn encode<'k>(ir: &Ir, root: Op, key: &'k mut Key) -> &'k mut Key {
    key.clear();
    if ir.regions(root).is_empty() {
        encode_head(ir, root, key, |value| value.index() as u32);
        return key;
    }
    let blocks_of = |op| ir.regions(op).iter().flat_map(|&region| ir.blocks(region));
    let (mut values, mut blocks) = (FxHashMap::<Value, u32>::default(), FxHashMap::<Block, u32>::default());
    for block in ir.walk(root).flat_map(blocks_of) {
        blocks.insert(block, blocks.len() as u32);
        for value in ir.arguments(block).iter().copied().chain(ir.ops(block).flat_map(|op| ir.results(op))) {
            values.insert(value, values.len() as u32);
        }
    }
    let name = |value: &Value| values.get(value).map_or(value.index() as u32, |order| u32::MAX - order);
    for op in ir.walk(root) {
        encode_head(ir, op, key, name);
        push_list(key, ir.successors(op).iter().map(|block| blocks.get(block).copied().unwrap_or(u32::MAX)));
        push_list(key, ir.regions(op).iter().map(|&region| ir.blocks(region).count() as u32));
        for block in blocks_of(op) {
            key.push(ir.ops(block).count() as u32);
            push_list(key, ir.arguments(block).iter().map(|&value| ir.ty(value).index() as u32));
        }
    }
    key
}

/// Spells out an op without its regions and successors.
fn encode_head(ir: &Ir, op: Op, key: &mut Key, name: impl Fn(&Value) -> u32) {
    let attr = |attr: &Option<Attr>| attr.map_or(u32::MAX, |attr| attr.index() as u32);
    let operands = ir.operands(op);
    key.extend([ir.name_id(op).index() as u32, attr(&ir.discardable_dictionary(op))]);
    key.extend(ir.properties(op).iter().map(attr));
    push_list(key, ir.results(op).map(|value| ir.ty(value).index() as u32));
    push_list(key, operands.iter().map(name));
    if ir.has_trait(op, Trait::Commutative) {
        let start = key.len() - operands.len();
        key[start..].sort_unstable();
    }
}

fn push_list(key: &mut Key, items: impl ExactSizeIterator<Item = u32>) {
    key.push(items.len() as u32);
    key.extend(items);
}
