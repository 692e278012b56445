//! Integer arithmetic.

use ptxir_core::constraints::{BoolLike, IntLike, UnitAttr};
use ptxir_core::interfaces::Speculatable;
use ptxir_parser::ResultNames;

use super::simplify::compare::negates_comparison;
use super::simplify::integers::*;
use super::simplify::{absorbing, constant_to_right, idempotent, neutral};
use super::{Meaning, Overflow, Scalar, bool_like, constant_fold};
use crate::declare::declare;

declare! {
    family {
        operands: { lhs: IntLike, rhs: IntLike },
        attributes: { overflow as "overflowFlags": Overflow = Overflow::NONE },
        results: { result: IntLike },
        traits: [Pure, Elementwise, SameType],
        syntax: "$lhs `,` $rhs (`overflow` `` $overflow^)? attr-dict `:` type($result)",
        patterns: [constant_to_right],
        implements: [constant_fold()],
    } {
        /// Wrapping addition.
        AddI = "arith.addi" {
            traits: [Commutative],
            fold: add_undoes_sub,
            patterns: [merge_offsets, add_negated],
            implements: [Meaning::binary(|a, b| a.signed() + b.signed()), neutral(Scalar::is_zero)],
        }
        /// Wrapping subtraction.
        SubI = "arith.subi" {
            fold: cancels,
            fold: sub_undoes,
            patterns: [merge_offsets],
            implements: [Meaning::binary(|a, b| a.signed() - b.signed()), neutral(Scalar::is_zero)],
        }
        /// Wrapping multiplication.
        MulI = "arith.muli" {
            traits: [Commutative],
            patterns: [reassociate],
            implements: [Meaning::binary(|a, b| a.signed() * b.signed()), neutral(is_one), absorbing(Scalar::is_zero)],
        }
        /// Shift left. The result of shifting by the width or more is poison.
        ShLI = "arith.shli" {
            implements: [Meaning::partial(|a, b| Some(a.unsigned() << distance(b)?)), neutral(Scalar::is_zero)],
        }
    }

    family {
        operands: { lhs: IntLike, rhs: IntLike },
        attributes: { is_exact as "isExact": Option<UnitAttr> },
        results: { result: IntLike },
        traits: [Elementwise, SameType],
        syntax: "$lhs `,` $rhs (`exact` $is_exact^)? attr-dict `:` type($result)",
        patterns: [constant_to_right],
        implements: [constant_fold()],
    } {
        /// Unsigned division, rounded down.
        DivUI = "arith.divui" {
            traits: [NoEffects],
            implements: [
                Meaning::partial(|a, b| a.unsigned().checked_div(b.unsigned())),
                neutral(is_one),
                SAFE_UNSIGNED,
            ],
        }
        /// Signed division, rounded towards zero.
        DivSI = "arith.divsi" {
            traits: [NoEffects],
            implements: [Meaning::partial(|a, b| divide(a, b, |a, b| a / b)), neutral(is_one), SAFE_SIGNED],
        }
        /// Shift right, filling with zeros.
        ShRUI = "arith.shrui" {
            traits: [Pure],
            implements: [Meaning::partial(|a, b| Some(a.unsigned() >> distance(b)?)), neutral(Scalar::is_zero)],
        }
        /// Shift right, filling with the sign.
        ShRSI = "arith.shrsi" {
            traits: [Pure],
            implements: [Meaning::partial(|a, b| Some(a.signed() >> distance(b)?)), neutral(Scalar::is_zero)],
        }
    }

    family {
        operands: { lhs: IntLike, rhs: IntLike },
        results: { result: IntLike },
        traits: [Elementwise, SameType],
        syntax: "$lhs `,` $rhs attr-dict `:` type($result)",
        patterns: [constant_to_right],
        implements: [constant_fold()],
    } {
        /// Unsigned division, rounded up.
        CeilDivUI = "arith.ceildivui" {
            traits: [NoEffects],
            implements: [
                Meaning::partial(|a, b| (a.unsigned() + b.unsigned() - 1).checked_div(b.unsigned())),
                neutral(is_one),
                SAFE_UNSIGNED,
            ],
        }
        /// Signed division, rounded up.
        CeilDivSI = "arith.ceildivsi" {
            traits: [NoEffects],
            implements: [Meaning::partial(|a, b| divide(a, b, |a, b| -floor_div(-a, b))), neutral(is_one), SAFE_SIGNED],
        }
        /// Signed division, rounded down.
        FloorDivSI = "arith.floordivsi" {
            traits: [NoEffects],
            implements: [Meaning::partial(|a, b| divide(a, b, floor_div)), neutral(is_one), SAFE_SIGNED],
        }
        /// Unsigned remainder.
        RemUI = "arith.remui" {
            traits: [NoEffects],
            fold: remainder_of_one,
            implements: [Meaning::partial(|a, b| a.unsigned().checked_rem(b.unsigned())), SAFE_UNSIGNED],
        }
        /// Signed remainder, with the sign of `lhs`.
        RemSI = "arith.remsi" {
            traits: [NoEffects],
            fold: remainder_of_one,
            implements: [Meaning::partial(|a, b| a.signed().checked_rem(b.signed())), SAFE_SIGNED],
        }
        /// Bitwise and.
        AndI = "arith.andi" {
            traits: [Pure, Commutative],
            fold: idempotent,
            patterns: [reassociate],
            implements: [
                Meaning::binary(|a, b| a.signed() & b.signed()),
                neutral(Scalar::is_all_ones),
                absorbing(Scalar::is_zero),
            ],
        }
        /// Bitwise or.
        OrI = "arith.ori" {
            traits: [Pure, Commutative],
            fold: idempotent,
            patterns: [reassociate],
            implements: [
                Meaning::binary(|a, b| a.signed() | b.signed()),
                neutral(Scalar::is_zero),
                absorbing(Scalar::is_all_ones),
            ],
        }
        /// Bitwise exclusive or.
        XOrI = "arith.xori" {
            traits: [Pure, Commutative],
            fold: cancels,
            fold: xor_undoes,
            patterns: [reassociate, negates_comparison],
            implements: [Meaning::binary(|a, b| a.signed() ^ b.signed()), neutral(Scalar::is_zero)],
        }
        /// Signed maximum.
        MaxSI = "arith.maxsi" {
            traits: [Pure, Commutative],
            fold: idempotent,
            patterns: [reassociate],
            implements: [
                Meaning::binary(|a, b| a.signed().max(b.signed())),
                neutral(Scalar::is_lowest),
                absorbing(Scalar::is_highest),
            ],
        }
        /// Unsigned maximum.
        MaxUI = "arith.maxui" {
            traits: [Pure, Commutative],
            fold: idempotent,
            patterns: [reassociate],
            implements: [
                Meaning::binary(|a, b| a.unsigned().max(b.unsigned())),
                neutral(Scalar::is_zero),
                absorbing(Scalar::is_all_ones),
            ],
        }
        /// Signed minimum.
        MinSI = "arith.minsi" {
            traits: [Pure, Commutative],
            fold: idempotent,
            patterns: [reassociate],
            implements: [
                Meaning::binary(|a, b| a.signed().min(b.signed())),
                neutral(Scalar::is_highest),
                absorbing(Scalar::is_lowest),
            ],
        }
        /// Unsigned minimum.
        MinUI = "arith.minui" {
            traits: [Pure, Commutative],
            fold: idempotent,
            patterns: [reassociate],
            implements: [
                Meaning::binary(|a, b| a.unsigned().min(b.unsigned())),
                neutral(Scalar::is_all_ones),
                absorbing(Scalar::is_zero),
            ],
        }
    }

    family { operands: { lhs: IntLike, rhs: IntLike }, traits: [Pure, Commutative, Elementwise], } {
        /// Wrapping addition, and whether it carried.
        AddUIExtended = "arith.addui_extended" {
            results: { sum: IntLike, overflow: BoolLike },
            types: { rhs: lhs, sum: lhs, overflow: bool_like(lhs) },
            syntax: "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)",
            implements: [ResultNames::fixed(&["sum", "overflow"]), constant_fold()],
            implements: [Meaning::extended(|a, b| a.unsigned() + b.unsigned())],
        }
    }

    family {
        operands: { lhs: IntLike, rhs: IntLike },
        results: { low: IntLike, high: IntLike },
        traits: [Pure, Commutative, Elementwise, SameType],
        syntax: "$lhs `,` $rhs attr-dict `:` type($lhs)",
        implements: [ResultNames::fixed(&["low", "high"]), constant_fold()],
    } {
        /// Both halves of a signed product of twice the width.
        MulSIExtended = "arith.mulsi_extended" { implements: [Meaning::extended(|a, b| a.signed() * b.signed())] }
        /// Both halves of an unsigned product of twice the width.
        MulUIExtended = "arith.mului_extended" {
            implements: [Meaning::extended(|a, b| a.unsigned().wrapping_mul(b.unsigned()))],
        }
    }
}

/// A division is defined for every dividend if its divisor is a constant other than 0, and -1 if it is signed.
const SAFE_UNSIGNED: Speculatable =
    Speculatable(|op, ir| Scalar::of(ir, ir.operands(op)[1]).is_some_and(|c| !c.is_zero()));
const SAFE_SIGNED: Speculatable =
    Speculatable(|op, ir| Scalar::of(ir, ir.operands(op)[1]).is_some_and(|c| !matches!(c.signed(), -1 | 0)));

fn is_one(number: Scalar) -> bool {
    number.unsigned() == 1
}

/// The distance of a shift, unless it is the width or more.
fn distance(amount: Scalar) -> Option<i128> {
    Some(amount.unsigned()).filter(|&distance| distance < amount.width().into())
}

/// A signed quotient, unless the divisor is zero or the quotient does not fit.
fn divide(a: Scalar, b: Scalar, quotient: fn(i128, i128) -> i128) -> Option<i128> {
    let is_undefined = b.is_zero() || (a.is_lowest() && b.is_all_ones());
    (!is_undefined).then(|| quotient(a.signed(), b.signed()))
}

fn floor_div(a: i128, b: i128) -> i128 {
    (a * b.signum()).div_euclid(b.abs())
}
