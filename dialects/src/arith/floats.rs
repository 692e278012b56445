//! Floating-point arithmetic.

use ptxir_core::constraints::FloatLike;

use super::FastMath;
use crate::declare::declare;

declare! {
    family {
        operands: { lhs: FloatLike, rhs: FloatLike },
        attributes: { fastmath: FastMath = FastMath::NONE },
        results: { result: FloatLike },
        traits: [Pure, Elementwise, SameType],
        syntax: "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    } {
        /// Addition.
        AddF = "arith.addf" { traits: [Commutative] }
        /// Subtraction.
        SubF = "arith.subf" {}
        /// Multiplication.
        MulF = "arith.mulf" { traits: [Commutative] }
        /// Division.
        DivF = "arith.divf" {}
        /// The remainder with the sign of `lhs`, as C's `fmod`.
        RemF = "arith.remf" {}
        /// The maximum, or NaN if either operand is. `-0.0` is below `0.0`.
        MaximumF = "arith.maximumf" { traits: [Commutative] }
        /// The minimum, or NaN if either operand is. `-0.0` is below `0.0`.
        MinimumF = "arith.minimumf" { traits: [Commutative] }
        /// The maximum of the operands that are not NaN.
        MaxNumF = "arith.maxnumf" { traits: [Commutative] }
        /// The minimum of the operands that are not NaN.
        MinNumF = "arith.minnumf" { traits: [Commutative] }
        /// Flips the sign.
        NegF = "arith.negf" {
            operands: { operand: FloatLike },
            syntax: "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
        }
    }
}
