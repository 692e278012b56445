//! Visiting nested ops, without recursion or allocation.

use std::iter::successors;

use rustc_hash::FxHashSet;

use super::Ir;
use crate::{Block, Op, Region, Value, View};

impl Ir {
    /// The op and every op inside it, each before the ops it holds. Collect them first to edit along the way.
    pub fn walk(&self, root: impl View) -> impl Iterator<Item = Op> {
        self.walk_pruned(root.op(), enter_all)
    }

    /// Like [`walk`](Self::walk), but it enters only the root and the ops that pass `enter`.
    pub fn walk_pruned(&self, root: impl View, mut enter: impl FnMut(Op) -> bool) -> impl Iterator<Item = Op> {
        let root = root.op();
        successors(Some(root), move |&op| {
            let is_entered = self.data(op).flow != 0 && !self.regions(op).is_empty() && (op == root || enter(op));
            match self.next_op(op) {
                Some(next) if !is_entered && op != root => Some(next),
                _ => self.turn(root, op, is_entered),
            }
        })
    }

    /// Where a walk goes from an op that it enters, or that ends its block.
    fn turn(&self, root: Op, mut op: Op, is_entered: bool) -> Option<Op> {
        if let Some(first) = is_entered.then(|| self.first_op_in(self.regions(op))).flatten() {
            return Some(first);
        }
        while op != root {
            if let Some(next) = self.next_sibling(op) {
                return Some(next);
            }
            op = self.parent_op(op)?;
        }
        None
    }

    /// The ops directly inside this one.
    pub fn children(&self, op: impl View) -> impl Iterator<Item = Op> {
        self.siblings_from(self.first_op_in(self.regions(op)))
    }

    fn siblings_from(&self, first: Option<Op>) -> impl Iterator<Item = Op> {
        successors(first, |&op| self.next_sibling(op))
    }

    /// The next op with the same parent, in whichever block and region.
    fn next_sibling(&self, op: Op) -> Option<Op> {
        self.next_op(op).or_else(|| {
            let block = self.parent_block(op)?;
            self.first_op_from(self.next_block(block)).or_else(|| {
                let region = &self.regions[self.block_region(block)?.index()];
                self.first_op_in(&self.regions(region.parent?)[region.position as usize + 1..])
            })
        })
    }

    fn first_op_in(&self, regions: &[Region]) -> Option<Op> {
        regions.iter().find_map(|&region| self.first_op_from(self.entry_block(region)))
    }

    fn first_op_from(&self, block: Option<Block>) -> Option<Op> {
        successors(block, |&block| self.next_block(block)).find_map(|block| self.first_op(block))
    }

    /// The op and every op inside it, each after the ops it holds.
    pub fn post_order(&self, root: impl View) -> Vec<Op> {
        self.list_post_order(root.op(), &mut enter_all)
    }

    /// Like [`post_order`](Self::post_order), but it enters only the root and the ops that pass `enter`.
    pub fn post_order_pruned(&self, root: impl View, mut enter: impl FnMut(Op) -> bool) -> Vec<Op> {
        self.list_post_order(root.op(), &mut enter)
    }

    fn list_post_order(&self, root: Op, enter: &mut dyn FnMut(Op) -> bool) -> Vec<Op> {
        let (mut order, mut open) = (Vec::new(), Vec::new());
        for op in self.walk_pruned(root, enter) {
            let parent = self.parent_op(op);
            while let Some(finished) = open.pop_if(|top| Some(*top) != parent) {
                order.push(finished);
            }
            open.push(op);
        }
        order.extend(open.into_iter().rev());
        order
    }

    /// The values from outside the op that ops inside it use, in the order of their first use.
    pub fn captures(&self, op: impl View) -> Vec<Value> {
        self.captures_of(op.op())
    }

    fn captures_of(&self, op: Op) -> Vec<Value> {
        let mut seen = FxHashSet::default();
        let used = self.walk(op).skip(1).flat_map(|inner| self.operands(inner)).copied();
        used.filter(|&value| seen.insert(value) && !self.is_defined_inside(value, op)).collect()
    }
}

fn enter_all(_: Op) -> bool {
    true
}
