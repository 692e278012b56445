//! Conversions between element types.

use classes::*;
use ptxir_core::constraints::FloatLike;
use ptxir_core::{Ir, Op, Result, Type, ensure};

use super::{FastMath, Overflow, RoundingMode};
use crate::declare::declare;

mod classes {
    use ptxir_core::Type;

    ptxir_core::type_class! {
        pub(super) FixedIntLike = "signless-fixed-width-integer-like": |ctx, ty| {
            !ty.is_memref(ctx) && ty.element_or_self(ctx).is_signless_integer(ctx)
        };
        pub(super) IndexCastable = "signless-integer-like or memref of signless-integer": |ctx, ty| {
            let element = ty.element_or_self(ctx);
            element == Type::INDEX || element.is_signless_integer(ctx)
        };
        pub(super) Bitcastable = "signless-integer-or-float-like or memref of signless-integer or float": |ctx, ty| {
            let element = ty.element_or_self(ctx);
            element.is_float(ctx) || element.is_signless_integer(ctx)
        };
    }
}

declare! {
    family {
        traits: [Pure, Elementwise],
        syntax: "$input attr-dict `:` type($input) `to` type($result)",
        verify: keeps_shape,
    } {
        /// Widens an integer with zeros.
        ExtUI = "arith.extui" { operands: { input: FixedIntLike }, results: { result: FixedIntLike }, verify: widens }
        /// Widens an integer with its sign.
        ExtSI = "arith.extsi" { operands: { input: FixedIntLike }, results: { result: FixedIntLike }, verify: widens }
        /// Keeps the low bits of an integer.
        TruncI = "arith.trunci" {
            operands: { input: FixedIntLike },
            attributes: { overflow as "overflowFlags": Overflow = Overflow::NONE },
            results: { result: FixedIntLike },
            syntax: "$input (`overflow` `` $overflow^)? attr-dict `:` type($input) `to` type($result)",
            verify: narrows,
        }
        /// Widens a float.
        ExtF = "arith.extf" {
            operands: { input: FloatLike },
            attributes: { fastmath: Option<FastMath> },
            results: { result: FloatLike },
            syntax: "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)",
            verify: widens,
        }
        /// Rounds a float to a narrower type: to the nearest, ties to even, unless it says otherwise.
        TruncF = "arith.truncf" {
            operands: { input: FloatLike },
            attributes: { rounding as "roundingmode": Option<RoundingMode>, fastmath: Option<FastMath> },
            results: { result: FloatLike },
            syntax: "$input ($rounding^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)",
            verify: narrows,
        }
        /// The float nearest to an unsigned integer.
        UIToFP = "arith.uitofp" { operands: { input: FixedIntLike }, results: { result: FloatLike } }
        /// The float nearest to a signed integer.
        SIToFP = "arith.sitofp" { operands: { input: FixedIntLike }, results: { result: FloatLike } }
        /// Rounds a float towards zero, to an unsigned integer. The result is poison if it does not fit.
        FPToUI = "arith.fptoui" { operands: { input: FloatLike }, results: { result: FixedIntLike } }
        /// Rounds a float towards zero, to a signed integer. The result is poison if it does not fit.
        FPToSI = "arith.fptosi" { operands: { input: FloatLike }, results: { result: FixedIntLike } }
        /// Converts to or from `index`, truncating or extending the sign.
        IndexCast = "arith.index_cast" {
            operands: { input: IndexCastable },
            results: { result: IndexCastable },
            verify: has_one_index,
        }
        /// Converts to or from `index`, truncating or extending with zeros.
        IndexCastUI = "arith.index_castui" {
            operands: { input: IndexCastable },
            results: { result: IndexCastable },
            verify: has_one_index,
        }
        /// Reads the same bits as another type.
        Bitcast = "arith.bitcast" {
            operands: { input: Bitcastable },
            results: { result: Bitcastable },
            verify: keeps_width,
        }
    }

    family {
        operands: { input: FloatLike, scale: FloatLike },
        results: { result: FloatLike },
        traits: [Pure, Elementwise],
        verify: keeps_shape,
    } {
        /// Widens a float and multiplies it by the power of two in `scale`.
        ScalingExtF = "arith.scaling_extf" {
            attributes: { fastmath: Option<FastMath> },
            syntax: "$input `,` $scale (`fastmath` `` $fastmath^)? attr-dict
                     `:` type($input) `,` type($scale) `to` type($result)",
            verify: widens,
        }
        /// Divides a float by the power of two in `scale`, and rounds it to a narrower type.
        ScalingTruncF = "arith.scaling_truncf" {
            attributes: { rounding as "roundingmode": Option<RoundingMode>, fastmath: Option<FastMath> },
            syntax: "$input `,` $scale ($rounding^)? (`fastmath` `` $fastmath^)? attr-dict
                     `:` type($input) `,` type($scale) `to` type($result)",
            verify: narrows,
        }
    }
}

/// Fails unless the cast's input and result types pass `test`.
fn check_cast(op: Op, ir: &Ir, test: impl Fn(Type, Type) -> bool) -> Result<()> {
    let (from, to) = (ir.ty(ir.operands(op)[0]), ir.ty(ir.result(op, 0)));
    let fits = test(from, to);
    ensure!(
        ir,
        op,
        fits,
        "operand type '{}' and result type '{}' are cast incompatible",
        from.describe(ir),
        to.describe(ir)
    );
    Ok(())
}

fn width(ir: &Ir, ty: Type) -> Option<u32> {
    ty.element_or_self(ir).bit_width(ir)
}

fn keeps_shape(op: Op, ir: &Ir) -> Result<()> {
    check_cast(op, ir, |from, to| match from.is_memref(ir) {
        true => to.is_memref(ir) && from.has_compatible_shape(ir, to),
        false => !to.is_memref(ir) && from.shape(ir) == to.shape(ir),
    })
}

fn widens(op: Op, ir: &Ir) -> Result<()> {
    check_cast(op, ir, |from, to| width(ir, from) < width(ir, to))
}

fn narrows(op: Op, ir: &Ir) -> Result<()> {
    check_cast(op, ir, |from, to| width(ir, from) > width(ir, to))
}

fn keeps_width(op: Op, ir: &Ir) -> Result<()> {
    check_cast(op, ir, |from, to| width(ir, from) == width(ir, to))
}

fn has_one_index(op: Op, ir: &Ir) -> Result<()> {
    check_cast(op, ir, |from, to| (from.element_or_self(ir) == Type::INDEX) != (to.element_or_self(ir) == Type::INDEX))
}
