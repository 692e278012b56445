//! The `arith` ops whose applications may be regrouped and reordered, each named by its [`AtomicKind`].

use ptxir_core::constraints::AttrClass;
use ptxir_core::{Attr, Ir, Op, Type};
use ptxir_dialects::arith::{self, AtomicKind, FastMath};
use ptxir_dialects::math::Fma;

/// The operation that an op applies. It is never `Assign`.
pub(crate) fn of(ir: &Ir, op: Op) -> Option<AtomicKind> {
    macro_rules! kinds {
        ($($name:ident => $kind:ident),*) => { $(if ir.is::<arith::$name>(op) { return Some(AtomicKind::$kind) })* };
    }
    kinds!(AddF => AddF, MulF => MulF, MaximumF => MaximumF, MinimumF => MinimumF, MaxNumF => MaxNumF, MinNumF => MinNumF);
    kinds!(AddI => AddI, MulI => MulI, AndI => AndI, OrI => OrI, XOrI => XOrI);
    kinds!(MaxSI => MaxS, MinSI => MinS, MaxUI => MaxU, MinUI => MinU);
    None
}

/// The operation by which an op folds its other operands into operand number `position`.
pub(crate) fn folding_into(ir: &Ir, op: Op, position: usize) -> Option<AtomicKind> {
    match position {
        0 if ir.is::<arith::SubF>(op) => Some(AtomicKind::AddF),
        0 if ir.is::<arith::SubI>(op) => Some(AtomicKind::AddI),
        2 if ir.is::<Fma>(op) => Some(AtomicKind::AddF),
        _ => of(ir, op),
    }
}

/// The value that leaves every other unchanged, for a type that [`has_identities`].
pub(crate) fn identity(ir: &Ir, kind: AtomicKind, ty: Type) -> Attr {
    match kind {
        // 0.0 would lose the sign of a sum of negative zeros.
        AtomicKind::AddF => ir.float_attr(ty, -0.0),
        _ => kind.identity(ir, ty).expect("the type has the identity of each op that takes it"),
    }
}

/// A float type with infinities has them all, and so has an integer type with a least number.
pub(crate) fn has_identities(ir: &Ir, ty: Type) -> bool {
    [AtomicKind::MaximumF, AtomicKind::MaxS].iter().any(|kind| kind.identity(ir, ty).is_some())
}

/// Withdraws an op's promises about its operands, such as `nsw` and `ninf`.
pub(crate) fn drop_promises(ir: &mut Ir, op: Op) {
    ir.set_attr(op, "overflowFlags", None);
    let flags = ir.attr(op, "fastmath").and_then(|flags| FastMath::read(ir, flags));
    if flags.is_some_and(|flags| flags.contains(FastMath::NNAN) || flags.contains(FastMath::NINF)) {
        ir.set_attr(op, "fastmath", None);
    }
}
