//! Reading the input, and splitting it.

use std::path::Path;

use crate::Error;

/// A file's name and text.
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
}

/// A run of whole lines that is processed by itself.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub(crate) text: &'a str,
    pub(crate) first_line: u32,
}

impl Source {
    /// Reads a file, or standard input for `-`.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let (name, text) = ptxir_parser::read_source(path)?;
        Ok(Self { name, text })
    }

    /// The parts between the lines that start with `marker`, or the whole text.
    pub(crate) fn parts(&self, marker: Option<&str>) -> Vec<Part<'_>> {
        let (mut parts, mut start, mut first_line) = (Vec::new(), 0, 1);
        if let Some(marker) = marker.filter(|marker| !marker.is_empty()) {
            let mut end = 0;
            for (line, number) in self.text.split_inclusive('\n').zip(1..) {
                if line.trim_start().starts_with(marker) {
                    parts.push(Part { text: &self.text[start..end], first_line });
                    (start, first_line) = (end + line.len(), number + 1);
                }
                end += line.len();
            }
        }
        parts.push(Part { text: &self.text[start..], first_line });
        parts
    }
}
