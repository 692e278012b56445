//! Making ops, blocks, regions and values.

use smallvec::SmallVec;

use super::{BlockData, Change, Flow, Ir, OpData, RegionData, Span, ValueData, ValueDef};
use crate::definition::OpDef;
use crate::{Attr, Block, Context, Ident, Location, Op, Region, Type, Value};

/// The parts of an op that is about to be made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpState {
    /// The op's name.
    pub name: Ident,
    /// Where it came from.
    pub location: Location,
    /// Its operands.
    pub operands: SmallVec<[Value; 4]>,
    /// The types of its results.
    pub result_types: SmallVec<[Type; 4]>,
    /// Its declared attributes, as in [`Ir::properties`]. They start at their defaults.
    pub properties: SmallVec<[Option<Attr>; 4]>,
    /// A dictionary of its other attributes.
    pub discardable: Option<Attr>,
    /// The blocks it may branch to.
    pub successors: SmallVec<[Block; 4]>,
    /// Regions from [`Ir::new_region`], which it will own.
    pub regions: SmallVec<[Region; 4]>,
}

impl OpState {
    /// An op with this name and nothing else.
    #[inline]
    pub fn new(ctx: &Context, name: Ident, location: Location) -> Self {
        Self {
            name,
            location,
            operands: SmallVec::new(),
            result_types: SmallVec::new(),
            properties: SmallVec::from_slice(ctx.default_properties(name)),
            discardable: None,
            successors: SmallVec::new(),
            regions: SmallVec::new(),
        }
    }

    /// An op of this definition.
    ///
    /// # Panics
    /// If the context does not have the op.
    pub fn of(ctx: &Context, def: &OpDef, location: Location) -> Self {
        let name = ctx.registry().find_op(def.name);
        Self::new(ctx, name.unwrap_or_else(|| panic!("'{}' is not registered in this context", def.name)), location)
    }

    /// The parts of an existing op, without its regions.
    pub fn like(ir: &Ir, op: Op) -> Self {
        Self {
            name: ir.name_id(op),
            location: ir.location(op),
            operands: SmallVec::from_slice(ir.operands(op)),
            result_types: ir.results(op).map(|result| ir.ty(result)).collect(),
            properties: SmallVec::from_slice(ir.properties(op)),
            discardable: ir.discardable_dictionary(op),
            successors: SmallVec::from_slice(ir.successors(op)),
            regions: SmallVec::new(),
        }
    }
}

impl Ir {
    /// Makes an op that is in no block yet.
    pub fn new_op(&mut self, state: &OpState) -> Op {
        let declared = self.defs.get(state.name.index()).map_or(1, |def| def.attributes.len());
        assert_eq!(state.properties.len(), declared, "wrong number of properties");
        assert!(state.regions.iter().all(|&region| self.region_owner(region).is_none()), "a region has one owner");
        self.check_values(&state.operands);
        state.successors.iter().for_each(|&block| _ = self.block_data(block));
        let op = Op::new(self.ops.len());
        let results = Span::new(self.values.len(), state.result_types.len());
        for (index, &ty) in state.result_types.iter().enumerate() {
            self.new_value(ty, ValueDef::Result(op, index as u32));
        }
        for (region, position) in state.regions.iter().zip(0..) {
            let data = &mut self.regions[region.index()];
            (data.parent, data.position) = (Some(op), position);
        }
        let mut flow = 0;
        if !(state.successors.is_empty() && state.regions.is_empty()) {
            flow = self.flows.len() as u32;
            let regions = Span::new(self.region_lists.len(), state.regions.len());
            self.flows.push(Flow { successors: self.successors.allocate(op, &state.successors), regions });
            self.region_lists.extend_from_slice(&state.regions);
        }
        self.ops.push(OpData {
            order: 0,
            name: Some(state.name),
            location: state.location,
            parent: None,
            previous: None,
            next: None,
            operands: self.operands.allocate(op, &state.operands),
            results,
            flow,
            properties: Span::new(self.properties.len(), state.properties.len()).start,
            discardable: state.discardable.filter(|attr| attr.as_dictionary(&self.context) != Some(&[])),
        });
        self.properties.extend_from_slice(&state.properties);
        op
    }

    /// Makes an empty region that no op owns yet.
    pub fn new_region(&mut self) -> Region {
        self.regions.push(RegionData::default());
        Region::new(self.regions.len() - 1)
    }

    /// Makes an empty block that is in no region yet.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        self.successors.add_target();
        Block::new(self.blocks.len() - 1)
    }

    /// Makes a block at the end of a region, with arguments of these types at the location of the region's owner.
    pub fn add_block(&mut self, region: Region, argument_types: &[Type]) -> Block {
        let block = self.new_block();
        self.append_block(region, block);
        let location = self.region_owner(region).map_or(Location::UNKNOWN, |owner| self.location(owner));
        for &ty in argument_types {
            self.add_argument(block, ty, location);
        }
        block
    }

    /// Gives a block one more argument.
    pub fn add_argument(&mut self, block: Block, ty: Type, location: Location) -> Value {
        let value = self.new_value(ty, ValueDef::Argument(block, self.arguments(block).len() as u32));
        let data = &mut self.blocks[block.index()];
        data.arguments.push(value);
        data.argument_locations.push(location);
        self.note_block_change(block);
        value
    }

    /// A value that nothing defines, to stand in for one that is not made yet.
    pub fn placeholder(&mut self, ty: Type) -> Value {
        self.placeholders.push(self.values.len());
        self.new_value(ty, ValueDef::None)
    }

    fn new_value(&mut self, ty: Type, def: ValueDef) -> Value {
        self.values.push(ValueData { ty, def });
        self.operands.add_target();
        Value::new(self.values.len() - 1)
    }

    pub(super) fn check_values(&self, values: &[Value]) {
        let is_usable = |index| {
            self.values.get(index).is_some_and(|data: &ValueData| {
                data.def != ValueDef::None || self.placeholders.binary_search(&index).is_ok()
            })
        };
        if let Some(value) = values.iter().find(|value| !is_usable(value.index())) {
            super::stale(value);
        }
    }

    pub(super) fn note_block_change(&mut self, block: Block) {
        self.edits += 1;
        if let Some(owner) = self.block_owner(block) {
            self.note(Change::Modified(owner));
        }
    }
}
