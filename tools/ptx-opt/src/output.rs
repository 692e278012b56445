//! Writing results and messages.

use std::io::{self, Write};
use std::path::Path;

use ptxir_backend::plan::{FileError, write_file};

use crate::Error;

/// Writes to standard error. If that fails, there is nowhere to say so.
pub(crate) fn log(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Writes to standard output.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    write(Path::new("-"), text)
}

pub(crate) fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

/// Writes to standard output for `-`, and straight to a device or pipe. A file is replaced whole or not at all.
pub(crate) fn write(path: &Path, text: &str) -> Result<(), Error> {
    finish(write_file(path, |out| out.write_all(text.as_bytes())))
}

/// A closed pipe is no failure: a reader such as `head` has seen all that it wants.
pub(crate) fn finish(written: Result<(), FileError>) -> Result<(), Error> {
    written.or_else(|error| if error.is_broken_pipe() { Ok(()) } else { Err(Error::Write(error)) })
}
