//! What a launch plan can express, and so what may stay in a host function.

use ptxir_core::{DYNAMIC, Ir, Op, Value};
use ptxir_dialects::arith::{self, IntPredicate};
use ptxir_dialects::memref::{self, Alloc, Layout};

use crate::plan::{DType, Operator};

/// How deep the loops and branches of a host function may nest, so that JSON readers take its plan.
pub(crate) const MOST_LEVELS: usize = 32;

/// How the operators of a plan compute an op.
#[derive(Clone, Copy)]
pub(crate) enum Rule {
    Signed(Operator),
    Unsigned(Operator),
    /// The operands' signs make no difference, and the result needs no wrapping.
    Bits(Operator),
    /// Picks the first operand if the comparison of the two holds, or if it does not.
    UnsignedExtreme {
        is_min: bool,
    },
    UnsignedCeilDiv,
    Compare(IntPredicate),
}

pub(crate) fn rule(ir: &Ir, op: Op) -> Option<Rule> {
    use Operator::*;
    use Rule::*;
    macro_rules! table {
        ($($($name:ident)|+ => $rule:expr,)*) => {
            $(if $(ir.is::<arith::$name>(op))||+ { Some($rule) } else)* {
                ir.cast::<arith::CmpI>(op).map(|compare| Compare(compare.predicate(ir)))
            }
        };
    }
    table! {
        AddI => Signed(Add), SubI => Signed(Sub), MulI => Signed(Mul), ShLI => Signed(Shl), ShRSI => Signed(Shr),
        DivSI => Signed(Div), RemSI => Signed(Rem), FloorDivSI => Signed(FloorDiv), CeilDivSI => Signed(CeilDiv),
        MinSI => Signed(Min), MaxSI => Signed(Max), ExtSI | TruncI | IndexCast => Signed(Copy),
        DivUI => Unsigned(UDiv), RemUI => Unsigned(URem), ShRUI => Unsigned(UShr), ExtUI | IndexCastUI => Unsigned(Copy),
        AndI => Bits(And), OrI => Bits(Or), XOrI => Bits(Xor), Select => Bits(Operator::Select), Bitcast => Bits(Copy),
        MinUI => UnsignedExtreme { is_min: true }, MaxUI => UnsignedExtreme { is_min: false },
        CeilDivUI => UnsignedCeilDiv,
    }
}

/// Whether this is an `arith` op on scalars that the host can compute.
pub(crate) fn computes(ir: &Ir, op: Op) -> bool {
    let mut values = ir.operands(op).iter().copied().chain(ir.results(op));
    values.all(|value| DType::of(ir.ty(value)).is_some()) && (rule(ir, op).is_some() || ir.is::<arith::Constant>(op))
}

/// The operand whose elements the op's result shows, from the first on and in the same order, if it is such a view.
pub(crate) fn whole_view_source(ir: &Ir, op: Op) -> Option<Value> {
    let is_view = ir.is::<memref::Cast>(op)
        || ir.is::<memref::CollapseShape>(op)
        || ir.is::<memref::ExpandShape>(op)
        || ir.is::<memref::ReinterpretCast>(op)
        || ir.is::<memref::AssumeAlignment>(op)
        || ir.cast::<memref::View>(op).is_some_and(|view| ir.constant_int(view.byte_shift(ir)) == Some(0));
    (is_view && is_row_major(ir, ir.result(op, 0))).then(|| ir.operands(op)[0])
}

pub(crate) fn is_row_major(ir: &Ir, memref: Value) -> bool {
    let ty = ir.ty(memref);
    let Some((shape, layout)) = ty.shape(ir).zip(Layout::of(ir, ty)) else { return false };
    let plain = ir.memref_type(shape, ty.element_or_self(ir), memref::space_of(ir, ty));
    ty == plain || (!layout.strides.contains(&DYNAMIC) && Layout::of(ir, plain) == Some(layout))
}

/// The allocation that a value shows the whole of, so that it can be a result.
pub(crate) fn returned_allocation(ir: &Ir, mut value: Value) -> Option<Value> {
    loop {
        let op = ir.defining_op(value)?;
        if ir.is::<Alloc>(op) {
            return Some(value);
        }
        value = whole_view_source(ir, op).filter(|_| !ir.is::<memref::View>(op))?;
    }
}
