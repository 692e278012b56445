//! `tensor.map_reduce`, the one op on which tensor programs are optimised, and `tensor.index`.

mod cells;
mod semantics;
mod syntax;
mod verify;

pub use cells::{Extent, fixed_part, inverse_map};
use ptxir_core::affine::AffineMap;
use ptxir_core::constraints::{AffineMapAttr, AnyType, ArrayOf, DenseI64Array, Index, RankedTensor, TypedAttr};
use ptxir_core::{Attr, Block, Builder, Ir, Registry, Type, Value, View, op};
use ptxir_parser::{ArgumentNames, Syntax};

op! {
    /// For each point of the parallel loops, folds `combine` over the reduction loops and hands the accumulators to
    /// `post`, which yields one element of each result.
    ///
    /// Operands are read through [`Slot`]s: `inits` start the accumulators, `inputs` feed
    /// `combine(accumulators..., inputs...)`, and `extras` feed `post(accumulators..., extras...)`. A pointwise op has
    /// no reduction loops, and only extras and `post`. Each result map is a bijection from the parallel loops to that
    /// result's cells. A dynamic extent is the next of `sizes`. Its loop alone indexes dynamic axes, which have its size.
    ///
    /// Without `merge(accumulators..., accumulators...)` the fold runs in row-major order. With it, the reduction
    /// points may be dealt into any subsets, each folded in increasing order from the `identities`, and those partial
    /// results and the init merged in any order.
    MapReduce = "tensor.map_reduce" {
        operands: { init_sources: [AnyType], input_sources: [AnyType], extra_sources: [AnyType], sizes: [Index] },
        results: { results: [RankedTensor] },
        attributes: {
            parallel: DenseI64Array,
            reduction: DenseI64Array,
            slot_map_attrs as "slot_maps": ArrayOf<AffineMapAttr>,
            result_map_attrs as "result_maps": ArrayOf<AffineMapAttr>,
            identity_attrs as "identities": Option<ArrayOf<TypedAttr>>,
        },
        regions: { combine: OptionalBlock, merge: OptionalBlock, post: Block },
        traits: [RecursiveEffects],
        terminator: "tensor.yield",
        verify: verify::map_reduce,
        implements: [Syntax::new(syntax::parse, syntax::print), ArgumentNames::new(syntax::name_argument)],
    }

    /// An affine expression of the loops of the nearest `tensor.map_reduce`: all of them in `combine`, and the
    /// parallel ones in `post`.
    LoopIndex = "tensor.index" {
        attributes: { map: AffineMapAttr },
        results: { result: Index },
        traits: [Pure],
        types: { result: Type::INDEX },
        syntax: "$map attr-dict",
        verify: verify::loop_index,
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.op::<MapReduce>().op::<LoopIndex>();
    semantics::attach(registry);
}

/// How a [`MapReduce`] reads one operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// A ranked tensor, or a scalar.
    pub source: Value,
    /// From loop points to the source's coordinates. A scalar has none.
    pub map: AffineMap,
}

impl Slot {
    /// The slot that gives a scalar, or the element of a rank-0 tensor, at every point of `loops` loops.
    pub fn uniform(source: Value, loops: usize) -> Self {
        Self { source, map: AffineMap::new(loops, 0, []) }
    }

    /// The type of the block argument that the slot feeds.
    pub fn element(&self, ir: &Ir) -> Type {
        ir.ty(self.source).element_or_self(ir)
    }

    /// Whether the ranges of loops with these extents show that the slot stays inside its source, given that each
    /// dynamic axis has the size of its loop.
    // Public for the passes and the back end.
    #[doc(hidden)]
    pub fn is_in_bounds(&self, ir: &Ir, loops: &[i64]) -> bool {
        let shape = ir.ty(self.source).shape(ir).unwrap_or(&[]);
        match loops.contains(&0) {
            true => cells::follows_dynamic_loops(&self.map, loops, shape),
            false => cells::cell_within(&self.map, loops, shape).is_some(),
        }
    }
}

/// All of a [`MapReduce`] but its bodies. Start from the default, which is empty, and set what is needed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MapReduceDescription {
    /// The extents of the parallel loops.
    pub parallel: Vec<i64>,
    /// The extents of the reduction loops.
    pub reduction: Vec<i64>,
    /// An `index` for each of those extents that is dynamic.
    pub sizes: Vec<Value>,
    /// The start of each accumulator, over the parallel loops.
    pub inits: Vec<Slot>,
    /// What `combine` reads, over all loops.
    pub inputs: Vec<Slot>,
    /// What `post` reads, over the parallel loops.
    pub extras: Vec<Slot>,
    /// The type of each result, and the map from the parallel loops to its cells.
    pub results: Vec<(Type, AffineMap)>,
    /// The neutral value of each accumulator, for an op with `merge`.
    pub identities: Option<Vec<Attr>>,
}

impl MapReduce {
    /// Makes the op at the builder's insertion point. Its blocks have their arguments, and no ops yet.
    pub fn create(b: &mut Builder, description: &MapReduceDescription) -> Self {
        let MapReduceDescription { parallel, reduction, sizes, inits, inputs, extras, results, identities } =
            description;
        let sources = |slots: &[Slot]| slots.iter().map(|slot| slot.source).collect::<Vec<_>>();
        let slots = inits.iter().chain(inputs).chain(extras);
        let slot_maps: Vec<Attr> = slots.map(|slot| b.map_attr(slot.map.clone())).collect();
        let (types, maps): (Vec<_>, Vec<_>) = results.iter().map(|(ty, map)| (*ty, b.map_attr(map.clone()))).unzip();
        let (init, input, extra) = (sources(inits), sources(inputs), sources(extras));
        let op = Self::build(b, &init, &input, &extra, sizes, parallel, reduction, &slot_maps, &maps, &types);
        op.set_identity_attrs(b, identities.as_deref());

        let bodies = [
            (op.combine(b), inputs, !reduction.is_empty()),
            (op.merge(b), inits, identities.is_some()),
            (op.post(b), extras, true),
        ];
        for (region, slots, _) in bodies.into_iter().filter(|&(.., is_present)| is_present) {
            let arguments: Vec<Type> = inits.iter().chain(slots).map(|slot| slot.element(b)).collect();
            b.add_block(region, &arguments);
        }
        op
    }

    /// What [`create`](Self::create) needs to make an op like this one.
    pub fn description(self, ir: &Ir) -> MapReduceDescription {
        MapReduceDescription {
            parallel: self.parallel(ir).to_vec(),
            reduction: self.reduction(ir).to_vec(),
            sizes: self.sizes(ir).to_vec(),
            inits: self.inits(ir),
            inputs: self.inputs(ir),
            extras: self.extras(ir),
            results: ir.types(self.results(ir)).into_iter().zip(self.result_maps(ir)).collect(),
            identities: self.identity_attrs(ir).map(<[Attr]>::to_vec),
        }
    }

    /// Whether there are no reduction loops.
    pub fn is_pointwise(self, ir: &Ir) -> bool {
        self.reduction(ir).is_empty()
    }

    /// The extents of all loops: the parallel ones, then the reduction's.
    pub fn extents(self, ir: &Ir) -> Vec<i64> {
        [self.parallel(ir), self.reduction(ir)].concat()
    }

    /// The same extents, each dynamic one with its size.
    pub fn loops(self, ir: &Ir) -> Vec<Extent> {
        Extent::list(&self.extents(ir), self.sizes(ir))
    }

    /// The operands that slots read: all but the sizes.
    pub fn sources(self, ir: &Ir) -> &[Value] {
        &ir.operands(self)[..self.slot_map_attrs(ir).len()]
    }

    /// The start of each accumulator, over the parallel loops.
    pub fn inits(self, ir: &Ir) -> Vec<Slot> {
        self.slots(ir, 0)
    }

    /// What `combine` reads, over all loops.
    pub fn inputs(self, ir: &Ir) -> Vec<Slot> {
        self.slots(ir, 1)
    }

    /// What `post` reads, over the parallel loops.
    pub fn extras(self, ir: &Ir) -> Vec<Slot> {
        self.slots(ir, 2)
    }

    fn slots(self, ir: &Ir, group: usize) -> Vec<Slot> {
        let maps = &self.slot_map_attrs(ir)[ir.operand_range(self, group)];
        let sources = ir.operand_group(self.op(), group);
        sources.iter().zip(maps).map(|(&source, &map)| Slot { source, map: map_of(ir, map) }).collect()
    }

    /// For each result, the bijection from the parallel loops to its cells.
    pub fn result_maps(self, ir: &Ir) -> Vec<AffineMap> {
        self.result_map_attrs(ir).iter().map(|&map| map_of(ir, map)).collect()
    }

    /// The neutral value of each accumulator. An op without `merge` has none.
    pub fn identities(self, ir: &Ir) -> &[Attr] {
        self.identity_attrs(ir).unwrap_or(&[])
    }

    /// `(accumulators..., inputs...) -> accumulators`
    ///
    /// # Panics
    /// If the op is pointwise.
    pub fn combine_block(self, ir: &Ir) -> Block {
        ir.entry_block(self.combine(ir)).expect("a pointwise op has no combiner")
    }

    /// `(accumulators..., accumulators...) -> accumulators`, if the fold may be reordered.
    pub fn merge_block(self, ir: &Ir) -> Option<Block> {
        ir.entry_block(self.merge(ir))
    }

    /// `(accumulators..., extras...) -> an element of each result`
    pub fn post_block(self, ir: &Ir) -> Block {
        ir.entry_block(self.post(ir)).expect("a verified op has its `post`")
    }
}

fn map_of(ir: &Ir, attr: Attr) -> AffineMap {
    attr.as_map(ir).expect("a verified op lists affine maps").clone()
}
