//! The register classes, and the ops that give a register its first value.

use ptxir_core::constraints::{I32, TypedAttr};
use ptxir_core::{AttrKind, Builder, Ir, Result, Type, Value, ensure, enum_attr, op, type_class};

type_class! {
    pub(super) Register = "i1, i16, i32, i64, f16, bf16, f32 or f64": |_, ty| ty == Type::I1 || is_number(ty);
    pub(super) Number = "i16, i32, i64, f16, bf16, f32 or f64": |_, ty| is_number(ty);
    pub(super) NumberOrByte = "i8, i16, i32, i64, f16, bf16, f32 or f64": |_, ty| ty == Type::I8 || is_number(ty);
    pub(super) Bits = "i1, i16, i32 or i64": |_, ty| ty == Type::I1 || is_int(ty);
    pub(super) Int = "i16, i32 or i64": |_, ty| is_int(ty);
    pub(super) Float = "f16, bf16, f32 or f64": |_, ty| is_number(ty) && !is_int(ty);
    pub(super) Divisible = "i16, i32, i64, f32 or f64": |_, ty| is_number(ty) && !is_half(ty);
    pub(super) Word = "i32 or f32": |_, ty| matches!(ty, Type::I32 | Type::F32);
    pub(super) WideInt = "i32 or i64": |_, ty| matches!(ty, Type::I32 | Type::I64);
    pub(super) WideFloat = "f32 or f64": |_, ty| matches!(ty, Type::F32 | Type::F64);
}

pub(super) fn is_int(ty: Type) -> bool {
    matches!(ty, Type::I16 | Type::I32 | Type::I64)
}

pub(super) fn is_half(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::BF16)
}

pub(super) fn is_number(ty: Type) -> bool {
    is_int(ty) || is_half(ty) || matches!(ty, Type::F32 | Type::F64)
}

enum_attr! {
    /// A read-only register that tells a thread where it is.
    SpecialRegister = "ptx.special_register", Bare {
        TidX = "tid.x", TidY = "tid.y", TidZ = "tid.z",
        NtidX = "ntid.x", NtidY = "ntid.y", NtidZ = "ntid.z",
        CtaidX = "ctaid.x", CtaidY = "ctaid.y", CtaidZ = "ctaid.z",
        NctaidX = "nctaid.x", NctaidY = "nctaid.y", NctaidZ = "nctaid.z",
        LaneId = "laneid",
    }
}

op! {
    /// An immediate, which its users spell where PTX lets them.
    Constant = "ptx.constant" {
        attributes: { value: TypedAttr },
        results: { result: Register },
        traits: [Pure, Constant],
        types: { result: value },
        syntax: "attr-dict $value",
        verify: verify_constant,
    }

    /// Reads a special register.
    Special = "ptx.special" {
        attributes: { register: SpecialRegister },
        results: { result: I32 },
        traits: [Pure],
        types: { result: Type::I32 },
        syntax: "$register attr-dict",
    }
}

impl Constant {
    /// An integer or predicate immediate, wrapped to its type.
    pub fn int(b: &mut Builder, ty: Type, value: i64) -> Value {
        let value = b.int_attr(ty, value);
        Self::emit(b, value)
    }

    /// A floating-point immediate, rounded to its type.
    pub fn float(b: &mut Builder, ty: Type, value: f64) -> Value {
        let value = b.float_attr(ty, value);
        Self::emit(b, value)
    }
}

fn verify_constant(constant: Constant, ir: &Ir) -> Result<()> {
    let is_number = matches!(constant.value(ir).kind(ir), AttrKind::Integer { .. } | AttrKind::Float { .. });
    ensure!(ir, constant, is_number, "expects an integer or floating-point value");
    Ok(())
}
