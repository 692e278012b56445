//! Warnings and remarks, kept for whoever runs the passes. Errors are returned instead.

use std::fmt::Display;

use super::Ir;
use crate::{Diagnostic, Severity, View};

impl Ir {
    /// Keeps a diagnostic, whether or not remarks are wanted.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// Takes what was reported so far, oldest first.
    pub fn take_reports(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.diagnostics)
    }

    /// Reports a warning at the op.
    pub fn warn(&mut self, op: impl View, message: impl Display) {
        self.report(Diagnostic::new(Severity::Warning, self.location(op), message.to_string()));
    }

    /// Reports a remark at the op, if remarks are wanted. [`remark!`](crate::remark) also skips making the message.
    pub fn remark(&mut self, op: impl View, message: impl Display) {
        if self.wants_remarks {
            self.report(Diagnostic::new(Severity::Remark, self.location(op), message.to_string()));
        }
    }

    /// Whether passes should say what they did and refused. It is off in a new `Ir`, and must not change what they do.
    #[inline]
    pub fn wants_remarks(&self) -> bool {
        self.wants_remarks
    }

    /// Turns remarks on or off.
    pub fn set_wants_remarks(&mut self, wanted: bool) {
        self.wants_remarks = wanted;
    }
}

/// Says what a pass did or refused at an op. The message, which may read the IR, is evaluated only if remarks are wanted.
///
/// ```
/// # use ptxir_core::{Context, Ir, Location, Registry, builtin::Module, remark};
/// # let mut ir = Ir::new(Context::new(Registry::new()));
/// # let op = Module::create(&mut ir, Location::UNKNOWN);
/// remark!(ir, op, "left alone: {}", ir.name(op));
/// assert!(ir.take_reports().is_empty());
///
/// ir.set_wants_remarks(true);
/// remark!(ir, op, "left alone: {}", ir.name(op));
/// assert_eq!(ir.take_reports()[0].to_string(), "remark: left alone: builtin.module");
/// ```
#[macro_export]
macro_rules! remark {
    ($ir:expr, $op:expr, $($message:tt)+) => {
        if $ir.wants_remarks() {
            let (op, message) = ($op, ::std::format!($($message)+));
            $ir.remark(op, message);
        }
    };
}
