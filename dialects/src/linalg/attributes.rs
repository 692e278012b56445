//! The dialect's enums.

use ptxir_core::definition::{EnumDef, EnumStorage};
use ptxir_core::{Registry, Type, enum_attr};

enum_attr! {
    /// Whether the iterations of a loop write different elements, or combine into the same ones.
    IteratorType = "linalg.iterator_type", Bracketed { Parallel = "parallel", Reduction = "reduction" }
}

enum_attr! {
    /// How a named op converts its inputs to the element type of its output.
    TypeFn = "linalg.type_fn", Bracketed { Signed = "cast_signed", Unsigned = "cast_unsigned" }
}

enum_attr! {
    /// The scalar function of a `linalg.elementwise`.
    ElementwiseKind = "linalg.elementwise_kind", Bracketed {
        Exp = "exp", Log = "log", Abs = "abs", Ceil = "ceil", Floor = "floor", NegF = "negf", Reciprocal = "reciprocal",
        Round = "round", Sqrt = "sqrt", Rsqrt = "rsqrt", Square = "square", Tanh = "tanh", Erf = "erf",
        Add = "add", Sub = "sub", Mul = "mul", Div = "div", DivUnsigned = "div_unsigned", MaxSigned = "max_signed",
        MinSigned = "min_signed", MaxUnsigned = "max_unsigned", MinUnsigned = "min_unsigned", PowF = "powf",
        Select = "select",
    }
}

enum_attr! {
    /// The sizes of a Winograd convolution's output tile and filter.
    WinogradSizes = "linalg.winograd_fmr", Integer(Type::I32) { F2x3 = "F_2_3", F4x3 = "F_4_3", F2x5 = "F_2_5" }
}

impl ElementwiseKind {
    /// The number of inputs.
    pub(super) fn arity(self) -> usize {
        match self {
            Self::Select => 3,
            _ if self as u8 >= Self::Add as u8 => 2,
            _ => 1,
        }
    }
}

/// No op takes these, but text may carry them. Their cases are runs of those of [`ElementwiseKind`].
static FUNCTIONS: [EnumDef; 3] = {
    let (unary, others) = ElementwiseKind::def().cases.split_at(ElementwiseKind::Add as usize);
    let (binary, ternary) = others.split_at(others.len() - 1);
    [
        EnumDef::new("linalg.unary_fn", EnumStorage::Bracketed, unary, None),
        EnumDef::new("linalg.binary_fn", EnumStorage::Bracketed, binary, None),
        EnumDef::new("linalg.ternary_fn", EnumStorage::Bracketed, ternary, None),
    ]
};

pub(super) fn register(registry: &mut Registry) {
    registry.enum_attr(IteratorType::def()).enum_attr(TypeFn::def()).enum_attr(ElementwiseKind::def());
    for def in &FUNCTIONS {
        registry.enum_attr(def);
    }
}
