//! The groups of dimensions that `collapse_shape` merges and `expand_shape` splits.

use std::ops::Range;

use ptxir_core::constraints::{AttrClass, AttrSyntax, I64Attr};
use ptxir_core::{Attr, Context, DYNAMIC, Ir, Op, Result, Type, Value, attr_class, ensure};

use super::{describe_shape, may_equal, verify_mixed};

attr_class! {
    /// `[[0, 1], [2]]`: for each collapsed dimension, the expanded ones that it stands for.
    pub Reassociation: Vec<Range<usize>> = "consecutive, non-empty groups of dimensions", AttrSyntax::Full, read, make;
}

fn read(ctx: &Context, attr: Attr) -> Option<Vec<Range<usize>>> {
    let mut next = 0;
    let group = |group: &Attr| {
        let start = next;
        for &dim in group.as_array(ctx)? {
            (I64Attr::read(ctx, dim)? == next as i64).then(|| next += 1)?;
        }
        (next > start).then_some(start..next)
    };
    attr.as_array(ctx)?.iter().map(group).collect()
}

fn make(ctx: &Context, groups: Vec<Range<usize>>) -> Attr {
    let group = |dims: Range<usize>| ctx.array_attr(dims.map(|dim| ctx.int_attr(Type::I64, dim as i64)));
    ctx.array_attr(groups.into_iter().map(group))
}

/// The extent of the dimension that these merge into; `None` if it overflows.
pub(crate) fn merged_extent(extents: &[i64]) -> Option<i64> {
    if extents.contains(&DYNAMIC) {
        return Some(DYNAMIC);
    }
    extents.iter().try_fold(1, |product: i64, &extent| product.checked_mul(extent))
}

/// Checks that merging each group of the shape `expanded` gives `collapsed`.
pub(crate) fn verify(ir: &Ir, op: Op, groups: &[Range<usize>], expanded: &[i64], collapsed: &[i64]) -> Result<()> {
    let (rank, count) = (collapsed.len(), groups.len());
    ensure!(ir, op, rank == count, "expected the collapsed rank ({rank}) to equal the number of groups ({count})");
    let Some(last) = groups.last() else {
        let has_one_element = expanded.iter().all(|&extent| may_equal(extent, 1));
        ensure!(ir, op, has_one_element, "expected rank 0 to pair with extents of 1, not {}", describe_shape(expanded));
        return Ok(());
    };
    let (rank, covered) = (expanded.len(), last.end);
    ensure!(ir, op, rank == covered, "expected the groups to cover {rank} dimensions, but they cover {covered}");
    for (dim, (group, &extent)) in groups.iter().zip(collapsed).enumerate() {
        let parts = &expanded[group.clone()];
        let fits = merged_extent(parts) == Some(extent);
        ensure!(ir, op, fits, "expected dimension {dim} of the collapsed type to be {}", describe_shape(parts));
    }
    Ok(())
}

/// Checks the `output_shape` of an `expand_shape` against the shape of its result.
pub(crate) fn verify_output_shape(ir: &Ir, op: Op, numbers: &[i64], values: &[Value], result: &[i64]) -> Result<()> {
    let (rank, count) = (result.len(), numbers.len());
    ensure!(ir, op, rank == count, "expected 'output_shape' to have {rank} extents, but it has {count}");
    verify_mixed(ir, op, "output_shape", numbers, values)?;
    for (dim, (&given, &extent)) in numbers.iter().zip(result).enumerate() {
        ensure!(ir, op, may_equal(given, extent), "invalid output shape provided at pos {dim}");
    }
    Ok(())
}
