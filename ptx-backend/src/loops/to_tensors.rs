//! Hands the nests that are map-reduces to the schedules for tensors.
//!
//! Such a nest becomes a function of one `tensor.map_reduce`, which the host applies to its buffers. A reduction is
//! computed into a new buffer, from its identity on. The nest that is left reads that buffer where the loop was.

use ptxir_core::affine::{AffineExpr, AffineMap};
use ptxir_core::{Builder, DYNAMIC, Ir, Mapping, Op, Result, Trait, Type, Value, View, remark};
use ptxir_dialects::affine::{self, For};
use ptxir_dialects::arith::{self, AddI, AtomicKind};
use ptxir_dialects::func::Return;
use ptxir_dialects::memref::{self, Alloc};
use ptxir_dialects::ptx;
use ptxir_dialects::tensor::{self, LoopIndex, MapReduce, MapReduceDescription, Slot, inverse_map};
use ptxir_passes::affine::{Accumulator, Dependences, Parallelism};
use ptxir_passes::conversions::LowerAffine;
use ptxir_passes::utils::{DefsAndUses, Origin, origin, roots};
use ptxir_passes::{Pass, canonicalize};
use rustc_hash::FxHashSet;

use super::grid::{contiguity, trips};
use super::kernel::{Kernels, supply};
use super::linear::{Linear, bounds, tightest};
use super::nest::{band, body, loaded, most_trips, statements, work};
use super::partition::{LEAST_WORK, is_control, is_grid};
use super::{may_overlap, written};
use crate::host::{computes, whole_view_source};
use crate::views;

/// A pointwise nest with fewer points gains nothing from wide accesses.
const LEAST_POINTS: i64 = 1024;

pub(super) fn lift_all(ir: &mut Ir, kernels: &mut Kernels) -> Result<()> {
    let host = kernels.host.op();
    Lifter { dependences: Dependences::new(ir, host), kernels }.inside(ir, host, 0)
}

/// One loop of a map-reduce: its counter is `first + step * index`.
#[derive(Clone)]
struct Axis {
    op: For,
    first: Linear,
    /// The number of indices, or [`DYNAMIC`].
    extent: i64,
    /// Whether some indices lie outside the loop's bounds, which depend on other loops.
    is_padded: bool,
}

impl Axis {
    /// `outer` are the other loops of the nest around it, innermost first.
    fn of(ir: &Ir, op: For, outer: &[Op]) -> Option<Self> {
        let [lower, upper] = bounds(ir, op).map(|side| side.into_iter().collect::<Option<Vec<Linear>>>());
        let (lower, upper, root) = (lower.filter(|lower| lower.len() == 1)?.remove(0), upper?, outer.last().copied());
        let varies =
            |bound: &Linear| root.is_some_and(|root| bound.terms.iter().any(|term| ir.is_defined_inside(term.0, root)));
        let is_padded = varies(&lower) || upper.iter().any(varies);
        let first = lower.least(ir, outer.iter().copied())?;
        let is_exact = is_padded || upper.len() == 1;
        let end = tightest(upper.into_iter().filter_map(|bound| bound.most(ir, outer.iter().copied())))?;
        let span = end.plus(&first, -1)?.known().filter(|_| is_exact);
        let extent = span.map_or(DYNAMIC, |span| (span.max(0) as u64).div_ceil(op.step(ir) as u64) as i64);
        let is_box = op.step(ir) == 1 && extent != DYNAMIC && !varies(&first);
        (extent != 0 && (!is_padded || is_box)).then_some(Self { op, first, extent, is_padded })
    }

    fn all(ir: &Ir, loops: &[Op]) -> Option<Vec<Self>> {
        let outer = |level: usize| loops[..level].iter().rev().copied().collect::<Vec<_>>();
        (0..loops.len()).map(|level| Self::of(ir, ir.cast(loops[level])?, &outer(level))).collect()
    }
}

/// The map from the indices of `axes` to the cell that a load or store names, if nothing else decides that.
fn cell_map(ir: &Ir, access: Op, axes: &[Axis]) -> Option<AffineMap> {
    let Some(map) = ir.attr(access, "map").and_then(|map| map.as_map(ir)) else {
        return (ir.operands(access).len() == 1).then(|| AffineMap::new(axes.len(), 0, []));
    };
    let in_indices = |&operand: &Value| {
        let Linear { terms, constant } = Linear::value(ir, operand);
        terms.into_iter().try_fold(AffineExpr::Constant(constant), |sum, (value, factor)| {
            let position = axes.iter().position(|axis| axis.op.induction(ir) == value && axis.extent != DYNAMIC)?;
            Some(
                sum + (AffineExpr::Dim(position as u32) * axes[position].op.step(ir) + axes[position].first.known()?)
                    * factor,
            )
        })
    };
    let operands = &ir.operands(access)[ir.operands(access).len() - map.dims() - map.symbols()..];
    let operands: Vec<AffineExpr> = operands.iter().map(in_indices).collect::<Option<_>>()?;
    let (dims, symbols) = operands.split_at(map.dims());
    let results = map.results().iter().map(|result| result.substitute(dims, symbols));
    symbols.iter().all(AffineExpr::is_symbolic).then(|| AffineMap::new(axes.len(), 0, results))
}

/// Whether the host holds the memref as a whole buffer.
fn is_whole(ir: &Ir, mut memref: Value) -> bool {
    while let Some(source) = ir.defining_op(memref).and_then(|op| whole_view_source(ir, op)) {
        memref = source;
    }
    roots(ir, memref) == [memref] && origin(ir, memref) != Origin::Unknown
}

/// The statements of an `affine.if` whose condition is the same all through `nest`, or else the op itself.
fn guarded(ir: &Ir, op: Op, nest: Op) -> Vec<Op> {
    let is_fixed = ir.is::<affine::If>(op) && ir.operands(op).iter().all(|&value| !ir.is_defined_inside(value, nest));
    if is_fixed { statements(ir, body(ir, op)) } else { vec![op] }
}

/// The ops that compute some values at each point of a nest, and what they take from outside.
struct Point {
    axes: Vec<Axis>,
    /// In order, without the loads that slots do.
    ops: Vec<Op>,
    slots: Vec<(Op, Slot)>,
    /// The scalars and memrefs from the host.
    inputs: Vec<Value>,
    has_gathers: bool,
}

impl Point {
    /// `kept` are ops that run for their effects, and `given` are values that the op itself supplies.
    fn of(ir: &Ir, axes: Vec<Axis>, wanted: &[Value], kept: &[Op], given: &[Value]) -> Option<Self> {
        let root = axes[0].op.op();
        let is_float = |op| ir.regions(op).is_empty() && ir.results(op).all(|result| ir.ty(result).is_float(ir));
        let is_copied = |op| ir.encloses(root, op) || (is_float(op) && ir.is_effect_free(op) && !computes(ir, op));
        let firsts = axes.iter().flat_map(|axis| &axis.first.terms).map(|term| term.0);
        let needed: Vec<Value> =
            wanted.iter().copied().chain(DefsAndUses::of(ir, kept).captures).chain(firsts).collect();
        let (mut inputs, mut ops) = supply(ir, &needed, is_copied);
        // What a condition or an assertion guards must stay behind it.
        ops.extend(kept);
        let chosen: FxHashSet<Op> = ops.iter().copied().collect();
        let order: Vec<Op> = ir.walk(root).filter(|op| chosen.contains(op)).collect();
        let is_repeated = |&op: &Op| !ir.encloses(axes[axes.len() - 1].op, op) && work(ir, op) > 1;
        (!order.iter().any(is_repeated)).then_some(())?;
        ops.retain(|&op| !ir.encloses(root, op));
        ops.extend(order);
        inputs.retain(|input| !given.contains(input) && axes.iter().all(|axis| axis.op.induction(ir) != *input));

        let is_buffer = |&input: &Value| !ir.ty(input).is_memref(ir) || is_whole(ir, input);
        let is_scalar_code = |op| {
            let mut values = ir.operands(op).iter().copied().chain(ir.results(op));
            let is_read = loaded(ir, op).is_some_and(|memref| inputs.contains(&memref));
            is_read || (values.all(|value| !ir.ty(value).is_memref(ir)) && !ir.is::<ptxir_dialects::func::Call>(op))
        };
        let is_own = |&input: &Value| ir.is_defined_inside(input, root);
        let all_ops = || ops.iter().flat_map(|&op| ir.walk(op));
        (inputs.iter().all(is_buffer) && !inputs.iter().any(is_own) && all_ops().all(is_scalar_code)).then_some(())?;

        let extents: Vec<i64> = axes.iter().map(|axis| axis.extent).collect();
        let slot = |op| Some(Slot { source: loaded(ir, op)?, map: cell_map(ir, op, &axes)? });
        let is_safe = |slot: &Slot| ir.ty(slot.source).static_shape(ir).is_some() && slot.is_in_bounds(ir, &extents);
        let slots: Vec<(Op, Slot)> = ops.iter().filter_map(|&op| Some((op, slot(op).filter(is_safe)?))).collect();
        let has_gathers = all_ops().filter(|&op| loaded(ir, op).is_some()).count() > slots.len();
        ops.retain(|op| slots.iter().all(|slot| slot.0 != *op));
        Some(Self { axes, ops, slots, inputs, has_gathers })
    }

    fn reads(&self, ir: &Ir, targets: &[Value]) -> bool {
        let mut memrefs = self.inputs.iter().filter(|&&input| ir.ty(input).is_memref(ir));
        memrefs.any(|&memref| targets.iter().any(|&target| may_overlap(ir, memref, target)))
    }

    /// Whether it does no harm to compute the points that the loops skip.
    fn allows_padding(&self, ir: &Ir) -> bool {
        let is_given =
            |slot: &(Op, Slot)| roots(ir, slot.1.source).iter().all(|&root| origin(ir, root) == Origin::Argument);
        self.slots.iter().all(is_given) && self.ops.iter().all(|&op| ir.is_speculatable(op))
    }
}

/// What a map-reduce does with its points.
enum Ending<'a> {
    /// It stores each value at a cell of a tensor.
    Stores(Vec<(Type, AffineMap)>),
    /// It folds over the axes from this one on. The values are the next ones of the loop's `iter_args`.
    Fold { first: usize, kinds: &'a [AtomicKind], carried: &'a [Value] },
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
                let is_alone = targets[..position].iter().all(|&other| !may_overlap(ir, target, other));
                let shape = ir.ty(target).static_shape(ir).filter(|_| is_alone && is_whole(ir, target))?;
                inverse_map(&map, &extents, shape).map(|_| (ir.tensor_type(shape, ir.ty(values[position])), map))
            };
            let results = stores.iter().enumerate().map(result).collect::<Option<_>>()?;
            let point = Point::of(ir, axes, &values, &[], &[])?;
            (!point.has_gathers && !point.reads(ir, &targets)).then_some((point, results))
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
            let (is_padded, is_static) =
                (axes.iter().any(|axis| axis.is_padded), axes.iter().all(|axis| axis.extent != DYNAMIC));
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
            let is_better = (is_static && !point.has_gathers) || needs_lanes;
            (is_better && !earlier.iter().any(is_stale) && (!is_padded || point.allows_padding(ir))).then_some(point)
        };
        let Some(point) = decide() else { return Ok(false) };
        remark!(ir, op, "is scheduled as a reduction of tensors");

        let b = &mut Builder::before(ir, root);
        let sizes: Vec<Value> =
            point.axes.iter().filter(|axis| axis.extent == DYNAMIC).map(|axis| trips(b, axis.op.op(), &[])).collect();
        let rows = &point.axes[..band.len()];
        let totals: Vec<Value> =
            b.types(&carried).into_iter().map(|element| allocate_rows(b, rows, &sizes, element)).collect();
        if let Some(guard) = guard.map(affine::If::unchecked) {
            let (point, condition) = (guard.point(b).to_vec(), guard.condition(b).clone());
            let block = super::sink::guard_block(b, &point, &condition);
            b.set_point(ptxir_core::InsertPoint::start(b, block));
        }
        self.apply(
            b,
            &point,
            &values,
            &Ending::Fold { first: band.len(), kinds: &kinds, carried: &carried },
            &sizes,
            &totals,
        )?;

        let (inits, mut operands) = (For::unchecked(op).inits(ir).to_vec(), Vec::new());
        let index = |axis: &Axis| {
            let distance = Linear::value(ir, axis.op.induction(ir)).plus(&axis.first, -1).unwrap_or_default();
            distance.to_expr(&mut operands).floor_div(axis.op.step(ir))
        };
        let cell: Vec<AffineExpr> = rows.iter().map(index).collect();
        let (map, b) = (AffineMap::new(operands.len(), 0, cell), &mut Builder::before(ir, op));
        let result = |position: usize| {
            let total = affine::Load::emit(b, totals[position], &operands, &map);
            kinds[position].combine(b, inits[position], total)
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
        let mut description =
            MapReduceDescription { sizes: parameters[point.inputs.len()..].to_vec(), ..Default::default() };
        match *ending {
            Ending::Stores(ref results) => {
                (description.parallel, description.extras, description.results) = (extents, slots, results.clone())
            }
            Ending::Fold { first, kinds, .. } => {
                let types = results.iter().map(|ty| ty.element_or_self(b)).collect::<Vec<_>>();
                let identity =
                    |(kind, ty): (&AtomicKind, Type)| kind.identity(b, ty).expect("a reduction of scalars has one");
                let identities: Vec<Value> = kinds.iter().zip(types).map(identity).collect();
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

        let (block, carried) = match *ending {
            Ending::Stores(_) => (op.post_block(b), &[][..]),
            Ending::Fold { kinds, carried, .. } => (finish_fold(b, op, kinds), carried),
        };
        let elements = point.slots.iter().map(|&(load, _)| b.result(load, 0));
        mapping.insert_all(carried.iter().copied().chain(elements).chain(scalars), b.arguments(block).iter().copied());
        let b = &mut b.inside(block);
        let (constants, others): (Vec<Op>, Vec<Op>) =
            point.ops.iter().partition(|&&op| b.has_trait(op, Trait::Constant));
        constants.into_iter().for_each(|op| _ = b.insert_clone(op, &mut mapping));
        for (position, axis) in (0..).zip(&point.axes) {
            let distance =
                LoopIndex::emit(b, &AffineMap::new(point.axes.len(), 0, [AffineExpr::Dim(position) * axis.op.step(b)]));
            let terms = axis.first.terms.iter().map(|&(value, factor)| (mapping.value(value), factor)).collect();
            let first = Linear { terms, constant: axis.first.constant }.emit(b);
            mapping.insert(axis.op.induction(b), AddI::emit(b, distance, first));
        }
        others.into_iter().for_each(|op| _ = b.insert_clone(op, &mut mapping));
        tensor::Yield::build(b, &values.iter().map(|&value| mapping.value(value)).collect::<Vec<_>>());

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
fn finish_fold(b: &mut Builder, op: MapReduce, kinds: &[AtomicKind]) -> ptxir_core::Block {
    let (merge, post) = (op.merge_block(b).expect("the op has identities"), op.post_block(b));
    let (pairs, totals) = (b.arguments(merge).to_vec(), b.arguments(post).to_vec());
    tensor::Yield::build(&mut b.inside(post), &totals);
    let b = &mut b.inside(merge);
    let merged: Vec<Value> = (0..kinds.len()).map(|n| kinds[n].combine(b, pairs[n], pairs[kinds.len() + n])).collect();
    tensor::Yield::build(b, &merged);
    op.combine_block(b)
}

/// A buffer with a cell for each point of `rows`. If their extents change from one trip of the host to the next, it is a
/// view of one that is large enough for all.
fn allocate_rows(b: &mut Builder, rows: &[Axis], sizes: &[Value], element: Type) -> Value {
    let shape: Vec<i64> = rows.iter().map(|axis| axis.extent).collect();
    let (ty, sizes) =
        (b.memref_type(&shape, element, None), &sizes[..shape.iter().filter(|&&extent| extent == DYNAMIC).count()]);
    let most: Option<Vec<i64>> = rows.iter().map(|axis| most_trips(b, axis.op.op())).collect();
    let Some(most) = most.filter(|_| !sizes.is_empty()) else { return Alloc::emit(b, sizes, &[], ty) };
    let (whole, extents) =
        (Alloc::emit(b, &[], &[], b.memref_type(&most, element, None)), arith::mixed_indices(b, &shape, sizes));
    views::row_major(b, whole, ty, &extents)
}
