//! Changing what ops use, and erasing.

use super::{Change, Ir, Use, ValueDef};
use crate::{Block, Location, Op, Type, Value, View};

impl Ir {
    /// Sets one operand.
    pub fn set_operand(&mut self, op: impl View, index: usize, value: Value) {
        self.retarget_operand(op.op(), index, value);
    }

    fn retarget_operand(&mut self, op: Op, index: usize, value: Value) {
        assert!(index < self.operands(op).len(), "'{}' has no operand #{index}", self.name(op));
        self.check_values(&[value]);
        let old = self.operands.retarget(self.data(op).operands.start as usize + index, value);
        self.note(Change::LostUse(old));
        self.note(Change::Modified(op));
    }

    /// Replaces all operands. It leaves `operandSegmentSizes` alone; [`set_operand_group`](Self::set_operand_group)
    /// does not.
    pub fn set_operands(&mut self, op: impl View, values: &[Value]) {
        self.reallocate_operands(op.op(), values);
    }

    fn reallocate_operands(&mut self, op: Op, values: &[Value]) {
        self.check_values(values);
        self.release_operands(op);
        self.data_mut(op).operands = self.operands.allocate(op, values);
        self.note(Change::Modified(op));
    }

    /// Replaces the operands of declared group number `group`.
    pub fn set_operand_group(&mut self, op: impl View, group: usize, values: &[Value]) {
        self.splice_operands(op.op(), group, values);
    }

    fn splice_operands(&mut self, op: Op, group: usize, values: &[Value]) {
        let mut operands = self.operands(op).to_vec();
        operands.splice(self.operand_range(op, group), values.iter().copied());
        if let Some(index) = self.def(op).segment_sizes {
            let size = |other| if other == group { values.len() } else { self.operand_range(op, other).len() } as i64;
            let sizes: Vec<i64> = (0..self.def(op).operands.len()).map(size).collect();
            self.set_property(op, index, Some(self.dense_array_attr(Type::I32, &sizes)));
        }
        self.set_operands(op, &operands);
    }

    /// Sets one successor.
    pub fn set_successor(&mut self, op: impl View, index: usize, block: Block) {
        assert!(index < self.successors(op).len(), "'{}' has no successor #{index}", self.name(op));
        assert!(self.is_block_live(block), "{block:?} was erased");
        self.successors.retarget(self.flow(op.op()).successors.start as usize + index, block);
        self.note(Change::Modified(op.op()));
    }

    /// Changes a value's type, and nothing else.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value.index()].ty = ty;
        match self.value_def(value) {
            ValueDef::Result(op, _) => self.note(Change::Modified(op)),
            ValueDef::Argument(block, _) => self.note_block_change(block),
            ValueDef::None => {}
        }
    }

    /// Changes where an op is said to come from.
    pub fn set_location(&mut self, op: impl View, location: Location) {
        self.data_mut(op.op()).location = location;
        self.edits += 1;
    }

    /// Changes where a block's argument is said to come from.
    pub fn set_argument_location(&mut self, block: Block, index: usize, location: Location) {
        self.blocks[block.index()].argument_locations[index] = location;
        self.edits += 1;
    }

    /// Makes every use of `old` a use of `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        if old == new || !self.is_used(old) {
            return;
        }
        self.check_values(&[new]);
        if let Some(journal) = &mut self.journal {
            journal.push(Change::LostUse(old));
        }
        while let Some((user, slot)) = { self.operands.uses(old).next() } {
            self.operands.retarget(slot, new);
            self.note(Change::Modified(user));
        }
    }

    /// Makes those uses of `old` that pass `test` uses of `new`.
    pub fn replace_uses_if(&mut self, old: Value, new: Value, mut test: impl FnMut(&Ir, Use) -> bool) {
        let chosen: Vec<Use> = self.uses(old).filter(|&used| test(self, used)).collect();
        for Use { user, index } in chosen {
            self.set_operand(user, index, new);
        }
    }

    /// Replaces the op's results by `values`, and erases it.
    pub fn replace_op(&mut self, op: impl View, values: &[Value]) {
        self.replace_results(op.op(), values);
    }

    fn replace_results(&mut self, op: Op, values: &[Value]) {
        assert_eq!(self.results(op).len(), values.len(), "'{}' needs one value for each result", self.name(op));
        let is_own = |&value: &Value| self.defining_op(value) == Some(op);
        assert!(!values.iter().any(is_own), "'{}' cannot be replaced by its own result", self.name(op));
        self.check_values(values);
        for (old, &new) in self.results(op).zip(values) {
            self.replace_uses(old, new);
        }
        self.erase_op(op);
    }

    /// Erases an op with all that it holds.
    ///
    /// # Panics
    /// If an op outside it uses one of its results.
    pub fn erase_op(&mut self, op: impl View) {
        self.erase_tree(op.op());
    }

    fn erase_tree(&mut self, op: Op) {
        if self.has_used_results(op)
            && let Some(user) =
                self.results(op).find_map(|value| self.users(value).find(|&user| !self.encloses(op, user)))
        {
            panic!("'{}' cannot be erased: '{}' still uses its result", self.name(op), self.name(user));
        }
        self.detach_op(op);
        if self.regions(op).is_empty() {
            return self.retire(op);
        }
        for inner in self.post_order(op) {
            self.retire(inner);
        }
    }

    /// Erases ops that may use each other, even in cycles. None of them holds another.
    ///
    /// # Panics
    /// If any other op uses one of their results.
    pub fn erase_ops(&mut self, ops: &[Op]) {
        let doomed: rustc_hash::FxHashSet<Op> = ops.iter().copied().collect();
        let users = ops.iter().flat_map(|&op| self.results(op)).flat_map(|value| self.users(value));
        if let Some(user) = { users }.find(|&user| !self.ancestors(user).any(|op| doomed.contains(&op))) {
            panic!("ops cannot be erased: '{}' still uses one of their results", self.name(user));
        }
        for &op in ops {
            self.detach_op(op);
            for inner in self.post_order(op) {
                self.retire(inner);
            }
        }
    }

    /// Erases blocks that may use and branch to each other, with their ops.
    ///
    /// # Panics
    /// If an op outside them branches to one of them, or uses a value that they define.
    pub fn erase_blocks(&mut self, blocks: &[Block]) {
        let ops: Vec<Op> = blocks.iter().flat_map(|&block| self.ops(block)).collect();
        let doomed: rustc_hash::FxHashSet<Op> = ops.iter().copied().collect();
        for &block in blocks {
            let branches = self.predecessors(block).map(|edge| edge.user);
            let mut users = self.arguments(block).iter().flat_map(|&value| self.users(value)).chain(branches);
            if let Some(user) = users.find(|&user| !self.ancestors(user).any(|op| doomed.contains(&op))) {
                panic!("a block cannot be erased: '{}' still uses it or its argument", self.name(user));
            }
        }
        self.erase_ops(&ops);
        for &block in blocks {
            self.detach_block(block);
            self.retire_block(block);
        }
    }

    /// Removes the block's arguments whose positions pass `test`.
    ///
    /// # Panics
    /// If one of them is used.
    pub fn erase_arguments(&mut self, block: Block, mut test: impl FnMut(usize) -> bool) {
        let arguments = self.arguments(block).iter().enumerate();
        let fates: Vec<_> = arguments.map(|(index, &value)| (value, self.value_location(value), test(index))).collect();
        assert!(
            !fates.iter().any(|&(value, _, erase)| erase && self.is_used(value)),
            "a used argument cannot be erased"
        );
        let data = &mut self.blocks[block.index()];
        data.arguments.clear();
        data.argument_locations.clear();
        for (value, location, erase) in fates {
            let position = data.arguments.len() as u32;
            self.values[value.index()].def = if erase { ValueDef::None } else { ValueDef::Argument(block, position) };
            if !erase {
                data.arguments.push(value);
                data.argument_locations.push(location);
            }
        }
        self.note_block_change(block);
    }

    fn release_operands(&mut self, op: Op) {
        let span = std::mem::take(&mut self.data_mut(op).operands);
        if let Some(journal) = &mut self.journal {
            journal.extend(self.operands.targets(span).iter().copied().map(Change::LostUse));
        }
        self.operands.release(span);
    }

    /// Marks one op as erased, after the ops inside it.
    fn retire(&mut self, op: Op) {
        self.release_operands(op);
        let flow = self.flow(op);
        self.successors.release(flow.successors);
        for result in self.results(op) {
            self.values[result.index()].def = ValueDef::None;
        }
        for slot in flow.regions.range() {
            let region = std::mem::take(&mut self.regions[self.region_lists[slot].index()]);
            let mut next = region.first;
            while let Some(block) = next {
                next = self.next_block(block);
                self.retire_block(block);
            }
        }
        self.data_mut(op).name = None;
        self.note(Change::Erased(op));
    }

    fn retire_block(&mut self, block: Block) {
        for argument in std::mem::take(&mut self.blocks[block.index()]).arguments {
            self.values[argument.index()].def = ValueDef::None;
        }
        self.blocks[block.index()].erased = true;
    }
}
