//! Reading the input, and splitting it.

use std::io::Read;
use std::path::Path;

use crate::Error;

const BYTECODE_MAGIC: &[u8] = b"ML\xEFR";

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
        let (name, bytes) = if path == Path::new("-") {
            let mut bytes = Vec::new();
            ("<stdin>".to_owned(), std::io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), std::fs::read(path))
        };
        let bytes = bytes.map_err(|cause| Error::Read { name: name.clone(), cause })?;
        if let Some(message) = foreign_format(&bytes) {
            return Err(Error::NotText { name, line: 1, column: 1, message });
        }
        match String::from_utf8(bytes) {
            Ok(mut text) => {
                if text.starts_with('\u{feff}') {
                    text.remove(0);
                }
                Ok(Self { name, text })
            }
            Err(fault) => {
                let lines = fault.as_bytes()[..fault.utf8_error().valid_up_to()].split(|&byte| byte == b'\n');
                let (line, column) = lines.fold((0, 0), |(count, _), line| (count + 1, line.len() + 1));
                Err(Error::NotText {
                    name,
                    line,
                    column,
                    message: "this byte is not valid UTF-8; save the file as UTF-8",
                })
            }
        }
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

/// What the file is and how to convert it, if its first bytes show that it is not UTF-8 text.
fn foreign_format(bytes: &[u8]) -> Option<&'static str> {
    let names_stablehlo = || bytes[..bytes.len().min(64)].windows(9).any(|word| word == b"StableHLO");
    match bytes {
        _ if bytes.starts_with(BYTECODE_MAGIC) && names_stablehlo() => Some(
            "this is StableHLO in MLIR bytecode; export it as text, \
             and convert that to linalg with `iree-opt --iree-stablehlo-input-transformation-pipeline`",
        ),
        _ if bytes.starts_with(BYTECODE_MAGIC) => {
            Some("this is MLIR bytecode, and only text is read; convert it with `mlir-opt FILE -o FILE.mlir`")
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            Some("this file is UTF-16; save it as UTF-8")
        }
        _ => None,
    }
}
