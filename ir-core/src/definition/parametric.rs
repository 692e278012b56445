//! The definition of a dialect's type or attribute.

use super::{AttributeDef, FormatElement};
use crate::{Attr, Context};

type Verifier = fn(&Context, &[Attr]) -> Result<(), String>;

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
    verifier: Option<Verifier>,
}

impl ParametricDef {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        docs: &'static str,
        params: &'static [AttributeDef],
        format: &'static [FormatElement],
    ) -> Self {
        Self { name, docs, params, format, verifier: None }
    }

    #[doc(hidden)]
    pub const fn verified_by(self, verifier: Verifier) -> Self {
        Self { verifier: Some(verifier), ..self }
    }

    /// Checks one attribute for each parameter against its class, and then all against the declaration's `verify`.
    ///
    /// # Errors
    /// Says what is wrong with them.
    pub fn verify(&self, ctx: &Context, params: &[Attr]) -> Result<(), String> {
        let refuses = |(declared, attr): &(&AttributeDef, &Attr)| !(declared.constraint.accepts)(ctx, **attr);
        if let Some((declared, _)) = self.params.iter().zip(params).find(refuses) {
            return Err(format!(
                "parameter '{}' of '{}' must be: {}",
                declared.name, self.name, declared.constraint.summary
            ));
        }
        self.verifier.map_or(Ok(()), |verify| verify(ctx, params).map_err(|fault| format!("'{}' {fault}", self.name)))
    }
}
