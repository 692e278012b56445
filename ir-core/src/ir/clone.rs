//! Copying ops, within one [`Ir`] or from another.

use rustc_hash::FxHashMap;

use super::{InsertPoint, Ir, OpState};
use crate::{Block, Op, Region, Value, View};

/// Which values and blocks stand for which, in a copy. What is not listed stands for itself.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl Mapping {
    /// A mapping that lists nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets `new` stand for `old`.
    pub fn insert(&mut self, old: Value, new: Value) {
        self.values.insert(old, new);
    }

    /// Lets each of `new` stand for the one of `old` in its position.
    pub fn insert_all(&mut self, old: impl IntoIterator<Item = Value>, new: impl IntoIterator<Item = Value>) {
        self.values.extend(old.into_iter().zip(new));
    }

    /// What is listed for `value`.
    pub fn get(&self, value: Value) -> Option<Value> {
        self.values.get(&value).copied()
    }

    /// What stands for `value`.
    pub fn value(&self, value: Value) -> Value {
        self.get(value).unwrap_or(value)
    }

    /// What stands for `block`.
    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }
}

/// One copy under way. Operands are set last, as a use may come before its definition.
struct Copier<'a> {
    /// `None` when the source is the target.
    source: Option<&'a Ir>,
    target: &'a mut Ir,
    mapping: &'a mut Mapping,
    copies: Vec<(Op, Op)>,
}

impl Copier<'_> {
    fn source(&self) -> &Ir {
        self.source.unwrap_or(self.target)
    }

    fn op(&mut self, op: Op) -> Op {
        let mut state = OpState::like(self.source(), op);
        state.operands.clear();
        state.successors.iter_mut().for_each(|block| *block = self.mapping.block(*block));
        for index in 0..self.source().regions(op).len() {
            let region = self.target.new_region();
            self.region(self.source().regions(op)[index], region);
            state.regions.push(region);
        }
        let copy = self.target.new_op(&state);
        self.mapping.insert_all(self.source().results(op), self.target.results(copy));
        self.copies.push((op, copy));
        copy
    }

    fn region(&mut self, from: Region, to: Region) {
        let blocks: Vec<Block> = self.source().blocks(from).collect();
        for &block in &blocks {
            let copy = self.target.add_block(to, &[]);
            self.mapping.blocks.insert(block, copy);
            for index in 0..self.source().arguments(block).len() {
                let argument = self.source().arguments(block)[index];
                let (ty, location) = (self.source().ty(argument), self.source().value_location(argument));
                self.mapping.insert(argument, self.target.add_argument(copy, ty, location));
            }
        }
        for block in blocks {
            let (end, mut next) = (InsertPoint::End(self.mapping.block(block)), self.source().first_op(block));
            while let Some(op) = next {
                next = self.source().next_op(op);
                let copy = self.op(op);
                self.target.move_op(copy, end);
            }
        }
    }

    fn set_operands(self) {
        let mut operands = Vec::new();
        let outside = |value| self.source.map_or(value, |_| panic!("an imported op cannot use outside values"));
        for &(op, copy) in &self.copies {
            let used = self.source.unwrap_or(self.target).operands(op);
            operands.clear();
            operands.extend(used.iter().map(|&value| self.mapping.get(value).unwrap_or_else(|| outside(value))));
            self.target.set_operands(copy, &operands);
        }
    }
}

impl Ir {
    /// Copies an op with all that it holds, using `mapping` and adding the new values to it. The copy is in no block.
    pub fn clone_op(&mut self, op: impl View, mapping: &mut Mapping) -> Op {
        self.copy_op(op.op(), mapping)
    }

    fn copy_op(&mut self, op: Op, mapping: &mut Mapping) -> Op {
        let uses_itself = self.operands(op).iter().any(|&value| self.defining_op(value) == Some(op));
        if self.regions(op).is_empty() && self.successors(op).is_empty() && !uses_itself {
            let mut state = OpState::like(self, op);
            state.operands.iter_mut().for_each(|value| *value = mapping.value(*value));
            let copy = self.new_op(&state);
            mapping.insert_all(self.results(op), self.results(copy));
            return copy;
        }
        let mut copier = Copier { source: None, target: self, mapping, copies: Vec::new() };
        let copy = copier.op(op);
        copier.set_operands();
        copy
    }

    /// Copies the blocks of one region to the end of another.
    pub fn clone_region(&mut self, from: Region, to: Region, mapping: &mut Mapping) {
        let mut copier = Copier { source: None, target: self, mapping, copies: Vec::new() };
        copier.region(from, to);
        copier.set_operands();
    }

    /// Copies an op that uses no outside value from another `Ir` of the same context. The copy is in no block.
    pub fn import(&mut self, source: &Ir, op: Op) -> Op {
        assert!(self.context.is_same(source), "ops move only between Irs of one context");
        let mut copier =
            Copier { source: Some(source), target: self, mapping: &mut Mapping::new(), copies: Vec::new() };
        let copy = copier.op(op);
        copier.set_operands();
        copy
    }
}
