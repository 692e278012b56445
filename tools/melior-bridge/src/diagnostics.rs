//! MLIR's diagnostics as ptxir's.

use std::sync::mpsc;

use melior::diagnostic::DiagnosticSeverity;
use ptxir_core::{AttrKind, Context, Diagnostic, Location, Result, Severity};

/// The location that MLIR prints so.
pub(crate) fn location(ctx: &Context, text: &str) -> Location {
    match ptxir_parser::parse_attr(ctx, text).map(|attr| attr.kind(ctx)) {
        Ok(AttrKind::Location(kind)) => Location::new(ctx, kind.clone()),
        _ => Location::UNKNOWN,
    }
}

fn convert(ctx: &Context, theirs: &melior::diagnostic::Diagnostic, fallback: Location) -> Diagnostic {
    let severity = match theirs.severity() {
        DiagnosticSeverity::Error => Severity::Error,
        DiagnosticSeverity::Warning => Severity::Warning,
        DiagnosticSeverity::Remark => Severity::Remark,
        DiagnosticSeverity::Note => Severity::Note,
    };
    // MLIR's parser points into the text that crossed, which has no name but itself.
    let place = location(ctx, &theirs.location().to_string());
    let is_in_file = place
        .position(ctx)
        .is_some_and(|(file, ..)| !matches!(file.as_str(ctx), "" | "-") && !file.as_str(ctx).contains('\n'));
    let mut ours = Diagnostic::new(severity, if is_in_file { place } else { fallback }, theirs.to_string());
    let notes = (0..theirs.note_count()).filter_map(|index| theirs.note(index).ok());
    ours.notes.extend(notes.map(|note| convert(ctx, &note, fallback)));
    ours
}

/// Runs a job in MLIR. It gives the job's result with the warnings and remarks, or else the first error, or else
/// `failure` at `fallback`.
pub(crate) fn capture<T>(
    ctx: &Context,
    context: &melior::Context,
    fallback: Location,
    failure: &str,
    job: impl FnOnce() -> Option<T>,
) -> Result<(T, Vec<Diagnostic>)> {
    let ((sender, receiver), shared) = (mpsc::channel(), ctx.clone());
    let handler =
        context.attach_diagnostic_handler(move |theirs| sender.send(convert(&shared, &theirs, fallback)).is_ok());
    let outcome = job();
    context.detach_diagnostic_handler(handler);
    let (errors, others): (Vec<_>, _) = receiver.try_iter().partition(|it: &Diagnostic| it.severity == Severity::Error);
    match (outcome, errors.into_iter().next()) {
        (_, Some(error)) => Err(error),
        (Some(result), None) => Ok((result, others)),
        (None, None) => Err(Diagnostic::error(fallback, failure)),
    }
}
