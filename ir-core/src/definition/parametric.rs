//! The definition of a dialect's type or attribute.

use super::{AttributeDef, FormatElement};

/// A name with a fixed list of parameters, each an attribute: `!dialect.name<...>` or `#dialect.name<...>`.
#[non_exhaustive]
pub struct ParametricDef {
    /// `dialect.name`
    pub name: &'static str,
    /// The declaration's doc comment.
    pub docs: &'static str,
    /// The parameters.
    pub params: &'static [AttributeDef],
    /// What follows the name.
    pub format: &'static [FormatElement],
}

impl ParametricDef {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        docs: &'static str,
        params: &'static [AttributeDef],
        format: &'static [FormatElement],
    ) -> Self {
        Self { name, docs, params, format }
    }
}
