//! Reading ops, blocks, regions and values.

use std::any::Any;
use std::fmt::Display;
use std::iter::successors;
use std::ops::Range;

use super::{Ir, ValueDef};
use crate::definition::{OpDef, RegionShape, ValueGroup};
use crate::{Attr, Block, Declared, Diagnostic, Ident, Location, Op, Region, Trait, Type, Value, View};

/// One operand of one op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    /// The op.
    pub user: Op,
    /// The position among its operands, or among its successors for a use of a block.
    pub index: usize,
}

/// An op's results, or a run of them. It iterates over them without borrowing the [`Ir`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueRange(Range<usize>);

impl ValueRange {
    /// The value at a position.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Value> {
        (index < self.0.len()).then(|| Value::new(self.0.start + index))
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The values in a vector.
    pub fn to_vec(&self) -> Vec<Value> {
        self.clone().collect()
    }
}

impl Iterator for ValueRange {
    type Item = Value;

    #[inline]
    fn next(&mut self) -> Option<Value> {
        self.0.next().map(Value::new)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl DoubleEndedIterator for ValueRange {
    fn next_back(&mut self) -> Option<Value> {
        self.0.next_back().map(Value::new)
    }
}

impl ExactSizeIterator for ValueRange {}

/// What an op is.
impl Ir {
    /// Whether the op is not erased.
    #[inline]
    pub fn is_live(&self, op: impl View) -> bool {
        self.ops.get(op.op().index()).is_some_and(|data| data.name.is_some())
    }

    /// The op's name, interned.
    #[inline]
    pub fn name_id(&self, op: impl View) -> Ident {
        self.data(op.op()).name.expect("only erased ops have no name")
    }

    /// The op's name, such as `arith.addi`.
    pub fn name(&self, op: impl View) -> &str {
        self.name_id(op).as_str(self)
    }

    /// The op's definition. That of an unregistered op declares nothing.
    #[inline]
    pub fn def(&self, op: impl View) -> &'static OpDef {
        self.defs.get(self.name_id(op).index()).copied().unwrap_or(OpDef::unregistered())
    }

    /// Whether the context knows the op.
    #[inline]
    pub fn is_registered(&self, op: impl View) -> bool {
        self.name_id(op).index() < self.defs.len()
    }

    /// Whether the op is a `T`.
    #[inline]
    pub fn is<T: Declared>(&self, op: Op) -> bool {
        self.def(op) == T::def()
    }

    /// The op as a `T`, if it is one.
    #[inline]
    pub fn cast<T: Declared>(&self, op: Op) -> Option<T> {
        self.is::<T>(op).then(|| T::unchecked(op))
    }

    /// Whether the op is declared with this trait.
    #[inline]
    pub fn has_trait(&self, op: impl View, wanted: Trait) -> bool {
        self.def(op).traits.contains(wanted)
    }

    /// The op's first implementation of interface `I`.
    ///
    /// To call it with `&mut Ir`, ask a clone of the context: [`Context::interfaces_of`](crate::Context::interfaces_of).
    #[inline]
    pub fn interface<I: Any>(&self, op: Op) -> Option<&I> {
        self.interfaces_of(self.name_id(op)).next()
    }

    /// Where the op came from.
    #[inline]
    pub fn location(&self, op: impl View) -> Location {
        self.data(op.op()).location
    }

    /// The error `'dialect.op' op MESSAGE` at the op's location.
    #[cold]
    pub fn error(&self, op: impl View, message: impl Display) -> Diagnostic {
        self.error_about(op.op(), &message)
    }

    fn error_about(&self, op: Op, message: &dyn Display) -> Diagnostic {
        Diagnostic::error(self.location(op), format!("'{}' op {message}", self.name(op)))
    }

    /// The operands.
    #[inline]
    pub fn operands(&self, op: impl View) -> &[Value] {
        self.operands.targets(self.data(op.op()).operands)
    }

    /// Where declared group number `group` lies among the operands.
    #[inline]
    pub fn operand_range(&self, op: impl View, group: usize) -> Range<usize> {
        let def = self.def(op);
        match def.segment_sizes {
            None => ValueGroup::range(def.operands, group, self.data(op.op()).operands.len as usize),
            Some(sizes) => self.segment(op.op(), sizes, group),
        }
    }

    fn segment(&self, op: Op, sizes: usize, group: usize) -> Range<usize> {
        let sizes = self.property(op, sizes).and_then(|sizes| sizes.as_dense_array(self));
        let sizes = sizes.expect("a verified op has its operandSegmentSizes");
        let start = sizes[..group].iter().sum::<i64>() as usize;
        start..start + sizes[group] as usize
    }

    /// The operands in declared group number `group`.
    #[inline]
    pub fn operand_group(&self, op: impl View, group: usize) -> &[Value] {
        &self.operands(op)[self.operand_range(op, group)]
    }

    /// The results.
    #[inline]
    pub fn results(&self, op: impl View) -> ValueRange {
        ValueRange(self.data(op.op()).results.range())
    }

    /// The result at a position.
    #[inline]
    pub fn result(&self, op: impl View, index: usize) -> Value {
        let Some(result) = self.results(op).get(index) else { self.lacks_result(op.op(), index) };
        result
    }

    #[cold]
    fn lacks_result(&self, op: Op, index: usize) -> ! {
        panic!("'{}' has no result #{index}", self.name(op))
    }

    /// The results in declared group number `group`.
    #[inline]
    pub fn result_group(&self, op: impl View, group: usize) -> ValueRange {
        let all = self.results(op).0;
        let part = ValueGroup::range(self.def(op).results, group, all.len());
        ValueRange(all.start + part.start..all.end.min(all.start + part.end))
    }

    /// The blocks that the op may branch to.
    #[inline]
    pub fn successors(&self, op: impl View) -> &[Block] {
        self.successors.targets(self.flow(op.op()).successors)
    }

    /// The regions.
    #[inline]
    pub fn regions(&self, op: impl View) -> &[Region] {
        &self.region_lists[self.flow(op.op()).regions.range()]
    }
}

/// Values.
impl Ir {
    /// The value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value.index()].ty
    }

    /// The types of some values.
    pub fn types(&self, values: impl IntoIterator<Item = impl std::borrow::Borrow<Value>>) -> Vec<Type> {
        values.into_iter().map(|value| self.ty(*value.borrow())).collect()
    }

    /// What defines the value.
    #[inline]
    pub fn value_def(&self, value: Value) -> ValueDef {
        self.values[value.index()].def
    }

    /// The op whose result the value is.
    #[inline]
    pub fn defining_op(&self, value: Value) -> Option<Op> {
        if let ValueDef::Result(op, _) = self.value_def(value) { Some(op) } else { None }
    }

    /// The op whose result the value is, if that is a `T`.
    pub fn producer<T: Declared>(&self, value: Value) -> Option<T> {
        self.cast(self.defining_op(value)?)
    }

    /// The attribute that the value equals, if a constant op defines it.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<Attr> {
        let op = self.defining_op(value)?;
        if self.has_trait(op, Trait::Constant) { self.property(op, 0) } else { None }
    }

    /// The integer that the value equals, if a constant op defines it.
    pub fn constant_int(&self, value: Value) -> Option<i64> {
        self.constant(value)?.as_int(self)
    }

    /// The block that has the value as an argument, or holds the op that defines it.
    #[inline]
    pub fn defining_block(&self, value: Value) -> Option<Block> {
        match self.value_def(value) {
            ValueDef::Result(op, _) => self.parent_block(op),
            ValueDef::Argument(block, _) => Some(block),
            ValueDef::None => None,
        }
    }

    /// Where the value came from.
    pub fn value_location(&self, value: Value) -> Location {
        match self.value_def(value) {
            ValueDef::Result(op, _) => self.location(op),
            ValueDef::Argument(block, index) => self.block_data(block).argument_locations[index as usize],
            ValueDef::None => Location::UNKNOWN,
        }
    }

    /// The uses of the value, newest first.
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> {
        self.operands
            .uses(value)
            .map(|(user, slot)| Use { user, index: slot - self.data(user).operands.start as usize })
    }

    /// The op of each use of the value, newest first.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = Op> {
        self.operands.uses(value).map(|(user, _)| user)
    }

    /// Whether anything uses the value.
    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.users(value).next().is_some()
    }

    /// Whether the value has exactly one use.
    pub fn has_one_use(&self, value: Value) -> bool {
        self.users(value).take(2).count() == 1
    }

    /// Whether anything uses a result of the op.
    #[inline]
    pub fn has_used_results(&self, op: impl View) -> bool {
        self.results(op).any(|result| self.is_used(result))
    }

    /// A bound on the [`index`](Op::index) of every op so far, for side tables.
    pub fn op_capacity(&self) -> usize {
        self.ops.len()
    }

    /// A bound on the [`index`](Value::index) of every value so far, for side tables.
    pub fn value_capacity(&self) -> usize {
        self.values.len()
    }
}

/// Nesting and order.
impl Ir {
    /// The block that holds the op.
    #[inline]
    pub fn parent_block(&self, op: impl View) -> Option<Block> {
        self.data(op.op()).parent
    }

    /// The region that holds the op.
    #[inline]
    pub fn parent_region(&self, op: impl View) -> Option<Region> {
        self.block_region(self.parent_block(op)?)
    }

    /// The op that holds the op.
    #[inline]
    pub fn parent_op(&self, op: impl View) -> Option<Op> {
        self.block_owner(self.parent_block(op)?)
    }

    /// The op, then the one that holds it, and so on outwards.
    #[inline]
    pub fn ancestors(&self, op: Op) -> impl Iterator<Item = Op> {
        successors(Some(op), |&op| self.parent_op(op))
    }

    /// Whether `inner` is `outer` or lies inside it.
    pub fn encloses(&self, outer: impl View, inner: Op) -> bool {
        self.lies_in(inner, outer.op())
    }

    fn lies_in(&self, inner: Op, outer: Op) -> bool {
        self.ancestors(inner).any(|op| op == outer)
    }

    /// Whether the value is defined in one of the op's regions, at any depth.
    pub fn is_defined_inside(&self, value: Value, op: impl View) -> bool {
        let owner = self.defining_block(value).and_then(|block| self.block_owner(block));
        owner.is_some_and(|owner| self.encloses(op, owner))
    }

    /// The op after this one in its block.
    #[inline]
    pub fn next_op(&self, op: impl View) -> Option<Op> {
        self.data(op.op()).next
    }

    /// The op before this one in its block.
    #[inline]
    pub fn previous_op(&self, op: impl View) -> Option<Op> {
        self.data(op.op()).previous
    }

    /// Whether `a` comes strictly before `b`, which is in the same block. It takes constant time.
    #[inline]
    pub fn is_before(&self, a: Op, b: Op) -> bool {
        self.data(a).order < self.data(b).order
    }

    /// The block's ops, in order. Collect them first to edit along the way.
    #[inline]
    pub fn ops(&self, block: Block) -> impl Iterator<Item = Op> {
        successors(self.first_op(block), |&op| self.next_op(op))
    }

    /// The block's first op.
    #[inline]
    pub fn first_op(&self, block: Block) -> Option<Op> {
        self.block_data(block).first
    }

    /// The block's last op.
    #[inline]
    pub fn last_op(&self, block: Block) -> Option<Op> {
        self.block_data(block).last
    }

    /// The block's last op, if it is declared a terminator.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Op> {
        self.last_op(block).filter(|&op| self.has_trait(op, Trait::Terminator))
    }

    /// The block's arguments.
    #[inline]
    pub fn arguments(&self, block: Block) -> &[Value] {
        &self.block_data(block).arguments
    }

    /// The blocks that the block may branch to.
    #[inline]
    pub fn block_successors(&self, block: Block) -> &[Block] {
        self.last_op(block).map_or(&[], |op| self.successors(op))
    }

    /// The edges into the block, newest first.
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Use> {
        let edge = |(user, slot): (Op, usize)| Use { user, index: slot - self.flow(user).successors.start as usize };
        self.successors.uses(block).map(edge)
    }

    /// Whether the block is not erased.
    pub fn is_block_live(&self, block: Block) -> bool {
        self.blocks.get(block.index()).is_some_and(|data| !data.erased)
    }

    /// The region that holds the block.
    #[inline]
    pub fn block_region(&self, block: Block) -> Option<Region> {
        self.block_data(block).parent
    }

    /// The op that holds the block.
    #[inline]
    pub fn block_owner(&self, block: Block) -> Option<Op> {
        self.region_owner(self.block_region(block)?)
    }

    /// The block after this one in its region.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.block_data(block).next
    }

    /// The region's blocks, in order.
    #[inline]
    pub fn blocks(&self, region: Region) -> impl Iterator<Item = Block> {
        successors(self.entry_block(region), |&block| self.next_block(block))
    }

    /// The region's first block.
    #[inline]
    pub fn entry_block(&self, region: Region) -> Option<Block> {
        self.regions[region.index()].first
    }

    /// The region's block, if it has exactly one.
    #[inline]
    pub fn only_block(&self, region: Region) -> Option<Block> {
        self.entry_block(region).filter(|&block| self.next_block(block).is_none())
    }

    /// The op that holds the region.
    #[inline]
    pub fn region_owner(&self, region: Region) -> Option<Op> {
        self.regions[region.index()].parent
    }

    /// Whether a use in the region may come before its definition. An unregistered op's one-block region is a graph.
    pub fn is_graph_region(&self, region: Region) -> bool {
        let Some(owner) = self.region_owner(region) else { return false };
        if !self.is_registered(owner) {
            return self.only_block(region).is_some();
        }
        let declared = self.def(owner).region(self.regions[region.index()].position as usize);
        declared.is_some_and(|declared| declared.shape == RegionShape::Graph)
    }
}
