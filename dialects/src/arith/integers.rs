//! Integer arithmetic.

use ptxir_core::constraints::{BoolLike, IntLike, UnitAttr};
use ptxir_parser::ResultNames;

use super::{Overflow, bool_like};
use crate::declare::declare;

declare! {
    family {
        operands: { lhs: IntLike, rhs: IntLike },
        attributes: { overflow as "overflowFlags": Overflow = Overflow::NONE },
        results: { result: IntLike },
        traits: [Pure, Elementwise, SameType],
        syntax: "$lhs `,` $rhs (`overflow` `` $overflow^)? attr-dict `:` type($result)",
    } {
        /// Wrapping addition.
        AddI = "arith.addi" { traits: [Commutative] }
        /// Wrapping subtraction.
        SubI = "arith.subi" {}
        /// Wrapping multiplication.
        MulI = "arith.muli" { traits: [Commutative] }
        /// Shift left. The result of shifting by the width or more is poison.
        ShLI = "arith.shli" {}
    }

    family {
        operands: { lhs: IntLike, rhs: IntLike },
        attributes: { is_exact as "isExact": Option<UnitAttr> },
        results: { result: IntLike },
        traits: [Elementwise, SameType],
        syntax: "$lhs `,` $rhs (`exact` $is_exact^)? attr-dict `:` type($result)",
    } {
        /// Unsigned division, rounded down.
        DivUI = "arith.divui" { traits: [NoEffects] }
        /// Signed division, rounded towards zero.
        DivSI = "arith.divsi" { traits: [NoEffects] }
        /// Shift right, filling with zeros.
        ShRUI = "arith.shrui" { traits: [Pure] }
        /// Shift right, filling with the sign.
        ShRSI = "arith.shrsi" { traits: [Pure] }
    }

    family {
        operands: { lhs: IntLike, rhs: IntLike },
        results: { result: IntLike },
        traits: [Elementwise, SameType],
        syntax: "$lhs `,` $rhs attr-dict `:` type($result)",
    } {
        /// Unsigned division, rounded up.
        CeilDivUI = "arith.ceildivui" { traits: [NoEffects] }
        /// Signed division, rounded up.
        CeilDivSI = "arith.ceildivsi" { traits: [NoEffects] }
        /// Signed division, rounded down.
        FloorDivSI = "arith.floordivsi" { traits: [NoEffects] }
        /// Unsigned remainder.
        RemUI = "arith.remui" { traits: [NoEffects] }
        /// Signed remainder, with the sign of `lhs`.
        RemSI = "arith.remsi" { traits: [NoEffects] }
        /// Bitwise and.
        AndI = "arith.andi" { traits: [Pure, Commutative] }
        /// Bitwise or.
        OrI = "arith.ori" { traits: [Pure, Commutative] }
        /// Bitwise exclusive or.
        XOrI = "arith.xori" { traits: [Pure, Commutative] }
        /// Signed maximum.
        MaxSI = "arith.maxsi" { traits: [Pure, Commutative] }
        /// Unsigned maximum.
        MaxUI = "arith.maxui" { traits: [Pure, Commutative] }
        /// Signed minimum.
        MinSI = "arith.minsi" { traits: [Pure, Commutative] }
        /// Unsigned minimum.
        MinUI = "arith.minui" { traits: [Pure, Commutative] }
    }

    family { operands: { lhs: IntLike, rhs: IntLike }, traits: [Pure, Commutative, Elementwise], } {
        /// Wrapping addition, and whether it carried.
        AddUIExtended = "arith.addui_extended" {
            results: { sum: IntLike, overflow: BoolLike },
            types: { rhs: lhs, sum: lhs, overflow: bool_like(lhs) },
            syntax: "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)",
            implements: [ResultNames::fixed(&["sum", "overflow"])],
        }
    }

    family {
        operands: { lhs: IntLike, rhs: IntLike },
        results: { low: IntLike, high: IntLike },
        traits: [Pure, Commutative, Elementwise, SameType],
        syntax: "$lhs `,` $rhs attr-dict `:` type($lhs)",
        implements: [ResultNames::fixed(&["low", "high"])],
    } {
        /// Both halves of a signed product of twice the width.
        MulSIExtended = "arith.mulsi_extended" {}
        /// Both halves of an unsigned product of twice the width.
        MulUIExtended = "arith.mului_extended" {}
    }
}
