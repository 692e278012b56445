//! Why a loop is left as it is.

use ptxir_core::{Ir, Op};

use super::dependence::Dependence;

/// Why a loop is left as it is.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// The change would reverse a dependence.
    #[error("{0}")]
    Dependence(Box<Dependence>),
    /// The value at this position of the loop's `iter_args` is no reduction.
    #[error("iter_args value #{0} is not a reduction")]
    Carried(usize),
    /// Anything else, in words.
    #[error("{0}")]
    Other(String),
}

impl From<&str> for Obstacle {
    fn from(reason: &str) -> Self {
        Self::Other(reason.to_owned())
    }
}

impl From<Dependence> for Obstacle {
    fn from(dependence: Dependence) -> Self {
        Self::Dependence(Box::new(dependence))
    }
}

/// `Ok` if the condition holds, and otherwise the reason.
pub(super) fn require(condition: bool, reason: &str) -> Result<(), Obstacle> {
    if condition { Ok(()) } else { Err(reason.into()) }
}

/// Fails if the op uses its own result, as one may in unreachable code. Its parts could not replace it.
pub(super) fn require_acyclic(ir: &Ir, op: Op) -> Result<(), Obstacle> {
    require(
        !ir.results(op).flat_map(|result| ir.users(result)).any(|user| ir.encloses(op, user)),
        "it uses its own result",
    )
}

/// `affine.load at 4:12`
pub(super) fn describe(ir: &Ir, op: Op) -> String {
    match ir.location(op).position(ir) {
        Some((_, line, column)) => format!("{} at {line}:{column}", ir.name(op)),
        None => ir.name(op).to_owned(),
    }
}
