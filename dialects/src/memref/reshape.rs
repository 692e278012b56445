//! The same elements in the same order, in another shape.

use std::ops::Range;

use ptxir_core::constraints::{AnyMemRef, DenseI64Array, Index};
use ptxir_core::interfaces::Effects;
use ptxir_core::{DYNAMIC, Ir, Op, Result, Type, Value, View, ensure};
use ptxir_parser::{INDEX_LIST, ResultNames};

use super::classes::{Flat, Strided};
use super::{Layout, check_same_memory, has_identity_layout, layout_attr, layout_of, reads, times};
use crate::declare::declare;
use crate::shaped::reassociation::{self, Reassociation};
use crate::shaped::{element_of, may_equal, shape_of};

declare! {
    family { results: { result: Strided }, traits: [Pure], verify: check_same_memory, } {
        /// Merges each group of dimensions, which must be contiguous, into one.
        CollapseShape = "memref.collapse_shape" {
            operands: { source: Strided },
            attributes: { reassociation: Reassociation },
            syntax: "$source $reassociation attr-dict `:` type($source) `into` type($result)",
            verify: verify_collapse,
            implements: [ResultNames::fixed(&["collapse_shape"])],
        }
        /// Splits each dimension into a group.
        ExpandShape = "memref.expand_shape" {
            operands: { source: Strided, output_shape: [Index] },
            attributes: { reassociation: Reassociation, static_output_shape: DenseI64Array },
            syntax: "$source $reassociation `output_shape` custom<INDEX_LIST>($output_shape, $static_output_shape)
                     attr-dict `:` type($source) `into` type($result)",
            verify: verify_expand,
            implements: [ResultNames::fixed(&["expand_shape"])],
        }
    }

    family {} {
        /// Gives a row-major buffer the extents that `shape` holds.
        Reshape = "memref.reshape" {
            operands: { source: AnyMemRef, shape: Flat },
            results: { result: AnyMemRef },
            syntax: "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)",
            verify: verify_reshape,
            implements: [Effects(reads::<1>), ResultNames::fixed(&["reshape"])],
        }
    }
}

/// Fails unless the result is row-major as its source is, or else has the source's offset and these strides.
fn check_strides(ir: &Ir, op: Op, source: Value, strides: impl FnOnce(&[i64]) -> Option<Vec<i64>>) -> Result<()> {
    let result = ir.result(op, 0);
    let fits = match layout_attr(ir, ir.ty(source)) {
        None => layout_attr(ir, ir.ty(result)).is_none(),
        Some(_) => {
            let Layout { strides: given, offset } = layout_of(ir, source);
            let strides = strides(&given).ok_or_else(|| ir.error(op, "cannot collapse non-contiguous dimensions"))?;
            layout_of(ir, result) == Layout { strides, offset }
        }
    };
    ensure!(ir, op, fits, "has a result type whose layout does not follow from its source's");
    Ok(())
}

fn verify_collapse(op: CollapseShape, ir: &Ir) -> Result<()> {
    let (groups, shape) = (op.reassociation(ir), shape_of(ir, op.source(ir)));
    reassociation::verify(ir, op.op(), &groups, shape, shape_of(ir, op.result(ir)))?;
    let merge = |strides: &[i64], group: Range<usize>| merged_stride(&shape[group.clone()], &strides[group]);
    check_strides(ir, op.op(), op.source(ir), |strides| groups.into_iter().map(|group| merge(strides, group)).collect())
}

/// The stride of the dimension that these merge into, unless they are known not to be contiguous.
fn merged_stride(shape: &[i64], strides: &[i64]) -> Option<i64> {
    // The stride of a dimension of size 1 means nothing, and a dynamic one might be such.
    let last = shape.iter().rposition(|&extent| extent != 1).unwrap_or(0);
    let merged = if last > 0 && shape[last] == DYNAMIC { DYNAMIC } else { strides[last] };
    let mut expected = merged;
    let is_contiguous = (1..shape.len()).rev().all(|dim| {
        expected = times(expected, shape[dim]);
        shape[dim - 1] == 1 || may_equal(expected, strides[dim - 1])
    });
    is_contiguous.then_some(merged)
}

fn verify_expand(op: ExpandShape, ir: &Ir) -> Result<()> {
    let (groups, shape) = (op.reassociation(ir), shape_of(ir, op.result(ir)));
    reassociation::verify(ir, op.op(), &groups, shape, shape_of(ir, op.source(ir)))?;
    reassociation::verify_output_shape(ir, op.op(), op.static_output_shape(ir), op.output_shape(ir), shape)?;
    check_strides(ir, op.op(), op.source(ir), |given| {
        let mut strides = vec![1; shape.len()];
        for (group, mut stride) in groups.into_iter().zip(given.iter().copied()) {
            for dim in group.rev() {
                strides[dim] = stride;
                stride = times(stride, shape[dim]);
            }
        }
        Some(strides)
    })
}

fn verify_reshape(op: Reshape, ir: &Ir) -> Result<()> {
    let (from, to, extent) = (ir.ty(op.source(ir)), ir.ty(op.result(ir)), element_of(ir, op.shape(ir)));
    ensure!(ir, op, extent == Type::INDEX || extent.is_signless_integer(ir), "expects a shape of integers");
    ensure!(ir, op, from.element(ir) == to.element(ir), "requires one element type for its source and result");
    ensure!(ir, op, has_identity_layout(ir, from) && has_identity_layout(ir, to), "supports only the identity layout");
    let has_rank = to.shape(ir).is_none_or(|shape| shape_of(ir, op.shape(ir)) == [shape.len() as i64]);
    ensure!(ir, op, has_rank, "length of shape operand differs from the result's memref rank");
    Ok(())
}
