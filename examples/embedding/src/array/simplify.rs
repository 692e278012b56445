//! What `canonicalize` does with arrays. A fold finds a value that is there already; a pattern may make ops.

use ptxir_core::interfaces::Folded;
use ptxir_core::{Ir, Rewriter, Type};

use super::{Fill, Transpose, Zip};

/// Computes two constants, and drops `* 1` and the like.
pub(super) fn fold_zip(zip: Zip, ir: &Ir) -> Option<Folded> {
    let (operator, lhs) = (zip.operator(ir), zip.lhs(ir));
    let right = ir.producer::<Fill>(zip.rhs(ir))?.number(ir);
    if let Some(left) = ir.producer::<Fill>(lhs) {
        return Some(ir.float_attr(Type::F32, operator.apply(left.number(ir), right).into()).into());
    }
    let changes_nothing = operator.identity()?.to_bits() == right.to_bits() && ir.ty(lhs) == ir.ty(zip.result(ir));
    changes_nothing.then_some(lhs.into())
}

/// transpose(transpose(x)) => x
pub(super) fn fold_transpose(outer: Transpose, ir: &Ir) -> Option<Folded> {
    Some(ir.producer::<Transpose>(outer.input(ir))?.input(ir).into())
}

/// zip(transpose(a), transpose(b)) => transpose(zip(a, b)). It decides first, so `None` means that nothing changed.
pub(super) fn transpose_once(zip: Zip, rw: &mut Rewriter) -> Option<()> {
    let lhs = rw.producer::<Transpose>(zip.lhs(rw))?.input(rw);
    let rhs = rw.producer::<Transpose>(zip.rhs(rw))?.input(rw);
    if rw.ty(lhs) != rw.ty(rhs) {
        return None;
    }
    let zipped = Zip::create(rw, zip.operator(rw), lhs, rhs);
    let transposed = Transpose::emit(rw, zipped);
    rw.replace_op(zip, &[transposed]);
    Some(())
}
