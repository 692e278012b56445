//! Visiting nested ops, without recursion.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Ir;
use crate::{Op, Value, View};

impl Ir {
    /// The op and every op inside it, each before the ops it holds. Collect them first to edit along the way.
    pub fn walk(&self, root: impl View) -> impl Iterator<Item = Op> {
        self.walk_pruned(root, |_| true)
    }

    /// Like [`walk`](Self::walk), but it enters only the root and the ops that pass `enter`.
    pub fn walk_pruned(&self, root: impl View, mut enter: impl FnMut(Op) -> bool) -> impl Iterator<Item = Op> {
        let root = root.op();
        let mut pending: SmallVec<[Op; 8]> = smallvec::smallvec![root];
        std::iter::from_fn(move || {
            let op = pending.pop()?;
            if op != root
                && let Some(next) = self.next_op(op)
            {
                pending.push(next);
            }
            if !self.regions(op).is_empty() && (op == root || enter(op)) {
                let start = pending.len();
                let blocks = self.regions(op).iter().flat_map(|&region| self.blocks(region));
                pending.extend(blocks.filter_map(|block| self.first_op(block)));
                pending[start..].reverse();
            }
            Some(op)
        })
    }

    /// The op and every op inside it, each after the ops it holds.
    pub fn post_order(&self, root: impl View) -> Vec<Op> {
        let (mut order, mut open) = (Vec::new(), Vec::new());
        for op in self.walk(root) {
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
        let mut seen = FxHashSet::default();
        let used = self.walk(op).skip(1).flat_map(|inner| self.operands(inner)).copied();
        used.filter(|&value| seen.insert(value) && !self.is_defined_inside(value, op)).collect()
    }
}
