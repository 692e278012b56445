//! A `tensor.map_reduce` taken apart, or not yet put together.

use ptxir_core::affine::AffineMap;
use ptxir_core::{Attr, Block, Builder, InsertPoint, Ir, Op, Type, Value, View};
use ptxir_dialects::arith;
use ptxir_dialects::tensor::{Extent, MapReduce, MapReduceDescription, Slot};

use super::Body;

pub(crate) struct Draft {
    pub(crate) fold: Option<Fold>,
    /// It runs over the parallel loops, and yields an element of each output.
    pub(crate) post: Body,
    pub(crate) outputs: Vec<Output>,
}

pub(crate) struct Fold {
    /// It runs over all loops, and yields the accumulators.
    pub(crate) combine: Body,
    pub(crate) merge: Option<Block>,
    pub(crate) accumulators: Vec<Accumulator>,
}

pub(crate) struct Accumulator {
    pub(crate) init: Slot,
    pub(crate) in_combine: Value,
    pub(crate) in_post: Value,
    pub(crate) in_merge: Option<MergeArguments>,
}

#[derive(Clone, Copy)]
pub(crate) struct MergeArguments {
    pub(crate) identity: Attr,
    pub(crate) left: Value,
    pub(crate) right: Value,
}

#[derive(Clone)]
pub(crate) struct Output {
    pub(crate) ty: Type,
    pub(crate) map: AffineMap,
    /// The value whose uses it takes over.
    pub(crate) replaces: Option<Value>,
}

impl Output {
    pub(crate) fn replacing(ir: &Ir, value: Value, map: AffineMap) -> Self {
        Self { ty: ir.ty(value), map, replaces: Some(value) }
    }
}

impl Draft {
    /// A pointwise op with an empty body and no outputs.
    pub(crate) fn pointwise(ir: &mut Ir, parallel: &[Extent]) -> Self {
        Self { fold: None, post: Body::new(ir.new_block(), parallel), outputs: Vec::new() }
    }

    /// Takes an [`editable`](super::editable) op apart, and simplifies its bodies. The op stays as a shell that has
    /// its results and holds the blocks, but uses no slot source, until [`replace`](Self::replace).
    pub(crate) fn open(ir: &mut Ir, op: MapReduce) -> Self {
        let description = op.description(ir);
        let (count, loops) = (description.inits.len(), op.loops(ir));
        let parallel = &loops[..description.parallel.len()];
        let post = open_body(ir, op, op.post_block(ir), parallel, count, &description.extras);
        let fold = (!op.is_pointwise(ir)).then(|| {
            let combine = open_body(ir, op, op.combine_block(ir), &loops, count, &description.inputs);
            let merge = op.merge_block(ir);
            let accumulator = |(index, init): (usize, &Slot)| Accumulator {
                init: init.clone(),
                in_combine: ir.arguments(combine.block)[index],
                in_post: ir.arguments(post.block)[index],
                in_merge: merge.map(|merge| MergeArguments {
                    identity: op.identities(ir)[index],
                    left: ir.arguments(merge)[index],
                    right: ir.arguments(merge)[count + index],
                }),
            };
            let accumulators = description.inits.iter().enumerate().map(accumulator).collect();
            Fold { combine, merge, accumulators }
        });
        let outputs =
            op.results(ir).zip(description.results).map(|(value, (_, map))| Output::replacing(ir, value, map));
        let outputs = outputs.collect();
        ir.set_operands(op, &[]);
        Self { fold, post, outputs }
    }

    /// `post`, then `combine` if there is one.
    pub(crate) fn bodies(&mut self) -> impl Iterator<Item = &mut Body> {
        std::iter::once(&mut self.post).chain(self.fold.as_mut().map(|fold| &mut fold.combine))
    }

    /// Builds the op in the place of `old`, which is erased. Its results must be unused, or replaced by outputs.
    pub(crate) fn replace(self, ir: &mut Ir, old: impl View) -> MapReduce {
        let new = self.build(&mut Builder::before(ir, old));
        ir.erase_op(old);
        new
    }

    /// Builds the op, without whatever no output and no assertion needs.
    pub(crate) fn build(mut self, b: &mut Builder) -> MapReduce {
        self.prune(b);
        let used_slots = |ir: &Ir, body: &Body| -> (Vec<Slot>, Vec<Value>) {
            body.slots.iter().filter(|&&(_, argument)| ir.is_used(argument)).cloned().unzip()
        };
        let accumulators = self.fold.as_ref().map_or(&[][..], |fold| &fold.accumulators);
        let (extras, extra_arguments) = used_slots(b, &self.post);
        let (inputs, input_arguments) = self.fold.as_ref().map(|fold| used_slots(b, &fold.combine)).unwrap_or_default();
        let merge = self.fold.as_ref().and_then(|fold| fold.merge);
        let in_merge = || accumulators.iter().filter_map(|accumulator| accumulator.in_merge);
        let innermost = self.fold.as_ref().map_or(&self.post, |fold| &fold.combine);
        let mut description = MapReduceDescription::default();
        (description.parallel, description.sizes) = Extent::split(&innermost.loops);
        description.reduction = description.parallel.split_off(self.post.loops.len());
        description.inits = accumulators.iter().map(|accumulator| without_splat(b, &accumulator.init)).collect();
        (description.inputs, description.extras) = (inputs, extras);
        description.results = self.outputs.iter().map(|output| (output.ty, output.map.clone())).collect();
        description.identities = merge.map(|_| in_merge().map(|arguments| arguments.identity).collect());
        let op = MapReduce::create(b, &description);

        let in_post = accumulators.iter().map(|accumulator| accumulator.in_post);
        let post = op.post_block(b);
        move_body(b, self.post.block, in_post.chain(extra_arguments), post);
        if let Some(fold) = &self.fold {
            let in_combine = accumulators.iter().map(|accumulator| accumulator.in_combine);
            let combine = op.combine_block(b);
            move_body(b, fold.combine.block, in_combine.chain(input_arguments), combine);
        }
        if let Some((old, new)) = merge.zip(op.merge_block(b)) {
            move_body(b, old, in_merge().map(|both| both.left).chain(in_merge().map(|both| both.right)), new);
        }
        for (output, result) in self.outputs.iter().zip(op.results(b)) {
            output.replaces.into_iter().for_each(|old| b.replace_uses(old, result));
        }
        op
    }
}

/// The body in a block whose slots are read anew, which merges equal ones and drops those of constants.
fn open_body(ir: &mut Ir, op: MapReduce, block: Block, loops: &[Extent], first: usize, slots: &[Slot]) -> Body {
    let mut body = Body::new(block, loops);
    let (start, location, point) = (InsertPoint::start(ir, block), ir.location(op), body.point());
    for (index, slot) in slots.iter().enumerate() {
        let element = body.read_slot(&mut Builder::new(ir, start, location), slot, &point);
        ir.replace_uses(ir.arguments(block)[first + index], element);
    }
    body.simplify(ir);
    body
}

fn without_splat(b: &mut Builder, init: &Slot) -> Slot {
    let (splat, element) = (b.constant(init.source).and_then(|constant| constant.splat_value(b)), init.element(b));
    let scalar = splat.and_then(|scalar| arith::materialize(b, scalar, element));
    scalar.map_or_else(|| init.clone(), |scalar| Slot::uniform(scalar, init.map.dims()))
}

fn move_body(ir: &mut Ir, from: Block, arguments: impl Iterator<Item = Value>, to: Block) {
    for (index, old) in arguments.enumerate() {
        ir.replace_uses(old, ir.arguments(to)[index]);
    }
    ir.move_ops(from, InsertPoint::End(to));
    let terminator: Op = ir.terminator(to).expect("a body ends in a yield");
    ir.set_location(terminator, ir.location(ir.block_owner(to).expect("the block is the new op's")));
}
