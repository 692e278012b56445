//! Constants.

use std::fmt::Write;

use ptxir_core::constraints::{AnyType, TypedAttr};
use ptxir_core::{Attr, AttrKind, Builder, Context, DYNAMIC, Ir, Result, Type, TypeKind, Value, ensure};
use ptxir_parser::{ResultNames, print_attr};

use crate::declare::declare;

declare! {
    /// A number, or a vector or tensor of numbers.
    Constant = "arith.constant" {
        attributes: { value: TypedAttr },
        results: { result: AnyType },
        traits: [Pure, Constant],
        types: { result: value },
        syntax: "attr-dict $value",
        verify: verify_constant,
        implements: [ResultNames::new(name_constant)],
    }
}

/// An integer or index constant, or a splat of one.
pub fn int(b: &mut Builder, ty: Type, value: i64) -> Value {
    let scalar = b.int_attr(ty.element_or_self(b), value);
    Constant::emit(b, spread(b, ty, scalar))
}

/// A floating-point constant, or a splat of one.
pub fn float(b: &mut Builder, ty: Type, value: f64) -> Value {
    let scalar = b.float_attr(ty.element_or_self(b), value);
    Constant::emit(b, spread(b, ty, scalar))
}

/// An index constant.
pub fn index(b: &mut Builder, value: i64) -> Value {
    int(b, Type::INDEX, value)
}

/// The indices that a list of numbers stands for, in which each [`DYNAMIC`] means the next of `operands`.
pub fn mixed_indices(b: &mut Builder, numbers: &[i64], operands: &[Value]) -> Vec<Value> {
    let mut operands = operands.iter().copied();
    let mut operand = |number| (number == DYNAMIC).then(|| operands.next().expect("an operand for each DYNAMIC"));
    numbers.iter().map(|&number| operand(number).unwrap_or_else(|| index(b, number))).collect()
}

fn spread(ctx: &Context, ty: Type, scalar: Attr) -> Attr {
    if ty.element(ctx).is_some() { ctx.splat_attr(ty, scalar) } else { scalar }
}

/// The constant `attr`, if an `arith.constant` of type `ty` can hold it.
pub fn materialize(b: &mut Builder, attr: Attr, ty: Type) -> Option<Value> {
    (attr.ty(b) == Some(ty) && is_signless(b, ty) && is_numeric(b, attr)).then(|| Constant::emit(b, attr))
}

fn is_signless(ctx: &Context, ty: Type) -> bool {
    !ty.is_integer(ctx) || ty.is_signless_integer(ctx)
}

fn is_numeric(ctx: &Context, attr: Attr) -> bool {
    !matches!(attr.kind(ctx), AttrKind::String { .. } | AttrKind::Opaque { .. })
}

fn verify_constant(op: Constant, ir: &Ir) -> Result<()> {
    let (value, ty) = (op.value(ir), ir.ty(op.result(ir)));
    ensure!(ir, op, is_signless(ir, ty), "integer return type must be signless");
    ensure!(ir, op, is_numeric(ir, value), "value must be an integer, float, or elements attribute");
    let is_scalable = matches!(ty.kind(ir), TypeKind::Vector { scalable, .. } if scalable.contains(&true));
    let message = "initializing scalable vectors with elements attribute is not supported unless it's a vector splat";
    ensure!(ir, op, !is_scalable || value.splat_value(ir).is_some(), "{message}");
    Ok(())
}

fn name_constant(op: Constant, ir: &Ir, _: usize, name: &mut String) {
    let value = op.value(ir);
    let _ = match *value.kind(ir) {
        AttrKind::Integer { ty: Type::I1, value } => write!(name, "{}", value != 0),
        AttrKind::Integer { ty: Type::INDEX, value } => write!(name, "c{value}"),
        AttrKind::Integer { ty, value } => write!(name, "c{value}_i{}", ty.bit_width(ir).unwrap_or_default()),
        AttrKind::WideInteger { .. } => write!(name, "c{}", print_attr(ir, value).replace(" : ", "_")),
        _ => name.write_str("cst"),
    };
}
