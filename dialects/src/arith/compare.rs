//! Comparisons, and choosing by them.

use ptxir_core::constraints::{AnyType, BoolLike, FloatLike, IntLike};
use ptxir_core::{Context, Type};

use super::{FastMath, FloatPredicate, IntPredicate};
use crate::declare::declare;

declare! {
    /// Compares integers.
    CmpI = "arith.cmpi" {
        operands: { lhs: IntLike, rhs: IntLike },
        attributes: { predicate: IntPredicate },
        results: { result: BoolLike },
        traits: [Pure, Elementwise, SameOperandType],
        types: { result: bool_like(lhs) },
        syntax: "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)",
    }

    /// Compares floats.
    CmpF = "arith.cmpf" {
        operands: { lhs: FloatLike, rhs: FloatLike },
        attributes: { predicate: FloatPredicate, fastmath: FastMath = FastMath::NONE },
        results: { result: BoolLike },
        traits: [Pure, Elementwise, SameOperandType],
        types: { result: bool_like(lhs) },
        syntax: "$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)",
    }

    /// Chooses one of two values, as a whole or element by element.
    Select = "arith.select" {
        operands: { condition: BoolLike, true_value: AnyType, false_value: AnyType },
        results: { result: AnyType },
        traits: [Pure, Elementwise],
        types: { false_value: true_value, result: true_value },
    }
}

/// `i1`, in the shape of `ty` if that is a tensor or vector.
pub(crate) fn bool_like(ctx: &Context, ty: Type) -> Option<Type> {
    Some(if ty.is_memref(ctx) { Type::I1 } else { ty.with_element(ctx, Type::I1) })
}
