//! The classes of types and attributes that only this dialect's declarations name.

use ptxir_core::constraints::{AttrSyntax, I32Attr, I64Attr};
use ptxir_core::{Type, TypeKind, attr_class, type_class};

use super::Layout;

type_class! {
    pub(super) Strided = "strided memref of any type values": |ctx, ty| Layout::of(ctx, ty).is_some();
    pub(super) Flat = "1D memref of any type values": |ctx, ty| ty.is_memref(ctx) && matches!(ty.shape(ctx), Some([_]));
    pub(super) Number = "signless integer or floating-point": |ctx, ty| ty.is_signless_integer(ctx) || ty.is_float(ctx);
}

fn is_power_of_two(value: &i64) -> bool {
    *value > 0 && value.count_ones() == 1
}

attr_class! {
    pub Alignment: i64 = "64-bit signless integer attribute that is a power of two", AttrSyntax::Number(Type::I64),
        |ctx, attr| I64Attr::read(ctx, attr).filter(is_power_of_two), I64Attr::make;
    pub Alignment32: i64 = "32-bit signless integer attribute that is a power of two", AttrSyntax::Number(Type::I32),
        |ctx, attr| I32Attr::read(ctx, attr).filter(is_power_of_two), I32Attr::make;
    pub Locality: i64 = "32-bit signless integer attribute from 0 to 3", AttrSyntax::Number(Type::I32),
        |ctx, attr| I32Attr::read(ctx, attr).filter(|level| (0..=3).contains(level)), I32Attr::make;
    pub StaticType: Type = "statically shaped memref type attribute", AttrSyntax::Full,
        |ctx, attr| attr.as_type(ctx).filter(|ty| {
            matches!(ty.kind(ctx), TypeKind::MemRef { .. }) && ty.static_shape(ctx).is_some()
        }),
        |ctx, ty| ctx.type_attr(ty);
}
