//! What a declaration says about an op, a type or an attribute, as static data that the macros write.

pub mod constraints;
mod enums;
mod format;
mod op;
mod parametric;

pub use enums::{EnumDef, EnumStorage};
pub use format::{Field, FormatElement};
pub use op::{
    Arity, AttributeDef, Declared, OpDef, RegionDef, RegionShape, SuccessorDef, Trait, Traits, TypeRule, TypeSource,
    ValueGroup, View,
};
pub use parametric::ParametricDef;

/// Definitions are statics, so two are the same exactly when their addresses are.
macro_rules! compared_by_address {
    ($($def:ty),*) => {$(
        impl PartialEq for $def {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl Eq for $def {}

        impl std::hash::Hash for $def {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self, state);
            }
        }

        impl std::fmt::Debug for $def {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name)
            }
        }
    )*};
}

compared_by_address!(OpDef, ParametricDef, EnumDef);
