//! From `array` to `tensor.map_reduce`. ptxir then fuses the ops, and maps them onto threads.

use ptxir_core::affine::AffineMap;
use ptxir_core::{Block, Builder, Ir, Op, Result, Rewriter, Type, Value, View};
use ptxir_dialects::arith;
use ptxir_dialects::tensor::{MapReduce, MapReduceDescription, Slot, Yield};
use ptxir_passes::{Conversion, Pass, convert_types, pass};

use super::{Array, Fill, Operator, Reduce, Transpose, Zip};

pass! {
    /// Lowers the array dialect to tensors.
    LowerArray = "lower-array" {}
}

impl Pass for LowerArray {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        convert_types(ir, root, |ir, ty| Some(ir.tensor_type(Array::cast(ir, ty)?.shape(ir), Type::F32)));
        let mut conversion = Conversion::new(|ir, op| !ir.name(op).starts_with("array."));
        conversion.pattern(fill).pattern(zip).pattern(reduce).pattern(transpose).run(ir, root)
    }
}

fn fill(op: Fill, rw: &mut Rewriter) -> Option<()> {
    let everywhere = arith::float(rw, rw.ty(op.result(rw)), op.number(rw).into());
    rw.replace_op(op, &[everywhere]);
    Some(())
}

fn zip(op: Zip, rw: &mut Rewriter) -> Option<()> {
    let (loops, operator) = (rank(rw, op.result(rw)), op.operator(rw));
    let last_axes = |source| Slot { source, map: AffineMap::projection(loops, loops - rank(rw, source)..loops) };
    let extras = vec![last_axes(op.lhs(rw)), last_axes(op.rhs(rw))];
    let lowered = replace(rw, op, |new| new.extras = extras)?;
    define(rw, lowered.post_block(rw), |b, pair| compute(b, operator, pair));
    Some(())
}

fn reduce(op: Reduce, rw: &mut Rewriter) -> Option<()> {
    let (source, operator) = (op.input(rw), op.operator(rw));
    let (loops, length) = (rank(rw, source), *rw.ty(source).shape(rw)?.last()?);
    let start = arith::float(rw, Type::F32, operator.identity()?.into());
    let lowered = replace(rw, op, |new| {
        new.reduction = vec![length];
        new.inits = vec![Slot::uniform(start, loops - 1)];
        new.inputs = vec![Slot { source, map: AffineMap::identity(loops) }];
    })?;
    define(rw, lowered.combine_block(rw), |b, pair| compute(b, operator, pair));
    define(rw, lowered.post_block(rw), |_, total| total[0]);
    Some(())
}

fn transpose(op: Transpose, rw: &mut Rewriter) -> Option<()> {
    let (source, loops) = (op.input(rw), rank(rw, op.result(rw)));
    let extras = vec![Slot { source, map: AffineMap::projection(loops, (0..loops).rev()) }];
    let lowered = replace(rw, op, |new| new.extras = extras)?;
    define(rw, lowered.post_block(rw), |_, element| element[0]);
    Some(())
}

/// Puts in place of `op` a map-reduce with a parallel loop for each axis of the result.
fn replace(rw: &mut Rewriter, op: impl View, describe: impl FnOnce(&mut MapReduceDescription)) -> Option<MapReduce> {
    let (ty, mut description) = (rw.ty(rw.result(op, 0)), MapReduceDescription::default());
    describe(&mut description);
    description.parallel = ty.shape(rw)?.to_vec();
    description.results = vec![(ty, AffineMap::identity(description.parallel.len()))];
    let lowered = MapReduce::create(rw, &description);
    let result = rw.result(lowered, 0);
    rw.replace_op(op, &[result]);
    Some(lowered)
}

fn define(b: &mut Builder, block: Block, body: impl FnOnce(&mut Builder, &[Value]) -> Value) {
    let (arguments, inside) = (b.arguments(block).to_vec(), &mut b.inside(block));
    let element = body(inside, &arguments);
    Yield::build(inside, &[element]);
}

fn compute(b: &mut Builder, operator: Operator, pair: &[Value]) -> Value {
    let emit = match operator {
        Operator::Add => arith::AddF::emit,
        Operator::Sub => arith::SubF::emit,
        Operator::Mul => arith::MulF::emit,
        Operator::Div => arith::DivF::emit,
        Operator::Max => arith::MaximumF::emit,
    };
    emit(b, pair[0], pair[1])
}

fn rank(ir: &Ir, tensor: Value) -> usize {
    ir.ty(tensor).shape(ir).map_or(0, <[i64]>::len)
}
