//! The dialect's ops.

use ptxir_core::constraints::{BoolLike, FloatLike, IntLike};
use ptxir_core::{Ir, Result, ensure};
use ptxir_parser::ResultNames;

use crate::arith::{FastMath, bool_like};
use crate::declare::declare;

declare! {
    family {
        operands: { operand: FloatLike },
        attributes: { fastmath: FastMath = FastMath::NONE },
        results: { result: FloatLike },
        traits: [Pure, Elementwise, SameType],
        syntax: "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    } {
        /// The absolute value.
        AbsF = "math.absf" {}
        /// The inverse cosine.
        Acos = "math.acos" {}
        /// The inverse hyperbolic cosine.
        Acosh = "math.acosh" {}
        /// The inverse sine.
        Asin = "math.asin" {}
        /// The inverse hyperbolic sine.
        Asinh = "math.asinh" {}
        /// The inverse tangent.
        Atan = "math.atan" {}
        /// The inverse hyperbolic tangent.
        Atanh = "math.atanh" {}
        /// The cube root.
        Cbrt = "math.cbrt" {}
        /// Rounds up to an integer.
        Ceil = "math.ceil" {}
        /// The cosine.
        Cos = "math.cos" {}
        /// The hyperbolic cosine.
        Cosh = "math.cosh" {}
        /// The error function.
        Erf = "math.erf" {}
        /// `1 - erf(x)`
        Erfc = "math.erfc" {}
        /// `e^x`
        Exp = "math.exp" {}
        /// `2^x`
        Exp2 = "math.exp2" {}
        /// `e^x - 1`
        ExpM1 = "math.expm1" {}
        /// Rounds down to an integer.
        Floor = "math.floor" {}
        /// The natural logarithm.
        Log = "math.log" {}
        /// The logarithm to base 10.
        Log10 = "math.log10" {}
        /// `log(1 + x)`
        Log1p = "math.log1p" {}
        /// The logarithm to base 2.
        Log2 = "math.log2" {}
        /// Rounds to the nearest integer, ties away from zero.
        Round = "math.round" {}
        /// Rounds to the nearest integer, ties to even.
        RoundEven = "math.roundeven" {}
        /// `1 / sqrt(x)`
        Rsqrt = "math.rsqrt" {}
        /// The sine.
        Sin = "math.sin" {}
        /// The hyperbolic sine.
        Sinh = "math.sinh" {}
        /// The square root.
        Sqrt = "math.sqrt" {}
        /// The tangent.
        Tan = "math.tan" {}
        /// The hyperbolic tangent.
        Tanh = "math.tanh" {}
        /// Rounds towards zero to an integer.
        Trunc = "math.trunc" {}
        /// The sine and the cosine.
        Sincos = "math.sincos" {
            results: { sin: FloatLike, cos: FloatLike },
            syntax: "$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($operand)",
            implements: [ResultNames::fixed(&["sin", "cos"])],
        }
    }

    family {
        operands: { lhs: FloatLike, rhs: FloatLike },
        attributes: { fastmath: FastMath = FastMath::NONE },
        results: { result: FloatLike },
        traits: [Pure, Elementwise, SameType],
        syntax: "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
    } {
        /// The angle of the point with `y = lhs` and `x = rhs`.
        Atan2 = "math.atan2" {}
        /// The magnitude of `lhs` with the sign of `rhs`.
        CopySign = "math.copysign" {}
        /// `lhs` to the power `rhs`.
        PowF = "math.powf" {}
    }

    family {
        attributes: { fastmath: FastMath = FastMath::NONE },
        results: { result: FloatLike },
        traits: [Pure, Elementwise],
    } {
        /// `a * b + c`, rounded once.
        Fma = "math.fma" {
            operands: { a: FloatLike, b: FloatLike, c: FloatLike },
            traits: [SameType],
            syntax: "$a `,` $b `,` $c (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
        }
        /// `maximumf(minimumf(value, max), min)`
        ClampF = "math.clampf" {
            operands: { value: FloatLike, min: FloatLike, max: FloatLike },
            traits: [SameType],
            syntax: "$value `to` ` ` `[` $min `,` $max `]` (`fastmath` `` $fastmath^)? attr-dict `:` type($result)",
        }
        /// A float to the power of a signed integer.
        FPowI = "math.fpowi" {
            operands: { lhs: FloatLike, rhs: IntLike },
            types: { result: lhs },
            syntax: "$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs) `,` type($rhs)",
            verify: verify_fpowi,
        }
    }

    family {
        operands: { operand: FloatLike },
        attributes: { fastmath: FastMath = FastMath::NONE },
        results: { result: BoolLike },
        traits: [Pure, Elementwise],
        types: { result: bool_like(operand) },
        syntax: "$operand attr-dict `:` type($operand)",
    } {
        /// Whether a float is neither infinite nor NaN.
        IsFinite = "math.isfinite" {}
        /// Whether a float is infinite.
        IsInf = "math.isinf" {}
        /// Whether a float is NaN.
        IsNaN = "math.isnan" {}
        /// Whether a float is finite, and neither zero nor subnormal.
        IsNormal = "math.isnormal" {}
    }

    family {
        operands: { operand: IntLike },
        results: { result: IntLike },
        traits: [Pure, Elementwise, SameType],
        syntax: "$operand attr-dict `:` type($result)",
    } {
        /// The wrapping absolute value of a signed integer.
        AbsI = "math.absi" {}
        /// The number of zeros above the highest set bit.
        CountLeadingZeros = "math.ctlz" {}
        /// The number of zeros below the lowest set bit.
        CountTrailingZeros = "math.cttz" {}
        /// The number of set bits.
        CtPop = "math.ctpop" {}
        /// A signed integer to the power of another, wrapping. A negative power rounds towards zero.
        IPowI = "math.ipowi" {
            operands: { lhs: IntLike, rhs: IntLike },
            syntax: "$lhs `,` $rhs attr-dict `:` type($result)",
        }
    }
}

fn verify_fpowi(op: FPowI, ir: &Ir) -> Result<()> {
    let is_shaped = |value| ir.ty(value).element(ir).is_some();
    ensure!(
        ir,
        op,
        is_shaped(op.lhs(ir)) == is_shaped(op.rhs(ir)),
        "requires the same shape for all operands and results"
    );
    Ok(())
}
