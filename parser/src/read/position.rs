//! From offsets to locations, and errors at them.

use std::cell::Cell;
use std::fmt::Display;

use ptxir_core::{Diagnostic, Ident, Location};

use super::OpParser;
use super::lexer::{Kind, string_length};

/// Counts lines from the last line that was asked for, so that locating every op takes one pass over the text.
pub(super) struct Lines {
    pub(super) file: Ident,
    last: Cell<Cursor>,
}

#[derive(Clone, Copy)]
struct Cursor {
    line: u32,
    line_start: usize,
    next_start: usize,
}

impl Lines {
    pub(super) fn new(file: Ident, first_line: u32) -> Self {
        Self { file, last: Cell::new(Cursor { line: first_line.wrapping_sub(1), line_start: 0, next_start: 0 }) }
    }

    fn locate(&self, text: &[u8], offset: usize) -> Location {
        let Cursor { mut line, mut line_start, mut next_start } = self.last.get();
        if offset >= line_start {
            while offset >= next_start {
                (line, line_start) = (line.wrapping_add(1), next_start);
                next_start = memchr::memchr(b'\n', &text[line_start..]).map_or(usize::MAX, |end| line_start + end + 1);
            }
            self.last.set(Cursor { line, line_start, next_start });
        } else {
            line = line.wrapping_sub(memchr::memchr_iter(b'\n', &text[offset..line_start]).count() as u32);
            line_start = memchr::memrchr(b'\n', &text[..offset]).map_or(0, |newline| newline + 1);
        }
        Location::file(self.file, line, (offset - line_start + 1) as u32)
    }
}

impl OpParser<'_> {
    /// The location of the next token.
    pub fn here(&self) -> Location {
        self.locate(self.start)
    }

    /// An error at the next token, which names the op being read.
    #[cold]
    pub fn error(&self, message: impl Display) -> Diagnostic {
        self.invalid_token().unwrap_or_else(|| self.error_at(self.here(), message))
    }

    /// An error at a location, which names the op being read.
    #[cold]
    pub fn error_at(&self, location: Location, message: impl Display) -> Diagnostic {
        match self.custom_op {
            Some(name) => Diagnostic::error(location, format!("custom op '{name}' {message}")),
            None => Diagnostic::error(location, message.to_string()),
        }
    }

    pub(super) fn locate(&self, offset: usize) -> Location {
        self.lines.locate(self.source.as_bytes(), offset)
    }

    #[cold]
    pub(super) fn fail(&self, message: impl Display) -> Diagnostic {
        self.invalid_token().unwrap_or_else(|| self.fail_at(self.start, message))
    }

    #[cold]
    pub(super) fn fail_at(&self, offset: usize, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.locate(offset), message.to_string())
    }

    /// The error for something missing. It points just after the previous token, which may be lines before the next.
    #[cold]
    pub(super) fn expected(&self, what: impl Display) -> Diagnostic {
        let offset = if self.previous_end == 0 { self.start } else { self.previous_end };
        self.invalid_token().unwrap_or_else(|| self.fail_at(offset, format_args!("expected {what}")))
    }

    /// If the next token is no token at all, that is the cause of whatever went wrong.
    fn invalid_token(&self) -> Option<Diagnostic> {
        if self.kind != Kind::Invalid {
            return None;
        }
        let rest = &self.source[self.start..];
        if let Some(string) = rest.strip_prefix('"').or(rest.strip_prefix("@\"")) {
            let (offset, message) = string_length(string.as_bytes()).err()?;
            return Some(self.fail_at(self.source.len() - string.len() + offset, message));
        }
        let message = match rest.chars().next()? {
            '%' => "invalid SSA name".into(),
            '^' => "invalid block name".into(),
            '#' => "invalid attribute name".into(),
            '!' => "invalid type identifier".into(),
            '@' => "@ identifier expected to start with letter or '_'".into(),
            '.' => "expected three consecutive dots for an ellipsis".into(),
            '\x1b' => "this is a terminal's colour code; save the output without colours".into(),
            other => format!("unexpected character {other:?}"),
        };
        Some(self.fail_at(self.start, message))
    }
}
