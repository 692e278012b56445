//! The C++ that has a translation. Each row is written once, and gives both Rust text and a function to run.
//!
//! The C++ is what follows `$_self` once spaces, namespaces and casts are gone.

use ptxir_core::{Attr, AttrKind, Context, Signedness, Type, TypeKind};

use crate::support::*;

/// What a predicate is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sort {
    Type,
    Attr,
}

#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Type(Type),
    Attr(Attr),
}

pub(crate) struct Phrase<R: 'static> {
    pub(crate) sort: Sort,
    pub(crate) cpp: &'static [&'static str],
    /// An expression of `ctx`, and of `ty` or `attr`.
    pub(crate) rust: &'static str,
    pub(crate) run: fn(&Context, Subject) -> R,
}

impl<R> PartialEq for Phrase<R> {
    fn eq(&self, other: &Self) -> bool {
        self.rust == other.rust
    }
}

macro_rules! phrases {
    ($ctx:ident; $($sort:ident($subject:ident) { $($($cpp:literal)|+ => $rust:expr,)* })*) => {
        &[$($(Phrase {
            sort: Sort::$sort,
            cpp: &[$($cpp),+],
            rust: stringify!($rust),
            run: |$ctx, subject| {
                let (_, Subject::$sort($subject)) = ($ctx, subject) else { return Default::default() };
                $rust
            },
        },)*)*]
    };
}

pub(crate) static TESTS: &[Phrase<bool>] = phrases! { ctx;
    Type(ty) {
        ".isa<IndexType>()" | ".isIndex()" => ty == Type::INDEX,
        ".isa<NoneType>()" => ty == Type::NONE,
        ".isa<IntegerType>()" | ".isInteger()" => ty.is_integer(ctx),
        ".isSignlessInteger()" => ty.is_signless_integer(ctx),
        ".isSignedInteger()" => integer_width(ctx, ty, Some(Signedness::Signed)).is_some(),
        ".isUnsignedInteger()" => integer_width(ctx, ty, Some(Signedness::Unsigned)).is_some(),
        ".isSignlessIntOrIndex()" => ty.is_signless_integer(ctx) || ty == Type::INDEX,
        ".isIntOrIndex()" => ty.is_integer(ctx) || ty == Type::INDEX,
        ".isIntOrFloat()" => ty.is_integer(ctx) || ty.is_float(ctx),
        ".isIntOrIndexOrFloat()" => ty.bit_width(ctx).is_some(),
        ".isa<FloatType>()" | ".isFloat()" => ty.is_float(ctx),
        ".isa<ComplexType>()" => matches!(ty.kind(ctx), TypeKind::Complex(_)),
        ".isa<TupleType>()" => matches!(ty.kind(ctx), TypeKind::Tuple(_)),
        ".isa<FunctionType>()" => ty.signature(ctx).is_some(),
        ".isa<ShapedType>()" => ty.element(ctx).is_some(),
        ".isa<TensorType>()" => ty.is_tensor(ctx),
        ".isa<RankedTensorType>()" => matches!(ty.kind(ctx), TypeKind::Tensor { .. }),
        ".isa<UnrankedTensorType>()" => matches!(ty.kind(ctx), TypeKind::UnrankedTensor { .. }),
        ".isa<BaseMemRefType>()" => ty.is_memref(ctx),
        ".isa<MemRefType>()" => matches!(ty.kind(ctx), TypeKind::MemRef { .. }),
        ".isa<UnrankedMemRefType>()" => matches!(ty.kind(ctx), TypeKind::UnrankedMemRef { .. }),
        ".isa<VectorType>()" => ty.is_vector(ctx),
        ".isa<FixedVectorType>()" => scalable_flags(ctx, ty).is_some_and(|flags| !flags.contains(&true)),
        ".isa<ScalableVectorType>()" | ".isScalable()" => scalable_flags(ctx, ty).is_some_and(|flags| flags.contains(&true)),
        ".allDimsScalable()" => scalable_flags(ctx, ty).is_some_and(|flags| !flags.contains(&false)),
        ".hasTrait<ValueSemantics>()" => ty.is_tensor(ctx) || ty.is_vector(ctx),
        ".hasRank()" => ty.shape(ctx).is_some(),
        ".hasStaticShape()" => ty.static_shape(ctx).is_some(),
    }
    Attr(attr) {
        ".isa<UnitAttr>()" => *attr.kind(ctx) == AttrKind::Unit,
        ".isa<BoolAttr>()" => attr.as_bool(ctx).is_some(),
        ".isa<IntegerAttr>()" => matches!(attr.kind(ctx), AttrKind::Integer { .. } | AttrKind::WideInteger { .. }),
        ".isa<FloatAttr>()" => matches!(attr.kind(ctx), AttrKind::Float { .. }),
        ".isa<StringAttr>()" => matches!(attr.kind(ctx), AttrKind::String { .. }),
        ".isa<TypeAttr>()" => attr.as_type(ctx).is_some(),
        ".isa<TypedAttr>()" => attr.ty(ctx).is_some(),
        ".isa<ArrayAttr>()" => attr.as_array(ctx).is_some(),
        ".isa<DictionaryAttr>()" => attr.as_dictionary(ctx).is_some(),
        ".isa<SymbolRefAttr>()" => matches!(attr.kind(ctx), AttrKind::SymbolRef { .. }),
        ".isa<FlatSymbolRefAttr>()" => attr.as_flat_symbol(ctx).is_some(),
        ".isa<AffineMapAttr>()" => attr.as_map(ctx).is_some(),
        ".isa<IntegerSetAttr>()" => attr.as_set(ctx).is_some(),
        ".isa<LocationAttr>()" => matches!(attr.kind(ctx), AttrKind::Location(_)),
        ".isa<ElementsAttr>()" => attr.ty(ctx).is_some_and(|ty| ty.element(ctx).is_some()),
        ".isa<DenseElementsAttr>()" => matches!(attr.kind(ctx), AttrKind::Dense { .. } | AttrKind::DenseStrings { .. }),
        ".isa<DenseStringElementsAttr>()" => matches!(attr.kind(ctx), AttrKind::DenseStrings { .. }),
        ".isa<DenseIntElementsAttr>()" => dense_element_type(ctx, attr).is_some_and(|ty| ty.is_integer(ctx) || ty == Type::INDEX),
        ".isa<DenseFPElementsAttr>()" => dense_element_type(ctx, attr).is_some_and(|ty| ty.is_float(ctx)),
        ".isa<DenseBoolArrayAttr>()" => is_dense_array_of(ctx, attr, Type::I1),
        ".isa<DenseI8ArrayAttr>()" => is_dense_array_of(ctx, attr, Type::I8),
        ".isa<DenseI16ArrayAttr>()" => is_dense_array_of(ctx, attr, Type::I16),
        ".isa<DenseI32ArrayAttr>()" => is_dense_array_of(ctx, attr, Type::I32),
        ".isa<DenseI64ArrayAttr>()" => is_dense_array_of(ctx, attr, Type::I64),
        ".isa<DenseF32ArrayAttr>()" => is_dense_array_of(ctx, attr, Type::F32),
        ".isa<DenseF64ArrayAttr>()" => is_dense_array_of(ctx, attr, Type::F64),
        ".getValue().isNegative()" => attr.as_int(ctx).is_some_and(i64::is_negative),
        ".getValue().isStrictlyPositive()" => attr.as_int(ctx).is_some_and(i64::is_positive),
        ".getValue().isPowerOf2()" => attr.as_int(ctx).is_some_and(|value| value.count_ones() == 1),
        ".is_sorted()" => attr.as_dense_array(ctx).is_some_and(<[_]>::is_sorted),
        ".all_of([&](autov){returnv>0;})" => attr.as_dense_array(ctx).is_some_and(|all| all.iter().all(|&n| n > 0)),
        ".all_of([&](autov){returnv>=0;})" => attr.as_dense_array(ctx).is_some_and(|all| all.iter().all(|&n| n >= 0)),
    }
};

/// Numbers that are compared with a constant.
pub(crate) static MEASURES: &[Phrase<Option<i64>>] = phrases! { ctx;
    Type(ty) {
        ".isInteger()" => integer_width(ctx, ty, None),
        ".isSignlessInteger()" => integer_width(ctx, ty, Some(Signedness::Signless)),
        ".isSignedInteger()" => integer_width(ctx, ty, Some(Signedness::Signed)),
        ".isUnsignedInteger()" => integer_width(ctx, ty, Some(Signedness::Unsigned)),
        ".getWidth()" | ".getIntOrFloatBitWidth()" => ty.bit_width(ctx).map(i64::from),
        ".getRank()" => ty.shape(ctx).map(|shape| shape.len() as i64),
        ".getNumElements()" => ty.element_count(ctx),
    }
    Attr(attr) {
        ".getInt()" => attr.as_int(ctx),
        ".size()" => array_length(ctx, attr),
    }
};

/// Ways from a subject to a type, which the rest of the C++ is then about.
pub(crate) static STEPS: &[Phrase<Option<Type>>] = phrases! { ctx;
    Type(ty) {
        ".getElementType()" => element_of(ctx, ty),
        ".getElementTypeOrSelf()" => element_or_self(ctx, ty),
        ".getI1SameShape()" => with_bool_elements(ctx, ty),
    }
    Attr(attr) {
        ".getType()" => attr.ty(ctx),
        ".getValue()" => attr.as_type(ctx),
    }
};
