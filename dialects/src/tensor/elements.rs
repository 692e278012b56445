//! Ops that read and write elements at computed indices.

use ptxir_core::constraints::*;
use ptxir_core::interfaces::Folded;
use ptxir_core::{Ir, Op, Result, Value, View, ensure, op, type_class};
use ptxir_parser::ResultNames;

use super::creation::element_type;
use super::{FromElements, Splat};
use crate::shaped::{are_distinct_dims, describe_shape, element_of, shape_of};

type_class! {
    pub(super) IndexTensor = "ranked tensor of signless integer or index values": |ctx, ty| {
        (RankedTensor::CONSTRAINT.accepts)(ctx, ty) && (IntLike::CONSTRAINT.accepts)(ctx, ty)
    };
}

op! {
    /// One element. Indices outside the tensor are undefined behaviour.
    Extract = "tensor.extract" {
        operands: { tensor: RankedTensor, indices: [Index] },
        results: { result: AnyType },
        types: { result: element_type(tensor) },
        traits: [NoEffects],
        syntax: "$tensor `[` $indices `]` attr-dict `:` type($tensor)",
        verify: |op: Extract, ir| verify_indices(ir, op.op(), op.tensor(ir), op.indices(ir)),
        fold: fold_extract,
        implements: [ResultNames::fixed(&["extracted"])],
    }

    /// `dest` with one element replaced. Indices outside the tensor are undefined behaviour.
    Insert = "tensor.insert" {
        operands: { scalar: AnyType, dest: RankedTensor, indices: [Index] },
        results: { result: RankedTensor },
        types: { result: dest, scalar: element_type(dest) },
        traits: [NoEffects],
        syntax: "$scalar `into` $dest `[` $indices `]` attr-dict `:` type($dest)",
        verify: |op: Insert, ir| verify_indices(ir, op.op(), op.dest(ir), op.indices(ir)),
        implements: [ResultNames::fixed(&["inserted"])],
    }

    /// The slices of `source` at the coordinates that the last dimension of `indices` gives for `gather_dims`.
    Gather = "tensor.gather" {
        operands: { source: RankedTensor, indices: IndexTensor },
        results: { result: RankedTensor },
        attributes: { gather_dims: DenseI64Array, unique: Option<UnitAttr> },
        traits: [NoEffects],
        syntax: "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)? attr-dict
                 `:` functional-type(operands, results)",
        verify: |op: Gather, ir| {
            verify_gathered(ir, op.op(), op.gather_dims(ir), [op.source(ir), op.indices(ir), op.result(ir)])
        },
        implements: [ResultNames::fixed(&["gather"])],
    }

    /// `dest` with the slices of `source` written where `tensor.gather` would read them.
    Scatter = "tensor.scatter" {
        operands: { source: RankedTensor, dest: RankedTensor, indices: IndexTensor },
        results: { result: RankedTensor },
        attributes: { scatter_dims: DenseI64Array, unique: Option<UnitAttr> },
        types: { result: dest },
        traits: [NoEffects],
        syntax: "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)` (`unique` $unique^)?
                 attr-dict `:` functional-type(operands, results)",
        verify: verify_scatter,
        implements: [ResultNames::fixed(&["scatter"])],
    }
}

fn verify_indices(ir: &Ir, op: Op, tensor: Value, indices: &[Value]) -> Result<()> {
    let (rank, count) = (shape_of(ir, tensor).len(), indices.len());
    ensure!(ir, op, rank == count, "incorrect number of indices: {count} for a tensor of rank {rank}");
    Ok(())
}

fn fold_extract(op: Extract, ir: &Ir) -> Option<Folded> {
    let (tensor, indices) = (op.tensor(ir), op.indices(ir));
    if let Some(splat) = ir.producer::<Splat>(tensor) {
        return Some(splat.input(ir).into());
    }
    if let Some(insert) = ir.producer::<Insert>(tensor) {
        return (insert.indices(ir) == indices).then(|| insert.scalar(ir).into());
    }
    let constant = ir.constant(tensor);
    if let Some(scalar) = constant.and_then(|constant| constant.splat_value(ir)) {
        return Some(scalar.into());
    }
    let position = indices.iter().zip(shape_of(ir, tensor)).try_fold(0, |position: i64, (&index, &extent)| {
        let index = ir.constant_int(index).filter(|index| (0..extent).contains(index))?;
        position.checked_mul(extent)?.checked_add(index)
    })? as usize;
    match constant {
        Some(constant) => Some(constant.dense_element(ir, position)?.into()),
        None => Some(ir.producer::<FromElements>(tensor)?.elements(ir)[position].into()),
    }
}

/// Checks that `slices` has a slice of `whole` for each coordinate in `indices`, with or without the indexed `dims`.
fn verify_gathered(ir: &Ir, op: Op, dims: &[i64], [whole, indices, slices]: [Value; 3]) -> Result<()> {
    let shape = shape_of(ir, whole);
    let are_valid = !dims.is_empty() && dims.is_sorted() && are_distinct_dims(dims, shape.len());
    ensure!(ir, op, are_valid, "expected one or more strictly increasing dimensions below {}", shape.len());
    let Some(batch) = shape_of(ir, indices).strip_suffix(&[dims.len() as i64]) else {
        return Err(ir.error(op, format_args!("expected the last dimension of the indices to be {}", dims.len())));
    };
    let expected = |indexed: Option<i64>| -> Vec<i64> {
        let extent = |(dim, &extent)| if dims.binary_search(&dim).is_ok() { indexed } else { Some(extent) };
        batch.iter().copied().chain((0..).zip(shape).filter_map(extent)).collect()
    };
    let (full, reduced, found) = (expected(Some(1)), expected(None), shape_of(ir, slices));
    let fits = found == full || found == reduced;
    ensure!(ir, op, fits, "expected slices of shape {} or {}", describe_shape(&full), describe_shape(&reduced));
    ensure!(ir, op, element_of(ir, whole) == element_of(ir, slices), "expected the slices to keep the element type");
    Ok(())
}

fn verify_scatter(op: Scatter, ir: &Ir) -> Result<()> {
    ensure!(ir, op, op.unique(ir), "requires 'unique' attribute to be set");
    verify_gathered(ir, op.op(), op.scatter_dims(ir), [op.dest(ir), op.indices(ir), op.source(ir)])
}
