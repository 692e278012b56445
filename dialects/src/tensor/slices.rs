//! Ops that read and replace a strided box of a tensor.
//!
//! Where a static list holds [`DYNAMIC`](ptxir_core::DYNAMIC), the next operand of the matching group gives the number.

use ptxir_core::constraints::*;
use ptxir_core::interfaces::Folded;
use ptxir_core::{Ir, Op, Result, Value, View, ensure, op};
use ptxir_parser::{INDEX_LIST, ResultNames};

use super::{kept_dims, splat_constant, unchanged};
use crate::shaped::slice::Slice;
use crate::shaped::{describe_shape, element_of, shape_of};

op! {
    /// A slice of `source`. The result may leave out dimensions of size 1.
    ExtractSlice = "tensor.extract_slice" {
        operands: { source: RankedTensor, offsets: [Index], sizes: [Index], strides: [Index] },
        results: { result: RankedTensor },
        attributes: { static_offsets: DenseI64Array, static_sizes: DenseI64Array, static_strides: DenseI64Array },
        traits: [NoEffects],
        syntax: "$source `` custom<INDEX_LIST>($offsets, $static_offsets) custom<INDEX_LIST>($sizes, $static_sizes)
                 custom<INDEX_LIST>($strides, $static_strides) attr-dict `:` type($source) `to` type($result)",
        verify: |op: ExtractSlice, ir| verify_slice(ir, op.op(), op.source(ir), op.result(ir)),
        fold: fold_extract_slice,
        implements: [ResultNames::fixed(&["extracted_slice"])],
    }

    /// `dest` with a slice replaced by `source`, which may leave out dimensions of size 1.
    InsertSlice = "tensor.insert_slice" {
        operands: { source: RankedTensor, dest: RankedTensor, offsets: [Index], sizes: [Index], strides: [Index] },
        results: { result: RankedTensor },
        attributes: { static_offsets: DenseI64Array, static_sizes: DenseI64Array, static_strides: DenseI64Array },
        types: { result: dest },
        traits: [NoEffects],
        syntax: "$source `into` $dest ``
                 custom<INDEX_LIST>($offsets, $static_offsets) custom<INDEX_LIST>($sizes, $static_sizes)
                 custom<INDEX_LIST>($strides, $static_strides) attr-dict `:` type($source) `into` type($dest)",
        verify: |op: InsertSlice, ir| verify_slice(ir, op.op(), op.dest(ir), op.source(ir)),
        fold: fold_insert_slice,
        implements: [ResultNames::fixed(&["inserted_slice"])],
    }

    /// One thread's slice of a tensor that the threads of an `scf.forall` make together.
    ParallelInsertSlice = "tensor.parallel_insert_slice" {
        operands: { source: RankedTensor, dest: RankedTensor, offsets: [Index], sizes: [Index], strides: [Index] },
        attributes: { static_offsets: DenseI64Array, static_sizes: DenseI64Array, static_strides: DenseI64Array },
        parents: ["scf.forall.in_parallel"],
        syntax: "$source `into` $dest ``
                 custom<INDEX_LIST>($offsets, $static_offsets) custom<INDEX_LIST>($sizes, $static_sizes)
                 custom<INDEX_LIST>($strides, $static_strides) attr-dict `:` type($source) `into` type($dest)",
        verify: |op: ParallelInsertSlice, ir| verify_slice(ir, op.op(), op.dest(ir), op.source(ir)),
    }
}

fn verify_slice(ir: &Ir, op: Op, whole: Value, part: Value) -> Result<()> {
    let slice = Slice::of(ir, op);
    slice.verify(ir, op, shape_of(ir, whole))?;
    let fits = kept_dims(slice.sizes, shape_of(ir, part)).is_some();
    ensure!(ir, op, fits, "expected the slice to have shape {} or a rank-reduced version", describe_shape(slice.sizes));
    ensure!(ir, op, element_of(ir, whole) == element_of(ir, part), "expected the slice to keep the element type");
    Ok(())
}

fn is_same_slice(ir: &Ir, extract: ExtractSlice, insert: InsertSlice) -> bool {
    Slice::of(ir, extract) == Slice::of(ir, insert) && ir.operands(extract)[1..] == ir.operands(insert)[2..]
}

fn fold_extract_slice(op: ExtractSlice, ir: &Ir) -> Option<Folded> {
    let (source, result) = (op.source(ir), op.result(ir));
    if let Some(scalar) = ir.constant(source).and_then(|constant| constant.splat_value(ir)) {
        return splat_constant(ir, result, scalar);
    }
    if Slice::of(ir, op).is_whole(shape_of(ir, source)) {
        return unchanged(ir, source, result);
    }
    let insert = ir.producer::<InsertSlice>(source).filter(|&insert| is_same_slice(ir, op, insert))?;
    unchanged(ir, insert.source(ir), result)
}

fn fold_insert_slice(op: InsertSlice, ir: &Ir) -> Option<Folded> {
    let (source, dest, slice) = (op.source(ir), op.dest(ir), Slice::of(ir, op));
    if slice.is_whole(shape_of(ir, dest)) {
        return unchanged(ir, source, dest);
    }
    let puts_back = |extract: ExtractSlice| extract.source(ir) == dest && is_same_slice(ir, extract, op);
    (slice.sizes.contains(&0) || ir.producer(source).is_some_and(puts_back)).then_some(dest.into())
}
