//! Hands the nests that are map-reduces to the schedules for tensors.
//!
//! Such a nest becomes a function of one `tensor.map_reduce`, which the host applies to its buffers. A reduction is
//! computed into a new buffer, from its identity on. The nest that is left reads that buffer where the loop was.

mod pack;
mod point;

use ptxir_core::affine::{AffineExpr, AffineMap};
use ptxir_core::{Builder, DYNAMIC, Ir, Mapping, Op, Result, Trait, Type, Value, View, remark};
use ptxir_dialects::affine::{self, For};
use ptxir_dialects::arith::{self, AddF, AtomicKind, MulF, SubF, SubI};
use ptxir_dialects::func::Return;
use ptxir_dialects::tensor::{self, LoopIndex, MapReduce, MapReduceDescription, Slot, inverse_map};
use ptxir_dialects::{math, memref, ptx};
use ptxir_passes::affine::{Accumulator, Dependences, Parallelism};
use ptxir_passes::conversions::LowerAffine;
use ptxir_passes::{Pass, canonicalize};

use self::point::{Axis, Point, cell_map, is_whole};
use super::grid::{contiguity, trips};
use super::kernel::Kernels;
use super::{LEAST_WORK, is_control, is_grid};
use crate::loops::arrays::duplicate;
use crate::loops::effects::{Footprint, written};
use crate::loops::linear::Linear;
use crate::loops::nest::{band, body, guard_block, statements, work};

/// A pointwise nest with fewer points gains nothing from wide accesses.
const LEAST_POINTS: i64 = 1024;

pub(super) fn lift_all(ir: &mut Ir, kernels: &mut Kernels) -> Result<()> {
    let host = kernels.host.op();
    for apply in ir.walk(host).filter(|&op| ir.is::<ptx::Apply>(op)).collect::<Vec<_>>() {
        for (index, input) in ir.operands(apply).to_vec().into_iter().enumerate() {
            if ir.ty(input).is_memref(ir) && !is_whole(ir, input) {
                let whole = duplicate(&mut Builder::before(ir, apply), input);
                ir.set_operand(apply, index, whole);
            }
        }
    }
    Lifter { dependences: Dependences::new(ir, host), kernels }.inside(ir, host, 0)
}

/// The statements of an `affine.if` whose condition is the same all through `nest`, or else the op itself.
fn guarded(ir: &Ir, op: Op, nest: Op) -> Vec<Op> {
    let is_fixed = ir.is::<affine::If>(op) && ir.operands(op).iter().all(|&value| !ir.is_defined_inside(value, nest));
    if is_fixed { statements(ir, body(ir, op)) } else { vec![op] }
}

/// What a map-reduce does with its points.
enum Ending<'a> {
    /// It stores each value at a cell of a tensor.
    Stores(Vec<(Type, AffineMap)>),
    /// It folds over the axes from this one on. The values are the next ones of the loop's `iter_args`.
    Fold { first: usize, folds: &'a [Fold], carried: &'a [Value] },
}

/// How one accumulator is updated.
#[derive(Clone, Copy)]
struct Fold {
    kind: AtomicKind,
    /// Whether each trip subtracts a term. The terms are then added up, and their sum is subtracted.
    subtracts: bool,
}

impl Fold {
    fn new(ir: &Ir, kind: AtomicKind, carried: Value, next: Value) -> Self {
        let update = ir.defining_op(next).filter(|&op| ir.is::<SubF>(op) || ir.is::<SubI>(op));
        Self { kind, subtracts: update.is_some_and(|op| ir.operands(op)[0] == carried) }
    }

    /// What leaves the first value as it is, if there is no trip.
    fn identity(self, b: &mut Builder, ty: Type) -> Value {
        if self.kind == AtomicKind::AddF {
            return arith::float(b, ty, if self.subtracts { 0.0 } else { -0.0 });
        }
        let identity = self.kind.identity(b, if ty == Type::INDEX { Type::I64 } else { ty });
        let identity = identity.expect("a reduction of scalars has one");
        b.constant_int(identity).filter(|_| ty == Type::INDEX).map_or(identity, |number| arith::index(b, number))
    }

    /// The next value as a plain sum where it can be one, since that is how a product of matrices is recognised.
    fn update(self, b: &mut Builder, next: Value) -> Value {
        let operands = b.defining_op(next).map_or(Vec::new(), |op| b.operands(op).to_vec());
        if self.subtracts {
            self.kind.combine(b, operands[0], operands[1])
        } else if b.producer::<math::Fma>(next).is_some() {
            let product = MulF::emit(b, operands[0], operands[1]);
            AddF::emit(b, operands[2], product)
        } else {
            next
        }
    }

    fn finish(self, b: &mut Builder, first: Value, total: Value) -> Value {
        match self.kind {
            AtomicKind::AddF if self.subtracts => SubF::emit(b, first, total),
            _ if self.subtracts => SubI::emit(b, first, total),
            kind => kind.combine(b, first, total),
        }
    }
}

struct Lifter<'a> {
    dependences: Dependences,
    kernels: &'a mut Kernels,
}

impl Lifter<'_> {
    fn inside(&mut self, ir: &mut Ir, parent: Op, level: usize) -> Result<()> {
        for op in ir.children(parent).collect::<Vec<_>>() {
            if is_grid(ir, op) {
                let band = band(ir, op);
                let inner = statements(ir, body(ir, band[band.len() - 1]));
                if !self.pointwise(ir, &band, &inner)? {
                    let candidates: Vec<Op> = inner.into_iter().flat_map(|inner| guarded(ir, inner, op)).collect();
                    candidates.into_iter().try_for_each(|inner| self.reduction(ir, &band, inner).map(drop))?;
                }
            } else if !self.reduction(ir, &[], op)? && is_control(ir, op, level) {
                self.inside(ir, op, level + 1)?;
            }
        }
        Ok(())
    }

    /// A nest that fills whole buffers from others.
    fn pointwise(&mut self, ir: &mut Ir, band: &[Op], ops: &[Op]) -> Result<bool> {
        let stores: Vec<affine::Store> = ops.iter().filter_map(|&op| ir.cast(op)).collect();
        let values: Vec<Value> = stores.iter().map(|store| store.value(ir)).collect();
        let targets: Vec<Value> = stores.iter().map(|store| store.memref(ir)).collect();
        let decide = || {
            let axes =
                Axis::all(ir, band).filter(|axes| axes.iter().all(|axis| axis.extent != DYNAMIC && !axis.is_padded))?;
            let is_plain = |&op: &Op| ir.is::<affine::Store>(op) || (ir.is_removable(op) && work(ir, op) == 1);
            (ops.iter().all(is_plain) && !stores.is_empty() && work(ir, band[0]) >= LEAST_POINTS).then_some(())?;
            let extents: Vec<i64> = axes.iter().map(|axis| axis.extent).collect();
            let result = |(position, store): (usize, &affine::Store)| {
                let (target, map) = (targets[position], cell_map(ir, store.op(), &axes)?);
                let is_alone = !Footprint::of(ir, &targets[..position]).may_overlap(ir, target);
                let shape = ir.ty(target).static_shape(ir).filter(|_| is_alone && is_whole(ir, target))?;
                inverse_map(&map, &extents, shape).map(|_| (ir.tensor_type(shape, ir.ty(values[position])), map))
            };
            let results = stores.iter().enumerate().map(result).collect::<Option<_>>()?;
            let point = Point::of(ir, axes, &values, &[], &[])?;
            (!point.has_gathers && point.packable.is_empty() && !point.reads(ir, &targets)).then_some((point, results))
        };
        let Some((point, results)) = decide() else { return Ok(false) };
        remark!(ir, band[0], "is scheduled as a pointwise tensor op");
        self.apply(&mut Builder::before(ir, band[0]), &point, &values, &Ending::Stores(results), &[], &targets)?;
        ir.erase_op(band[0]);
        Ok(true)
    }

    /// The kinds of the reductions, and the loops that they run through, if `op` is a loop that does nothing else.
    fn folds(&self, ir: &Ir, op: Op) -> Option<(Vec<AtomicKind>, Vec<Op>)> {
        let outer = ir
            .cast::<For>(op)
            .filter(|op| !op.inits(ir).is_empty() && written(ir, op.op()).is_some_and(|all| all.is_empty()))?;
        let Parallelism::Reduction(reductions) = self.dependences.parallelism(ir, outer) else { return None };
        let kind = |position| {
            reductions.iter().find(|each| each.accumulator == Accumulator::Carried(position)).map(|each| each.kind)
        };
        let inner = |&outer: &For| {
            let (ops, end) = (statements(ir, outer.block(ir)), ir.last_op(outer.block(ir))?);
            let (inner, before) = ops.split_last().and_then(|(&last, before)| Some((ir.cast::<For>(last)?, before)))?;
            let is_direct = inner.inits(ir) == outer.iter_args(ir) && ir.operands(end) == inner.results(ir).to_vec();
            let is_box = ir
                .operands(inner)
                .iter()
                .all(|bound| inner.inits(ir).contains(bound) || !ir.is_defined_inside(*bound, op));
            (is_direct && is_box && before.iter().all(|&op| ir.is_removable(op))).then_some(inner)
        };
        let kinds = (0..outer.inits(ir).len()).map(kind).collect::<Option<_>>()?;
        Some((kinds, std::iter::successors(Some(outer), inner).map(View::op).collect()))
    }

    /// A reduction in the innermost loop of `band`, which may be empty.
    fn reduction(&mut self, ir: &mut Ir, band: &[Op], op: Op) -> Result<bool> {
        let Some((kinds, loops)) = self.folds(ir, op).filter(|_| work(ir, op) >= LEAST_WORK) else { return Ok(false) };
        let (innermost, root) = (For::unchecked(loops[loops.len() - 1]), band.first().copied().unwrap_or(op));
        let (ops, carried) = (statements(ir, innermost.block(ir)), innermost.iter_args(ir).to_vec());
        let values = ir.operands(ir.last_op(innermost.block(ir)).expect("a verified block has a terminator")).to_vec();
        let guard = ir.parent_op(op).filter(|parent| band.last().is_some_and(|last| last != parent));
        let decide = || {
            let axes = Axis::all(ir, &[band, &loops].concat())?;
            let is_padded = axes.iter().any(|axis| axis.is_padded);
            (!axes[band.len()..].iter().any(|axis| axis.is_padded)).then_some(())?;
            let kept: Vec<Op> = ops.iter().copied().filter(|&op| !ir.is_removable(op)).collect();
            let point = Point::of(ir, axes, &values, &kept, &carried)?;
            // The reduction will run before all that its trip did ahead of it.
            let ahead = |op| std::iter::successors(ir.previous_op(op), |&op| ir.previous_op(op));
            let earlier = [op].into_iter().chain(guard).filter(|_| !band.is_empty()).flat_map(ahead);
            let earlier: Vec<Op> = earlier.filter(|&op| !ir.is_removable(op)).collect();
            let is_stale =
                |&op: &Op| written(ir, op).is_none_or(|targets| targets.is_empty() || point.reads(ir, &targets));
            // Without slots a schedule knows no strides, so a thread for each result is better, if that fills the lanes.
            let needs_lanes = band.len() < 2
                && band.iter().all(|&outer| contiguity(ir, op, innermost.op()) > contiguity(ir, op, outer));
            let is_better = !point.has_gathers || needs_lanes;
            (is_better && !earlier.iter().any(is_stale) && (!is_padded || point.allows_padding(ir))).then_some(point)
        };
        let Some(mut point) = decide() else { return Ok(false) };
        remark!(ir, op, "is scheduled as a reduction of tensors");

        let b = &mut Builder::before(ir, root);
        let sizes: Vec<Value> =
            point.axes.iter().filter(|axis| axis.extent == DYNAMIC).map(|axis| trips(b, axis.op.op(), &[])).collect();
        let extents = arith::mixed_indices(b, &point.axes.iter().map(|axis| axis.extent).collect::<Vec<_>>(), &sizes);
        let rows: Vec<&Axis> = point.axes[..band.len()].iter().collect();
        let elements = b.types(&carried).into_iter();
        let totals: Vec<Value> =
            elements.map(|element| pack::allocate(b, &rows, &extents[..band.len()], element)).collect();
        if let Some(guard) = guard.map(affine::If::unchecked) {
            let (point, condition) = (guard.point(b).to_vec(), guard.condition(b).clone());
            let block = guard_block(b, &point, &condition);
            b.set_point(ptxir_core::InsertPoint::start(b, block));
        }
        point.pack(b, &extents);
        let folds: Vec<Fold> = (0..kinds.len()).map(|n| Fold::new(b, kinds[n], carried[n], values[n])).collect();
        let ending = Ending::Fold { first: band.len(), folds: &folds, carried: &carried };
        self.apply(b, &point, &values, &ending, &sizes, &totals)?;

        let (inits, mut operands) = (For::unchecked(op).inits(ir).to_vec(), Vec::new());
        let index = |axis: &Axis| {
            let distance = Linear::value(ir, axis.op.induction(ir)).plus(&axis.first, -1).unwrap_or_default();
            distance.to_expr(&mut operands).floor_div(axis.op.step(ir))
        };
        let cell: Vec<AffineExpr> = point.axes[..band.len()].iter().map(index).collect();
        let (map, b) = (AffineMap::new(operands.len(), 0, cell), &mut Builder::before(ir, op));
        let result = |position: usize| {
            let total = affine::Load::emit(b, totals[position], &operands, &map);
            folds[position].finish(b, inits[position], total)
        };
        let results: Vec<Value> = (0..totals.len()).map(result).collect();
        ir.replace_op(op, &results);
        Ok(true)
    }

    /// Makes the function that computes `values` at each point, and applies it.
    fn apply(
        &mut self,
        b: &mut Builder,
        point: &Point,
        values: &[Value],
        ending: &Ending,
        sizes: &[Value],
        outputs: &[Value],
    ) -> Result<()> {
        let as_tensor = |ty: Type| ty.shape(b).map_or(ty, |shape| b.tensor_type(shape, ty.element_or_self(b)));
        let arguments = [&point.inputs, sizes].concat();
        let [inputs, results] =
            [&arguments[..], outputs].map(|values| b.types(values).into_iter().map(as_tensor).collect::<Vec<_>>());
        let func = self.kernels.function(b, &inputs, &results);
        func.set_sym_visibility(b, Some("private"));
        let name = func.sym_name(b).to_owned();
        ptx::Apply::build(b, &arguments, outputs, &name);

        let entry = func.entry(b).expect("the function was made with a body");
        let (parameters, b, mut mapping) = (b.arguments(entry).to_vec(), &mut b.inside(entry), Mapping::new());
        mapping.insert_all(point.inputs.iter().copied(), parameters.iter().copied());
        let scalars: Vec<Value> = point.inputs.iter().copied().filter(|&input| !b.ty(input).is_memref(b)).collect();
        let loads =
            point.slots.iter().map(|(_, slot)| Slot { source: mapping.value(slot.source), map: slot.map.clone() });
        let slots: Vec<Slot> =
            loads.chain(scalars.iter().map(|&scalar| Slot::uniform(mapping.value(scalar), point.axes.len()))).collect();
        let extents: Vec<i64> = point.axes.iter().map(|axis| axis.extent).collect();
        let mut description = MapReduceDescription::default();
        description.sizes = parameters[point.inputs.len()..].to_vec();
        match *ending {
            Ending::Stores(ref results) => {
                (description.parallel, description.extras, description.results) = (extents, slots, results.clone())
            }
            Ending::Fold { first, folds, .. } => {
                let identity = |(fold, ty): (&Fold, &Type)| fold.identity(b, ty.element_or_self(b));
                let identities: Vec<Value> = folds.iter().zip(&results).map(identity).collect();
                description.identities = identities.iter().map(|&identity| b.constant(identity)).collect();
                description.inits = identities.into_iter().map(|identity| Slot::uniform(identity, first)).collect();
                (description.parallel, description.reduction) = (extents[..first].to_vec(), extents[first..].to_vec());
                description.results = results.iter().map(|&ty| (ty, AffineMap::identity(first))).collect();
                description.inputs = slots;
            }
        }
        let op = MapReduce::create(b, &description);
        let returned = op.results(b).to_vec();
        Return::build(b, &returned);

        let (block, carried, folds) = match *ending {
            Ending::Stores(_) => (op.post_block(b), &[][..], &[][..]),
            Ending::Fold { folds, carried, .. } => (finish_fold(b, op, folds), carried, folds),
        };
        let elements = point.slots.iter().map(|&(load, _)| b.result(load, 0));
        mapping.insert_all(carried.iter().copied().chain(elements).chain(scalars), b.arguments(block).iter().copied());
        let b = &mut b.inside(block);
        let (constants, others): (Vec<Op>, Vec<Op>) =
            point.ops.iter().partition(|&&op| b.has_trait(op, Trait::Constant));
        constants.into_iter().for_each(|op| _ = b.insert_clone(op, &mut mapping));
        for (position, axis) in (0..).zip(&point.axes) {
            let index = LoopIndex::emit(b, &AffineMap::projection(point.axes.len(), [position]));
            let counter = axis.counter(b, index, |value| mapping.value(value));
            mapping.insert(axis.op.induction(b), counter);
        }
        others.into_iter().for_each(|op| _ = b.insert_clone(op, &mut mapping));
        let mut yielded: Vec<Value> = values.iter().map(|&value| mapping.value(value)).collect();
        yielded.iter_mut().zip(folds).for_each(|(next, fold)| *next = fold.update(b, *next));
        tensor::Yield::build(b, &yielded);

        LowerAffine::default().run(b, func.op())?;
        for load in b.walk(func).filter(|&op| b.is::<memref::Load>(op)).collect::<Vec<_>>() {
            let operands = b.operands(load).to_vec();
            let element = tensor::Extract::emit(&mut Builder::before(b, load), operands[0], &operands[1..]);
            b.replace_op(load, &[element]);
        }
        canonicalize(b, func.op());
        Ok(())
    }
}

/// Writes the `merge` and `post` of a reduction, and returns the block of its `combine`.
fn finish_fold(b: &mut Builder, op: MapReduce, folds: &[Fold]) -> ptxir_core::Block {
    let (merge, post) = (op.merge_block(b).expect("the op has identities"), op.post_block(b));
    let (pairs, totals) = (b.arguments(merge).to_vec(), b.arguments(post).to_vec());
    tensor::Yield::build(&mut b.inside(post), &totals);
    let b = &mut b.inside(merge);
    let merged: Vec<Value> =
        (0..folds.len()).map(|n| folds[n].kind.combine(b, pairs[n], pairs[folds.len() + n])).collect();
    tensor::Yield::build(b, &merged);
    op.combine_block(b)
}
