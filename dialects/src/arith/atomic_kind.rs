//! The named ways to combine two values.

use ptxir_core::{Builder, Context, Type, Value, enum_attr};

use crate::arith::{self, Scalar};

enum_attr! {
    /// How an atomic update or a parallel reduction combines two values.
    AtomicKind = "arith.atomic_rmw_kind", Integer(Type::I64) {
        AddF = "addf", AddI = "addi", AndI = "andi", Assign = "assign",
        MaximumF = "maximumf", MaxNumF = "maxnumf", MaxS = "maxs", MaxU = "maxu",
        MinimumF = "minimumf", MinNumF = "minnumf", MinS = "mins", MinU = "minu",
        MulF = "mulf", MulI = "muli", OrI = "ori", XOrI = "xori",
    }
}

impl AtomicKind {
    /// Whether it can combine values of this type.
    pub fn accepts(self, ctx: &Context, ty: Type) -> bool {
        use AtomicKind::*;
        match self {
            Assign => true,
            AddF | MulF | MaximumF | MinimumF | MaxNumF | MinNumF => ty.is_float(ctx),
            AddI | MulI | AndI | OrI | XOrI | MaxS | MaxU | MinS | MinU => ty.is_integer(ctx),
        }
    }

    /// Makes the op that combines `old` with `new`.
    pub fn combine(self, b: &mut Builder, old: Value, new: Value) -> Value {
        let emit = match self {
            Self::Assign => return new,
            Self::AddF => arith::AddF::emit,
            Self::AddI => arith::AddI::emit,
            Self::AndI => arith::AndI::emit,
            Self::MaximumF => arith::MaximumF::emit,
            Self::MaxNumF => arith::MaxNumF::emit,
            Self::MaxS => arith::MaxSI::emit,
            Self::MaxU => arith::MaxUI::emit,
            Self::MinimumF => arith::MinimumF::emit,
            Self::MinNumF => arith::MinNumF::emit,
            Self::MinS => arith::MinSI::emit,
            Self::MinU => arith::MinUI::emit,
            Self::MulF => arith::MulF::emit,
            Self::MulI => arith::MulI::emit,
            Self::OrI => arith::OrI::emit,
            Self::XOrI => arith::XOrI::emit,
        };
        emit(b, old, new)
    }

    /// Makes the constant that a reduction starts from, if there is one that a [`Scalar`] can hold.
    pub fn identity(self, b: &mut Builder, ty: Type) -> Option<Value> {
        let zero =
            Scalar::zero(b, ty).filter(|_| self.accepts(b, ty) && (ty.is_float(b) || ty.is_signless_integer(b)))?;
        let neutral = self.neutral(zero)?.to_attr(b, ty)?;
        Some(arith::Constant::emit(b, neutral))
    }
}
