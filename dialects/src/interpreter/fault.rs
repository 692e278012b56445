//! Why a run stops.

use std::fmt::Display;

use ptxir_core::{Diagnostic, Ir, Location, Op};

/// The result of running something.
pub type Run<T> = Result<T, Fault>;

/// What went wrong in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An element or a slice lies outside its array.
    OutOfBounds,
    /// The program's own assertion failed.
    Assertion,
    /// Any other undefined behaviour, such as a division by zero or a branch on poison.
    Undefined,
    /// The run takes too many steps, nests too deeply or makes too large an array.
    Limit,
    /// An op or a type has no semantics.
    Unsupported,
    /// The caller named no function, or gave it the wrong arguments.
    Arguments,
}

/// The end of a run that could not go on. The interpreter ties it to the op that raised it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.diagnostic)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: FaultKind,
    diagnostic: Diagnostic,
    is_placed: bool,
}

/// A runaway recursion would otherwise leave a note for each call.
const NOTE_LIMIT: usize = 8;

impl Fault {
    /// A fault of the running op. The message continues `'dialect.op' op `.
    #[cold]
    pub fn new(kind: FaultKind, message: impl Display) -> Self {
        let diagnostic = Diagnostic::error(Location::UNKNOWN, message.to_string());
        Self(Box::new(Details { kind, diagnostic, is_placed: false }))
    }

    /// What went wrong.
    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    /// Ties the fault to `op`, unless it has its op already.
    #[must_use]
    pub fn at(mut self, ir: &Ir, op: Op) -> Self {
        if !std::mem::replace(&mut self.0.is_placed, true) {
            self.0.diagnostic = ir.error(op, &self.0.diagnostic.message);
        }
        self
    }

    /// Says how a fault that has its op was reached from `op`.
    pub(crate) fn reached_from(mut self, ir: &Ir, op: Op, note: impl Display) -> Self {
        if self.0.is_placed && self.0.diagnostic.notes.len() < NOTE_LIMIT {
            self.0.diagnostic = self.0.diagnostic.with_note(ir.location(op), note.to_string());
        }
        self
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        fault.0.diagnostic
    }
}

/// Returns a fault of the running op.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::interpreter::Fault::new($crate::interpreter::FaultKind::$kind, format_args!($($message)+)))
    };
}

/// Returns a fault of the running op unless a condition holds.
macro_rules! require {
    ($condition:expr, $($fault:tt)+) => {
        match $condition {
            true => {}
            false => $crate::interpreter::fail!($($fault)+),
        }
    };
}

pub(crate) use {fail, require};
