//! Identities of floats. Few of the reals' hold: not `x + 0`, `x * 0`, `0 - x`, nor any regrouping.

use ptxir_core::interfaces::Folded;
use ptxir_core::{Ir, Rewriter};

use super::{emit, replace};
use crate::arith::{DivF, MulF, NegF, Scalar};

/// `-(-x) => x`
pub(crate) fn negates_twice(op: NegF, ir: &Ir) -> Option<Folded> {
    Some(ir.producer::<NegF>(op.operand(ir))?.operand(ir).into())
}

/// `x / 2^n => x * 2^-n` if the type holds `2^-n`: both round the same real number.
pub(crate) fn divide_by_power_of_two(op: DivF, rw: &mut Rewriter) -> Option<()> {
    let (x, divisor, flags) = (op.lhs(rw), Scalar::of(rw, op.rhs(rw))?, op.fastmath(rw));
    let is_power = divisor.float().is_normal() && libm::frexp(divisor.float()).0.abs() == 0.5;
    let reciprocal = divisor.with_float(divisor.float().recip());
    let factor = (is_power && reciprocal.float() * divisor.float() == 1.0).then(|| emit(rw, reciprocal, x))??;
    let product = MulF::build(rw, x, factor);
    product.set_fastmath(rw, flags);
    replace(rw, op, product.result(rw))
}
