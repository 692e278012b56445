//! Diagnostics as text.

use std::cell::OnceCell;

use ptxir_core::{Context, Diagnostic, Location, LocationKind, NESTING_LIMIT};

/// How many bytes of a source line are shown on each side of the caret.
const LINE_CONTEXT: usize = 160;

/// How many bytes of a message are shown; one may quote a name of any length.
const LONGEST_MESSAGE: usize = 4000;

/// `FILE:LINE:COL: error: ...` over the source line and a caret, then the notes. It ends in a newline.
///
/// `sources` are the name and whole text of each file that was parsed.
pub fn render(ctx: &Context, diagnostic: &Diagnostic, sources: &[(&str, &str)]) -> String {
    render_all(ctx, std::slice::from_ref(diagnostic), sources)
}

/// Each diagnostic as [`render`] shows it. The sources are searched for their lines only once.
pub fn render_all(ctx: &Context, diagnostics: &[Diagnostic], sources: &[(&str, &str)]) -> String {
    let sources: Vec<Source> =
        sources.iter().map(|&(name, text)| Source { name, text, lines: OnceCell::new() }).collect();
    diagnostics.iter().map(|diagnostic| with_notes(ctx, diagnostic, &sources)).collect()
}

struct Source<'a> {
    name: &'a str,
    text: &'a str,
    lines: OnceCell<Vec<&'a str>>,
}

impl Source<'_> {
    fn line(&self, number: u32) -> Option<&str> {
        let lines =
            self.lines.get_or_init(|| self.text.strip_prefix('\u{feff}').unwrap_or(self.text).split('\n').collect());
        Some(lines.get(number.checked_sub(1)? as usize)?.trim_end_matches('\r'))
    }
}

fn with_notes(ctx: &Context, diagnostic: &Diagnostic, sources: &[Source]) -> String {
    let mut out = entry(ctx, diagnostic.location, diagnostic.severity.name(), &diagnostic.message, sources);
    for caller in callers(ctx, diagnostic.location).take(NESTING_LIMIT) {
        out += &entry(ctx, caller, "note", "called from", sources);
    }
    out.extend(diagnostic.notes.iter().map(|note| with_notes(ctx, note, sources)));
    out
}

fn callers(ctx: &Context, mut location: Location) -> impl Iterator<Item = Location> {
    std::iter::from_fn(move || {
        loop {
            match location.kind(ctx) {
                LocationKind::Name { child, .. } => location = child,
                LocationKind::CallSite { caller, .. } => {
                    location = caller;
                    return Some(caller);
                }
                _ => return None,
            }
        }
    })
}

fn entry(ctx: &Context, location: Location, severity: &str, message: &str, sources: &[Source]) -> String {
    let shown = &message[..message.floor_char_boundary(LONGEST_MESSAGE)];
    let heading = format!("{severity}: {shown}{}\n", if shown.len() < message.len() { "..." } else { "" });
    let Some((file, line, column)) = location.position(ctx) else { return format!("<unknown>:0:0: {heading}") };
    let file = file.as_str(ctx);
    let text = sources.iter().find(|source| source.name == file).and_then(|source| source.line(line));
    let excerpt = text.map(|text| excerpt(text, column.saturating_sub(1) as usize));
    format!("{file}:{line}:{column}: {heading}{}", excerpt.unwrap_or_default())
}

/// The line around a byte offset, and a caret under that.
fn excerpt(line: &str, offset: usize) -> String {
    let caret = line.floor_char_boundary(offset);
    let start = line.floor_char_boundary(caret.saturating_sub(LINE_CONTEXT));
    let end = line.floor_char_boundary(caret + LINE_CONTEXT);
    let ellipsis = |is_cut| if is_cut { "..." } else { "" };
    // Control characters in a file must not reach the terminal.
    let visible = |text: &str| text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}");
    let before = format!("{}{}", ellipsis(start > 0), visible(&line[start..caret]));
    let padding: String = before.chars().map(|c| if c == '\t' { '\t' } else { ' ' }).collect();
    format!("{before}{}{}\n{padding}^\n", visible(&line[caret..end]), ellipsis(end < line.len()))
}
