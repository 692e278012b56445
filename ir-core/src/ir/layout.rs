//! Where ops sit in blocks, and blocks in regions.

use super::{Change, Ir};
use crate::{Block, Op, Region, Value, View};

/// The distance between the order numbers of appended ops. A block has fewer than 2^32 ops.
const ORDER_GAP: u64 = 1 << 24;

/// A place for an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InsertPoint {
    /// Just before this op.
    Before(Op),
    /// At the end of this block.
    End(Block),
}

impl InsertPoint {
    /// Just after an op, which must be in a block.
    pub fn after(ir: &Ir, op: impl View) -> Self {
        let end = || Self::End(ir.parent_block(op).expect("nothing comes after an op outside any block"));
        ir.next_op(op).map_or_else(end, Self::Before)
    }

    /// At the start of a block.
    pub fn start(ir: &Ir, block: Block) -> Self {
        ir.first_op(block).map_or(Self::End(block), Self::Before)
    }

    /// The block that the place is in.
    pub fn block(self, ir: &Ir) -> Block {
        match self {
            Self::Before(op) => ir.parent_block(op).expect("nothing comes before an op outside any block"),
            Self::End(block) => block,
        }
    }
}

impl Ir {
    /// Puts an op at a place, taking it out of the block it was in, if any.
    pub fn move_op(&mut self, op: impl View, point: InsertPoint) {
        self.place_op(op.op(), point);
    }

    fn place_op(&mut self, op: Op, point: InsertPoint) {
        if point == InsertPoint::Before(op) {
            return;
        }
        let block = point.block(self);
        let is_inside = || self.block_owner(block).is_some_and(|owner| self.encloses(op, owner));
        assert!(self.regions(op).is_empty() || !is_inside(), "'{}' cannot move into itself", self.name(op));
        self.detach_op(op);
        let (previous, next) = match point {
            InsertPoint::Before(next) => (self.previous_op(next), Some(next)),
            InsertPoint::End(_) => (self.last_op(block), None),
        };
        self.data_mut(op).parent = Some(block);
        self.join_ops(block, previous, Some(op));
        self.join_ops(block, Some(op), next);
        self.number(op);
        self.note(Change::Inserted(op));
    }

    /// Takes an op out of its block. It keeps its operands and its uses.
    pub fn detach_op(&mut self, op: impl View) {
        let data = self.data_mut(op.op());
        if let Some(block) = data.parent.take() {
            let (previous, next) = (data.previous.take(), data.next.take());
            self.join_ops(block, previous, next);
            self.edits += 1;
        }
    }

    #[inline]
    fn join_ops(&mut self, block: Block, previous: Option<Op>, next: Option<Op>) {
        match previous {
            Some(previous) => self.ops[previous.index()].next = next,
            None => self.blocks[block.index()].first = next,
        }
        match next {
            Some(next) => self.ops[next.index()].previous = previous,
            None => self.blocks[block.index()].last = previous,
        }
    }

    /// Gives a new op its order number. Where there is no gap, the shortest run after it whose numbers span more than
    /// the square of its length is spread out, which costs amortised logarithmic time (Dietz and Sleator).
    fn number(&mut self, op: Op) {
        let low = self.previous_op(op).map_or(0, |previous| self.data(previous).order);
        let (mut count, mut end) = (1, self.next_op(op));
        while let Some(next) = end.filter(|&next| self.data(next).order - low <= count * count) {
            count += 1;
            end = self.next_op(next);
        }
        let gap = end.map_or(ORDER_GAP, |end| (self.data(end).order - low) / (count + 1));
        let mut current = Some(op);
        for position in 1..=count {
            let data = self.data_mut(current.expect("the run was counted"));
            data.order = low + position * gap;
            current = data.next;
        }
    }

    /// Moves all ops of a block to a place in another one.
    pub fn move_ops(&mut self, block: Block, point: InsertPoint) {
        assert_ne!(point.block(self), block, "a block's ops cannot move into that block");
        while let Some(op) = self.first_op(block) {
            self.move_op(op, point);
        }
    }

    /// Moves all but the last of a block's ops to a place, with `arguments` for its arguments. Returns the last op.
    pub fn inline_block(&mut self, block: Block, arguments: &[Value], point: InsertPoint) -> Op {
        assert_eq!(self.arguments(block).len(), arguments.len(), "a block needs one value for each argument");
        for (index, &new) in arguments.iter().enumerate() {
            self.replace_uses(self.arguments(block)[index], new);
        }
        let end = self.last_op(block).expect("only a block with a terminator can be inlined");
        while let Some(op) = self.first_op(block).filter(|&op| op != end) {
            self.move_op(op, point);
        }
        end
    }

    /// Moves `op` and the ops after it to a new block, which follows the old one.
    pub fn split_block(&mut self, op: impl View) -> Block {
        let old = InsertPoint::Before(op.op()).block(self);
        let new = self.new_block();
        self.move_block_after(new, old);
        let mut next = Some(op.op());
        while let Some(op) = next {
            next = self.next_op(op);
            self.move_op(op, InsertPoint::End(new));
        }
        new
    }

    /// Puts a block at the end of a region, taking it out of the region it was in, if any.
    pub fn append_block(&mut self, region: Region, block: Block) {
        self.detach_block(block);
        self.link_block(block, region, self.regions[region.index()].last, None);
    }

    /// Puts a block just after another one.
    pub fn move_block_after(&mut self, block: Block, anchor: Block) {
        let region = self.anchor_region(block, anchor);
        self.detach_block(block);
        self.link_block(block, region, Some(anchor), self.next_block(anchor));
    }

    /// Puts a block just before another one.
    pub fn move_block_before(&mut self, block: Block, anchor: Block) {
        let region = self.anchor_region(block, anchor);
        self.detach_block(block);
        self.link_block(block, region, self.block_data(anchor).previous, Some(anchor));
    }

    /// Moves all blocks of one region to the end of another.
    pub fn move_blocks(&mut self, from: Region, to: Region) {
        assert_ne!(from, to, "a region's blocks cannot move into that region");
        while let Some(block) = self.entry_block(from) {
            self.append_block(to, block);
        }
    }

    fn anchor_region(&self, block: Block, anchor: Block) -> Region {
        assert_ne!(block, anchor, "a block cannot be placed beside itself");
        self.block_region(anchor).expect("nothing can be placed beside a block outside any region")
    }

    fn link_block(&mut self, block: Block, region: Region, previous: Option<Block>, next: Option<Block>) {
        self.blocks[block.index()].parent = Some(region);
        self.join_blocks(region, previous, Some(block));
        self.join_blocks(region, Some(block), next);
        self.note_block_change(block);
    }

    pub(super) fn detach_block(&mut self, block: Block) {
        self.note_block_change(block);
        let data = &mut self.blocks[block.index()];
        if let Some(region) = data.parent.take() {
            let (previous, next) = (data.previous.take(), data.next.take());
            self.join_blocks(region, previous, next);
        }
    }

    fn join_blocks(&mut self, region: Region, previous: Option<Block>, next: Option<Block>) {
        match previous {
            Some(previous) => self.blocks[previous.index()].next = next,
            None => self.regions[region.index()].first = next,
        }
        match next {
            Some(next) => self.blocks[next.index()].previous = previous,
            None => self.regions[region.index()].last = previous,
        }
    }
}
