//! Comparisons, and choosing by them.

use ptxir_core::constraints::{AnyType, BoolLike, FloatLike, IntLike};
use ptxir_core::{Context, Ir, Op, OpState, Result, Type, ensure};
use ptxir_parser::{Delimiter, OpParser, OpPrinter, Syntax};

use super::simplify::compare::*;
use super::{FastMath, FloatPredicate, IntPredicate, Meaning, Scalar, constant_fold};
use crate::declare::declare;
use crate::interpreter::Semantics;

declare! {
    /// Compares integers.
    CmpI = "arith.cmpi" {
        operands: { lhs: IntLike, rhs: IntLike },
        attributes: { predicate: IntPredicate },
        results: { result: BoolLike },
        traits: [Pure, Elementwise, SameOperandType],
        types: { result: bool_like(lhs) },
        syntax: "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)",
        fold: settled_int,
        fold: tests_boolean,
        patterns: [bound_to_right],
        implements: [Meaning::new(compare_ints), constant_fold()],
    }

    /// Compares floats.
    CmpF = "arith.cmpf" {
        operands: { lhs: FloatLike, rhs: FloatLike },
        attributes: { predicate: FloatPredicate, fastmath: FastMath = FastMath::NONE },
        results: { result: BoolLike },
        traits: [Pure, Elementwise, SameOperandType],
        types: { result: bool_like(lhs) },
        syntax: "$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)",
        fold: settled_float,
        implements: [Meaning::new(compare_floats), constant_fold()],
    }

    /// Chooses one of two values, as a whole or element by element.
    Select = "arith.select" {
        operands: { condition: BoolLike, true_value: AnyType, false_value: AnyType },
        results: { result: AnyType },
        traits: [Pure, Elementwise],
        types: { false_value: true_value, result: true_value },
        verify: verify_select,
        implements: [Syntax::new(parse_select, print_select)],
        fold: settled_select,
        patterns: [selects_by_negation, selects_twice, selects_opposite],
        implements: [Meaning::new(|_: Op, _, x, _| Some(if x[0].is_zero() { x[2] } else { x[1] }))],
        implements: [Semantics::new(super::semantics::select)],
    }
}

/// `i1`, in the shape of `ty` if that is a tensor or vector.
pub(crate) fn bool_like(ctx: &Context, ty: Type) -> Option<Type> {
    Some(if ty.is_memref(ctx) { Type::I1 } else { ty.with_element(ctx, Type::I1) })
}

fn compare_ints(op: CmpI, ir: &Ir, operands: &[Scalar], zero: Scalar) -> Option<Scalar> {
    Some(zero.with_bits(op.predicate(ir).holds(operands[0], operands[1]).into()))
}

fn compare_floats(op: CmpF, ir: &Ir, operands: &[Scalar], zero: Scalar) -> Option<Scalar> {
    Some(zero.with_bits(op.predicate(ir).holds(operands[0].float(), operands[1].float()).into()))
}

fn verify_select(op: Select, ir: &Ir) -> Result<()> {
    let (condition, result) = (ir.ty(op.condition(ir)), ir.ty(op.result(ir)));
    let fits = condition == Type::I1 || Some(condition) == bool_like(ir, result);
    ensure!(ir, op, fits, "expected the condition to be 'i1' or to have the shape of '{}'", result.describe(ir));
    Ok(())
}

fn parse_select(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let operands = p.operands(Delimiter::None)?;
    p.attr_dict(state)?;
    let first = p.colon_type()?;
    let (condition, ty) = if p.eat(",") { (first, p.ty()?) } else { (Type::I1, first) };
    state.result_types.push(ty);
    p.add_typed_operands(state, &operands, &[condition, ty, ty])
}

fn print_select(op: Select, ir: &Ir, p: &mut OpPrinter) {
    p.text(" ").operands(ir.operands(op)).attr_dict(op, &[]).text(" : ");
    if ir.ty(op.condition(ir)) != Type::I1 {
        p.type_of(op.condition(ir)).text(", ");
    }
    p.type_of(op.result(ir));
}
