//! The arguments and results of the host, as the buffers of a plan.

use ptxir_core::{Builder, InsertPoint, Ir, Op, Result, Value, ensure};
use ptxir_dialects::func::Func;
use ptxir_dialects::memref::{self, Layout, Store};
use rustc_hash::FxHashSet;

use crate::common::functions::update_signature;
use crate::common::host::{is_row_major, returned_allocation};
use crate::loops::arrays::{allocate, copy, duplicate, extents};

/// Makes the host take row-major buffers, and return only ones that it allocates.
pub(super) fn fit_boundary(ir: &mut Ir, host: Func) -> Result<()> {
    let entry = host.entry(ir).expect("the host has a body");
    let end = ir.last_op(entry).expect("a verified block has a terminator");
    for value in [ir.arguments(entry), ir.operands(end)].concat() {
        let is_ranked = !ir.ty(value).is_memref(ir) || ir.ty(value).shape(ir).is_some();
        ensure!(ir, host, is_ranked, "cannot be lowered to PTX: the rank of an argument or result is unknown");
    }
    let mut returned = FxHashSet::default();
    for (index, value) in ir.operands(end).to_vec().into_iter().enumerate() {
        let (ty, b) = (ir.ty(value), &mut Builder::before(ir, end));
        let is_own = |root: Value| (root == value || ty.static_shape(b).is_some()) && is_row_major(b, root);
        let buffer = match returned_allocation(b, value) {
            Some(root) if is_own(root) && returned.insert(root) => value,
            _ if ty.is_memref(b) => duplicate(b, value),
            _ => {
                let cell = allocate(b, ty, &[]);
                Store::build(b, value, cell, &[]);
                cell
            }
        };
        ir.set_operand(end, index, buffer);
    }
    let start = InsertPoint::start(ir, entry);
    for argument in ir.arguments(entry).to_vec() {
        if ir.ty(argument).is_memref(ir) && !is_row_major(ir, argument) {
            lay_out(&mut Builder::new(ir, start, ir.value_location(argument)), argument, end);
        }
    }
    update_signature(ir, host);
    Ok(())
}

/// Makes an argument with a layout row-major, and gives its users a view or a copy that has the layout.
fn lay_out(b: &mut Builder, argument: Value, end: Op) {
    let (ty, uses) = (b.ty(argument), b.uses(argument).collect::<Vec<_>>());
    let dense = b.memref_type(ty.shape(b).unwrap_or(&[]), ty.element_or_self(b), None);
    b.set_type(argument, dense);
    let [given, wanted] = [dense, ty].map(|ty| Layout::of(b, ty).expect("other layouts are gone"));
    let allows = |(&given, &wanted): (&i64, &i64)| wanted == ptxir_core::DYNAMIC || wanted == given;
    let view = if given.strides.iter().zip(&wanted.strides).chain([(&0, &wanted.offset)]).all(allows) {
        memref::Cast::emit(b, argument, ty)
    } else {
        let extents = extents(b, argument);
        let staged = super::memrefs::allocate_strided(b, ty, &extents, &[]);
        copy(b, argument, staged, true);
        copy(&mut Builder::before(b, end), staged, argument, true);
        staged
    };
    uses.into_iter().for_each(|used| b.set_operand(used.user, used.index, view));
}
