//! Lowers whole-tensor ops, and the scalar code between them, to `tensor.map_reduce`.

mod guards;
mod layout;
mod structured;

use ptxir_core::affine::{AffineMap, IndexExpr};
use ptxir_core::{Block, Builder, Ir, Mapping, Op, OpState, Result, Trait, Type, Value, View};
use ptxir_dialects::arith::{self, Constant};
use ptxir_dialects::func::Func;
use ptxir_dialects::linalg::Structured;
use ptxir_dialects::tensor::{self, Empty, Extract, MapReduce};

use crate::map_reduce::{
    Body, Coordinate, Draft, Output, holds_only_scalar_code, is_scalar, is_scalar_code, is_static, points, set_yielded,
    shape,
};
use crate::{Pass, dce, pass};

pass! {
    /// Rewrites linalg, tensor and elementwise ops of static shape, and the scalar code between them, as
    /// `tensor.map_reduce`.
    ///
    /// What has no such form stays as it is.
    ConvertToMapReduce = "convert-to-map-reduce" on Func {}
}

impl Pass for ConvertToMapReduce {
    fn run(&self, ir: &mut Ir, func: Op) -> Result<()> {
        let blocks: Vec<Block> = ir.blocks(Func::unchecked(func).body(ir)).collect();
        // Scalar code among loops, memrefs or run-time sizes belongs to those.
        let takes_scalars = matches!(blocks[..], [only] if has_only_static_values(ir, only));
        for block in blocks {
            for op in ir.ops(block).collect::<Vec<_>>() {
                let b = &mut Builder::before(ir, op);
                let is_scalar = is_scalar_code(b, op) && holds_only_scalar_code(b, op);
                let values =
                    if is_scalar { takes_scalars.then(|| scalar_op(b, op)).flatten() } else { tensor_op(b, op) };
                if let Some(values) = values {
                    b.replace_op(op, &values);
                }
            }
            if takes_scalars {
                compute_returned_scalars(ir, block);
            }
            fill_remaining_splats(ir, block);
        }
        dce(ir, func);
        Ok(())
    }
}

fn has_only_static_values(ir: &Ir, block: Block) -> bool {
    let results = ir.ops(block).flat_map(|op| ir.results(op));
    results.chain(ir.arguments(block).iter().copied()).all(|value| is_static(ir, ir.ty(value)))
}

/// The values that stand for the results of an op on tensors. `None` means that nothing was built.
fn tensor_op(b: &mut Builder, op: Op) -> Option<Vec<Value>> {
    let types = b.types(b.results(op));
    let is_static_tensor = |&ty: &Type| ty.is_tensor(b) && is_static(b, ty);
    let reads_static = b.operands(op).iter().all(|&operand| is_static(b, b.ty(operand)));
    let is_convertible = !types.is_empty() && types.iter().all(is_static_tensor) && reads_static;
    if !is_convertible || b.is::<MapReduce>(op) || b.has_trait(op, Trait::Constant) || !holds_only_scalar_code(b, op) {
        return None;
    }
    if let Some(structured) = Structured::of(b, op) {
        return structured::convert(b, structured);
    }
    let has_no_cells = types.iter().all(|ty| ty.element_count(b) == Some(0));
    if b.is::<Empty>(op) || has_no_cells && (b.is_effect_free(op) || b.is::<tensor::Generate>(op)) {
        return Some(types.into_iter().map(|ty| zeros(b, ty)).collect());
    }
    if b.has_trait(op, Trait::Elementwise) && b.regions(op).is_empty() {
        return Some(elementwise(b, op, &types));
    }
    Some(vec![layout::convert(b, op)?])
}

fn zeros(b: &mut Builder, ty: Type) -> Value {
    let width = ty.element_or_self(b).byte_width(b).expect("the elements are numbers");
    Constant::emit(b, b.dense_attr(ty, vec![0; width]))
}

/// The extents other than 1, and a point of the whole box in terms of loops over those.
fn without_unit_loops(extents: &[i64]) -> (Vec<i64>, Vec<IndexExpr>) {
    let mut loops = Vec::new();
    let mut index = |&extent: &i64| {
        loops.extend((extent != 1).then_some(extent));
        IndexExpr::var(loops.len().saturating_sub(1), extent)
    };
    let point = extents.iter().map(&mut index).collect();
    (loops, point)
}

/// Builds tensors of one shape from a function that gives their elements at a cell.
fn generate_all(
    b: &mut Builder,
    types: &[Type],
    elements: impl FnOnce(&mut Body, &mut Builder, &[Coordinate]) -> Vec<Value>,
) -> Vec<Value> {
    let (loops, cell) = without_unit_loops(types.first().and_then(|ty| ty.shape(b)).unwrap_or(&[]));
    let mut draft = Draft::pointwise(b, &loops);
    let block = draft.post.block;
    let values = elements(&mut draft.post, &mut b.inside(block), &Coordinate::all(&cell));
    set_yielded(b, block, &values);
    draft.post.simplify(b);
    let map: AffineMap = IndexExpr::to_map(loops.len(), &cell);
    draft.outputs = types.iter().map(|&ty| Output { ty, map: map.clone(), replaces: None }).collect();
    draft.build(b).results(b).to_vec()
}

fn generate(b: &mut Builder, ty: Type, element: impl FnOnce(&mut Body, &mut Builder, &[Coordinate]) -> Value) -> Value {
    generate_all(b, &[ty], |body, b, cell| vec![element(body, b, cell)])[0]
}

/// Lets a read in `body` stand for each scalar that the op takes from around it.
fn read_captures(body: &mut Body, b: &mut Builder, op: impl View) -> Mapping {
    let mut mapping = Mapping::new();
    for value in b.captures(op) {
        if is_scalar(b, b.ty(value)) && b.constant(value).is_none() {
            mapping.insert(value, body.read(b, value, &[]));
        }
    }
    mapping
}

fn elementwise(b: &mut Builder, op: Op, types: &[Type]) -> Vec<Value> {
    generate_all(b, types, |body, b, cell| {
        let mut state = OpState::like(b, op);
        for operand in &mut state.operands {
            let rank = shape(b, *operand).len();
            *operand = body.read(b, *operand, &cell[..rank]);
        }
        state.result_types.iter_mut().for_each(|ty| *ty = ty.element_or_self(b));
        let scalar = b.create(&state);
        b.results(scalar).to_vec()
    })
}

/// Computes scalars in an op without loops. Other bodies read its results, and not the scalars extracted from them.
fn compute_scalars(
    b: &mut Builder,
    types: &[Type],
    scalars: impl FnOnce(&mut Body, &mut Builder) -> Vec<Value>,
) -> Vec<Value> {
    let types: Vec<Type> = types.iter().map(|&ty| b.tensor_type(&[], ty)).collect();
    let tensors = generate_all(b, &types, |body, b, _| scalars(body, b));
    tensors.into_iter().map(|tensor| Extract::emit(b, tensor, &[])).collect()
}

fn is_rank_0_extract(ir: &Ir, op: Op) -> bool {
    ir.cast::<tensor::Extract>(op).is_some_and(|extract| extract.indices(ir).is_empty())
}

fn scalar_op(b: &mut Builder, op: Op) -> Option<Vec<Value>> {
    if b.has_trait(op, Trait::Constant) || b.has_trait(op, Trait::Terminator) || is_rank_0_extract(b, op) {
        return None;
    }
    let types = b.types(b.results(op));
    Some(compute_scalars(b, &types, |body, b| {
        let mut mapping = read_captures(body, b, op);
        for operand in b.operands(op).to_vec() {
            if is_scalar(b, b.ty(operand)) {
                mapping.insert(operand, body.read(b, operand, &[]));
            }
        }
        let copy = b.insert_clone(op, &mut mapping);
        b.results(copy).to_vec()
    }))
}

/// Makes an op write each scalar argument or constant that is returned as it is.
fn compute_returned_scalars(ir: &mut Ir, block: Block) {
    let Some(terminator) = ir.terminator(block) else { return };
    let b = &mut Builder::before(ir, terminator);
    for (index, value) in b.operands(terminator).to_vec().into_iter().enumerate() {
        let ty = b.ty(value);
        if is_scalar(b, ty) && (b.defining_op(value).is_none() || b.constant(value).is_some()) {
            let computed = compute_scalars(b, &[ty], |body, b| vec![body.read(b, value, &[])]);
            b.set_operand(terminator, index, computed[0]);
        }
    }
}

/// Bodies hold the splats that they read as scalars. Those that something else still uses are written by an op.
fn fill_remaining_splats(ir: &mut Ir, block: Block) {
    for op in ir.ops(block).filter_map(|op| ir.cast::<Constant>(op)).collect::<Vec<_>>() {
        let (value, b) = (op.result(ir), &mut Builder::before(ir, op));
        let (ty, Some(scalar)) = (b.ty(value), op.value(b).splat_value(b)) else { continue };
        let is_wanted = b.is_used(value) && ty.is_tensor(b) && is_static(b, ty) && points(shape(b, value)) > 0;
        let element = ty.element_or_self(b);
        if let Some(scalar) = is_wanted.then(|| arith::materialize(b, scalar, element)).flatten() {
            let filled = generate(b, ty, |_, _, _| scalar);
            b.replace_op(op, &[filled]);
        }
    }
}
