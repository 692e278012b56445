//! Functions that predicates and type rules call. A generated file gets a copy of those that it uses, so each is one
//! paragraph and calls no other.

#![allow(dead_code, reason = "some are only for generated files")]

use ptxir_core::{Attr, AttrKind, Context, Ir, Op, Signedness, Type, TypeKind};

pub(crate) fn verify_alike(
    ir: &Ir,
    op: Op,
    (operands, results): (&[usize], &[usize]),
    what: &str,
    are_alike: fn(&Context, Type, Type) -> bool,
) -> ptxir_core::Result<()> {
    let operands = operands.iter().flat_map(|&group| ir.operand_group(op, group).iter().copied());
    let mut types = ir.types(operands.chain(results.iter().flat_map(|&group| ir.result_group(op, group)))).to_vec();
    types.dedup();
    let holds = types.iter().all(|&a| types.iter().all(|&b| are_alike(ir, a, b)));
    ptxir_core::ensure!(ir, op, holds, "requires {what}");
    Ok(())
}

pub(crate) fn element_of(ctx: &Context, ty: Type) -> Option<Type> {
    if let TypeKind::Complex(part) = *ty.kind(ctx) { Some(part) } else { ty.element(ctx) }
}

pub(crate) fn element_or_self(ctx: &Context, ty: Type) -> Option<Type> {
    Some(ty.element_or_self(ctx))
}

pub(crate) fn with_bool_elements(ctx: &Context, ty: Type) -> Option<Type> {
    Some(ty.with_element(ctx, Type::I1))
}

pub(crate) fn integer_width(ctx: &Context, ty: Type, wanted: Option<Signedness>) -> Option<i64> {
    let TypeKind::Integer { width, signedness } = *ty.kind(ctx) else { return None };
    wanted.is_none_or(|wanted| wanted == signedness).then_some(width.into())
}

pub(crate) fn is_float_named(ctx: &Context, ty: Type, name: &str) -> bool {
    ty.float_kind(ctx).is_some_and(|kind| kind.name() == name)
}

pub(crate) fn scalable_flags(ctx: &Context, ty: Type) -> Option<&[bool]> {
    if let TypeKind::Vector { scalable, .. } = ty.kind(ctx) { Some(scalable) } else { None }
}

pub(crate) fn is_type_named(ctx: &Context, ty: Type, name: &str) -> bool {
    matches!(ty.kind(ctx), TypeKind::Dialect { def, .. } if def.name == name)
}

pub(crate) fn is_attr_named(ctx: &Context, attr: Attr, name: &str) -> bool {
    match attr.kind(ctx) {
        AttrKind::Dialect { def, .. } => def.name == name,
        AttrKind::Enum { def, .. } => def.name == name,
        _ => false,
    }
}

pub(crate) fn is_dense_array_of(ctx: &Context, attr: Attr, wanted: Type) -> bool {
    matches!(attr.kind(ctx), AttrKind::DenseArray { element, .. } if *element == wanted)
}

pub(crate) fn dense_element_type(ctx: &Context, attr: Attr) -> Option<Type> {
    if let AttrKind::Dense { ty, .. } = attr.kind(ctx) { ty.element(ctx) } else { None }
}

pub(crate) fn array_length(ctx: &Context, attr: Attr) -> Option<i64> {
    attr.as_array(ctx).map(<[_]>::len).or(attr.as_dense_array(ctx).map(<[_]>::len)).map(|length| length as i64)
}
