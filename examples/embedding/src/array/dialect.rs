//! The type and the ops.

use ptxir_core::constraints::{AttrSyntax, DenseI64Array};
use ptxir_core::{Builder, Context, Dialect, Ir, Registry, Result, Type, Value, attr_class, ensure, enum_attr, op, ty};
use ptxir_dialects::interpreter::Semantics;

use super::{semantics, simplify};

ty! {
    /// `!array.of<[4, 8]>` holds 4 rows of 8 numbers, and `!array.of<[]>` one number.
    Array = "array.of" { params: { shape: DenseI64Array }, verify: verify_array }
}

attr_class! {
    pub Number: f32 = "a 32-bit float", AttrSyntax::Number(Type::F32),
        |ctx, attr| Some(attr.as_float(ctx).filter(|_| attr.ty(ctx) == Some(Type::F32))? as f32),
        |ctx, number| ctx.float_attr(Type::F32, number.into());
}

enum_attr! {
    /// What to do with two numbers.
    Operator = "array.operator", Bare { Add = "add", Sub = "sub", Mul = "mul", Div = "div", Max = "max" }
}

op! {
    /// An array with one number everywhere.
    Fill = "array.fill" {
        attributes: { number: Number },
        results: { result: Array },
        traits: [Pure, Constant],
        syntax: "$number attr-dict `:` type($result)",
        implements: [Semantics::new(semantics::fill)],
    }

    /// Applies an operator to each pair of elements. An operand of lower rank repeats along the other's first axes.
    Zip = "array.zip" {
        operands: { lhs: Array, rhs: Array },
        attributes: { operator: Operator },
        results: { result: Array },
        traits: [Pure],
        syntax: "$operator $lhs `,` $rhs attr-dict `:` functional-type(operands, results)",
        verify: verify_zip,
        fold: simplify::fold_zip,
        patterns: [simplify::transpose_once],
        implements: [Semantics::new(semantics::zip)],
    }

    /// Combines the elements along the last axis, with `add`, `mul` or `max`.
    Reduce = "array.reduce" {
        operands: { input: Array },
        attributes: { operator: Operator },
        results: { result: Array },
        traits: [Pure],
        types: { result: without_last_axis(input) },
        syntax: "$operator $input attr-dict `:` type($input)",
        verify: verify_reduce,
        implements: [Semantics::new(semantics::reduce)],
    }

    /// Reverses the order of the axes.
    Transpose = "array.transpose" {
        operands: { input: Array },
        results: { result: Array },
        traits: [Pure],
        types: { result: reversed(input) },
        syntax: "$input attr-dict `:` type($input)",
        fold: simplify::fold_transpose,
        implements: [Semantics::new(semantics::transpose)],
    }
}

/// Adds the dialect to a registry.
pub fn register(registry: &mut Registry) {
    let constant = |b: &mut Builder, attr: ptxir_core::Attr, ty| Some(Fill::emit(b, attr.as_float(b)? as f32, ty));
    registry.dialect(Dialect::new("array").with_constants(constant));
    registry.ty(Array::def()).enum_attr(Operator::def());
    registry.op::<Fill>().op::<Zip>().op::<Reduce>().op::<Transpose>();
}

impl Operator {
    /// What it computes.
    pub fn apply(self, lhs: f32, rhs: f32) -> f32 {
        match self {
            Self::Add => lhs + rhs,
            Self::Sub => lhs - rhs,
            Self::Mul => lhs * rhs,
            Self::Div => lhs / rhs,
            Self::Max if lhs.is_nan() || rhs.is_nan() => f32::NAN,
            Self::Max => std::cmp::max_by(lhs, rhs, f32::total_cmp),
        }
    }

    /// The number that leaves any other as it is, if the operator can reduce.
    pub fn identity(self) -> Option<f32> {
        match self {
            // Adding a positive zero would lose the sign of a negative one.
            Self::Add => Some(-0.0),
            Self::Mul => Some(1.0),
            Self::Max => Some(f32::NEG_INFINITY),
            Self::Sub | Self::Div => None,
        }
    }
}

impl Zip {
    /// Makes the op, with the type of its larger operand.
    pub fn create(b: &mut Builder, operator: Operator, lhs: Value, rhs: Value) -> Value {
        let larger = std::cmp::max_by_key(lhs, rhs, |&operand| shape_of(b, operand).len());
        Self::emit(b, lhs, rhs, operator, b.ty(larger))
    }
}

/// The shape of a value that is known to be an array.
pub fn shape_of(ir: &Ir, value: Value) -> &[i64] {
    Array::cast(ir, ir.ty(value)).expect("the op was verified").shape(ir)
}

fn without_last_axis(ctx: &Context, ty: Type) -> Option<Type> {
    Some(Array::get(ctx, Array::cast(ctx, ty)?.shape(ctx).split_last()?.1).ty())
}

fn reversed(ctx: &Context, ty: Type) -> Option<Type> {
    let shape: Vec<i64> = Array::cast(ctx, ty)?.shape(ctx).iter().rev().copied().collect();
    Some(Array::get(ctx, &shape).ty())
}

fn verify_array(array: Array, ctx: &Context) -> Result<(), String> {
    let negative = array.shape(ctx).iter().find(|&&extent| extent < 0);
    negative.map_or(Ok(()), |extent| Err(format!("cannot have an extent of {extent}")))
}

fn verify_zip(zip: Zip, ir: &Ir) -> Result<()> {
    let [lhs, rhs, result] = [zip.lhs(ir), zip.rhs(ir), zip.result(ir)].map(|value| shape_of(ir, value));
    ensure!(ir, zip, lhs.ends_with(rhs) || rhs.ends_with(lhs), "cannot pair the shapes {lhs:?} and {rhs:?}");
    ensure!(ir, zip, result == if lhs.len() > rhs.len() { lhs } else { rhs }, "must have its larger operand's type");
    Ok(())
}

fn verify_reduce(reduce: Reduce, ir: &Ir) -> Result<()> {
    let operator = reduce.operator(ir);
    ensure!(ir, reduce, operator.identity().is_some(), "cannot reduce with '{}'", operator.keyword());
    Ok(())
}
