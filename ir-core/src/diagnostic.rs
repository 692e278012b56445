//! Messages tied to a location.

use crate::Location;

/// The result of anything that can fail at a place in the IR.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// The job failed.
    Error,
    /// The job went on, but the user should know.
    Warning,
    /// What an optimisation did or refused.
    Remark,
    /// Detail for another diagnostic.
    Note,
}

impl Severity {
    /// The word in `FILE:LINE:COL: error: ...`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remark => "remark",
            Self::Note => "note",
        }
    }
}

/// A message about a location, with notes about others.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", severity.name())]
#[non_exhaustive]
pub struct Diagnostic {
    /// How serious it is.
    pub severity: Severity,
    /// What it is about.
    pub location: Location,
    /// What it says.
    pub message: String,
    /// Related places.
    pub notes: Vec<Diagnostic>,
}

impl Diagnostic {
    /// A diagnostic without notes.
    pub fn new(severity: Severity, location: Location, message: impl Into<String>) -> Self {
        Self { severity, location, message: message.into(), notes: Vec::new() }
    }

    /// An error without notes.
    pub fn error(location: Location, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, location, message)
    }

    /// Adds a note.
    #[must_use]
    pub fn with_note(mut self, location: Location, message: impl Into<String>) -> Self {
        self.notes.push(Self::new(Severity::Note, location, message));
        self
    }
}

/// Returns the error `'dialect.op' op MESSAGE` at an op unless a condition holds:
/// `ensure!(ir, op, rank == 2, "expects rank 2, not {rank}")`.
#[macro_export]
macro_rules! ensure {
    ($ir:expr, $op:expr, $condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($ir.error($op, format_args!($($message)+))),
        }
    };
}
