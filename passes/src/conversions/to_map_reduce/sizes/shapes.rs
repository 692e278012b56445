//! The shape of each op's results, and the sizes that it needs to be equal.

use ptxir_core::affine::{AffineExpr, AffineOp};
use ptxir_core::{DYNAMIC, Ir, Op, Trait, Value};
use ptxir_dialects::linalg::{Softmax, Structured};
use ptxir_dialects::tensor::*;

use super::Sizes;
use super::checks::Needs;
use super::polynomial::Polynomial;

pub(super) type Shape = Vec<Polynomial>;

pub(super) fn volume(shape: &[Polynomial]) -> Option<Polynomial> {
    shape.iter().try_fold(Polynomial::from(1), |cells, size| cells.times(size))
}

/// A linear expression at a point.
fn evaluate(expr: &AffineExpr, point: &[Polynomial]) -> Option<Polynomial> {
    match expr {
        AffineExpr::Dim(dim) => point.get(*dim as usize).cloned(),
        AffineExpr::Constant(number) => Some((*number).into()),
        AffineExpr::Binary(AffineOp::Add, both) => evaluate(&both.0, point)?.plus(&evaluate(&both.1, point)?, 1),
        AffineExpr::Binary(AffineOp::Mul, both) => evaluate(&both.0, point)?.times(&evaluate(&both.1, point)?),
        _ => None,
    }
}

impl Sizes {
    /// The shape of a tensor, or the empty one of a scalar.
    pub(super) fn shape(&self, ir: &Ir, value: Value) -> Option<Shape> {
        let ty = ir.ty(value);
        match ty.element(ir).map_or(Some(&[][..]), |_| ty.static_shape(ir)) {
            Some(shape) => Some(shape.iter().map(|&extent| extent.into()).collect()),
            None => Some(self.shapes.get(&value)?.iter().map(|size| self.facts.simplify(size)).collect()),
        }
    }

    fn numbers(&self, ir: &Ir, extents: &[Extent]) -> Option<Shape> {
        let number = |extent: &Extent| match *extent {
            Extent::Fixed(number) => Some(number.into()),
            Extent::Dynamic(size) => self.facts.number(ir, size),
        };
        extents.iter().map(number).collect()
    }

    /// For two shapes of the same cells: each dynamic size in `merged` that spans several axes of `split`, with those.
    pub(in super::super) fn factors(&self, ir: &Ir, merged: &[Extent], split: &[Extent]) -> Vec<(Value, Vec<Extent>)> {
        let cells_from = |extents: &[Extent], axis: usize| volume(&self.numbers(ir, &extents[axis..])?);
        let of_axis = |axis: usize| {
            let Extent::Dynamic(size) = merged[axis] else { return None };
            let (mut covered, whole) = (cells_from(merged, axis + 1)?, cells_from(merged, axis)?);
            let mut factors = Vec::new();
            for other in (0..split.len()).rev().filter(|&other| matches!(split[other], Extent::Dynamic(_))) {
                let (inner, outer) = (cells_from(split, other + 1)?, cells_from(split, other)?);
                if let Some(gap) = inner.over(&covered).filter(|_| whole.over(&outer).is_some()) {
                    factors.extend([Extent::Fixed(gap.as_constant()?), split[other]]);
                    covered = outer;
                }
            }
            factors.push(Extent::Fixed(whole.over(&covered)?.as_constant().filter(|&rest| rest > 0)?));
            factors.retain(|&factor| factor != Extent::Fixed(1));
            factors.reverse();
            (factors.len() > 1).then_some((size, factors))
        };
        (0..merged.len()).filter_map(of_axis).collect()
    }

    pub(super) fn infer(&self, ir: &Ir, op: Op) -> Option<(Vec<Shape>, Needs)> {
        let mut needs = Needs::default();
        let results = if let Some(op) = Structured::of(ir, op) {
            self.structured(ir, op, &mut needs)?
        } else if ir.is::<MapReduce>(op) {
            ir.results(op).map(|result| self.numbers(ir, &Extent::of(ir, result)?)).collect::<Option<_>>()?
        } else if ir.has_trait(op, Trait::Elementwise) {
            let tensors = ir.operands(op).iter().filter(|&&operand| ir.ty(operand).is_tensor(ir));
            let shapes: Vec<Shape> = tensors.map(|&operand| self.shape(ir, operand)).collect::<Option<_>>()?;
            // A select on a scalar takes either tensor whole.
            let is_choice = shapes.len() < ir.operands(op).len();
            (!is_choice || shapes.iter().all(|shape| *shape == shapes[0])).then_some(())?;
            shapes.iter().for_each(|shape| needs.same(&shapes[0], shape));
            vec![shapes.first()?.clone(); ir.results(op).len()]
        } else {
            vec![self.tensor_op(ir, op, &mut needs)?]
        };
        Some((results, needs))
    }

    fn structured(&self, ir: &Ir, op: Structured, needs: &mut Needs) -> Option<Vec<Shape>> {
        let (mut loops, mut others): (Vec<Option<Polynomial>>, Vec<(AffineExpr, Polynomial)>) = Default::default();
        for (map, &operand) in op.maps(ir).iter().zip(ir.operands(op)) {
            loops.resize(map.dims(), None);
            for (index, size) in map.results().iter().zip(self.shape(ir, operand)?) {
                match index.as_dim() {
                    Some(dim) => needs.equal.push((loops[dim].get_or_insert_with(|| size.clone()).clone(), size)),
                    None => others.push((index.clone(), size)),
                }
            }
        }
        needs.loops = loops.into_iter().collect::<Option<_>>()?;
        let last: Shape = needs.loops.iter().map(|extent| extent.clone().plus(&1.into(), -1)).collect::<Option<_>>()?;
        for corner in [vec![Polynomial::default(); last.len()], last] {
            needs
                .within
                .extend(others.iter().filter_map(|(index, size)| Some((evaluate(index, &corner)?, size.clone()))));
        }
        op.outputs(ir).iter().map(|&output| self.shape(ir, output)).collect()
    }

    /// Needs the first and last index of a slice to lie in `whole`, on each axis where the host knows them.
    fn slice(
        &self,
        ir: &Ir,
        [offsets, strides]: [Vec<Extent>; 2],
        sizes: &[Polynomial],
        whole: Shape,
        needs: &mut Needs,
    ) {
        needs.loops = sizes.to_vec();
        for (axis, size) in whole.into_iter().enumerate() {
            let Some([first, stride]) =
                self.numbers(ir, &[offsets[axis], strides[axis]]).and_then(|it| <[_; 2]>::try_from(it).ok())
            else {
                continue;
            };
            let last = sizes[axis].times(&stride).and_then(|length| length.plus(&stride, -1)?.plus(&first, 1));
            if (first.as_constant(), stride.as_constant(), &sizes[axis]) != (Some(0), Some(1), &size) {
                needs.within.extend([Some(first), last].into_iter().flatten().map(|index| (index, size.clone())));
            }
        }
    }

    fn tensor_op(&self, ir: &Ir, op: Op, needs: &mut Needs) -> Option<Shape> {
        let declared = ir.ty(ir.results(op).next()?).shape(ir)?;
        let mixed = |numbers: &[i64], values: &[Value]| self.numbers(ir, &Extent::list(numbers, values));
        let source = || self.shape(ir, *ir.operands(op).first()?);
        let mut reshaped = |shape: Shape| {
            needs.equal.push((volume(&source()?)?, volume(&shape)?));
            Some(shape)
        };
        if ir.is::<Empty>(op) || ir.is::<Generate>(op) {
            mixed(declared, ir.operands(op))
        } else if let Some(op) = ir.cast::<Splat>(op) {
            mixed(declared, op.dynamic_sizes(ir))
        } else if ir.is::<Cast>(op) || ir.is::<Bitcast>(op) {
            source()
        } else if ir.is::<Softmax>(op) {
            needs.same(&source()?, &self.shape(ir, ir.operands(op)[1])?);
            source()
        } else if let Some(op) = ir.cast::<Gather>(op) {
            let (mut batch, mut slice) = (self.shape(ir, op.indices(ir))?, source()?);
            batch.pop();
            let keeps_gathered_axes = declared.len() == batch.len() + slice.len();
            for &dim in op.gather_dims(ir).iter().rev() {
                slice.splice(dim as usize..=dim as usize, keeps_gathered_axes.then(|| 1.into()));
            }
            Some([batch, slice].concat())
        } else if let Some(op) = ir.cast::<Insert>(op) {
            self.shape(ir, op.dest(ir))
        } else if let Some(op) = ir.cast::<CollapseShape>(op) {
            let (source, groups) = (source()?, op.reassociation(ir));
            reshaped(groups.into_iter().map(|group| volume(&source[group])).collect::<Option<_>>()?)
        } else if let Some(op) = ir.cast::<ExpandShape>(op) {
            reshaped(mixed(op.static_output_shape(ir), op.output_shape(ir))?)
        } else if let Some(op) = ir.cast::<Reshape>(op) {
            let listed = |axis: usize| match ir.producer::<FromElements>(op.shape(ir)) {
                _ if declared[axis] != DYNAMIC => Some(declared[axis].into()),
                Some(list) => self.facts.number(ir, list.elements(ir)[axis]),
                None => Some(ir.constant(op.shape(ir))?.dense_element(ir, axis)?.as_int(ir)?.into()),
            };
            reshaped((0..declared.len()).map(listed).collect::<Option<_>>()?)
        } else if let Some(op) = ir.cast::<ExtractSlice>(op) {
            let sizes = mixed(op.static_sizes(ir), op.sizes(ir))?;
            let steps = [
                Extent::list(op.static_offsets(ir), op.offsets(ir)),
                Extent::list(op.static_strides(ir), op.strides(ir)),
            ];
            self.slice(ir, steps, &sizes, source()?, needs);
            Some(kept_dims(op.static_sizes(ir), declared)?.into_iter().map(|axis| sizes[axis].clone()).collect())
        } else if let Some(op) = ir.cast::<InsertSlice>(op) {
            let sizes = mixed(op.static_sizes(ir), op.sizes(ir))?;
            let steps = [
                Extent::list(op.static_offsets(ir), op.offsets(ir)),
                Extent::list(op.static_strides(ir), op.strides(ir)),
            ];
            self.slice(ir, steps, &sizes, self.shape(ir, op.dest(ir))?, needs);
            let kept = kept_dims(op.static_sizes(ir), ir.ty(op.source(ir)).shape(ir)?)?;
            needs.same(&source()?, &kept.into_iter().map(|axis| sizes[axis].clone()).collect::<Shape>());
            self.shape(ir, op.dest(ir))
        } else if let Some(op) = ir.cast::<Pad>(op) {
            let edges = mixed(op.static_low(ir), op.low(ir))?.into_iter().zip(mixed(op.static_high(ir), op.high(ir))?);
            source()?.into_iter().zip(edges).map(|(size, (low, high))| size.plus(&low, 1)?.plus(&high, 1)).collect()
        } else {
            let (op, mut joined) = (ir.cast::<Concat>(op)?, source()?);
            let axis = op.dim(ir) as usize;
            for &input in &op.inputs(ir)[1..] {
                let mut shape = self.shape(ir, input)?;
                joined[axis] = shape.swap_remove(axis).plus(&joined[axis], 1)?;
                let mut others = joined.clone();
                others.swap_remove(axis);
                needs.same(&others, &shape);
            }
            Some(joined)
        }
    }
}
