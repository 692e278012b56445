//! Failures that are not about a place in the IR.

use std::io;

use ptxir_backend::plan::FileError;
use ptxir_parser::LoadError;

/// Displays as the whole message.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Usage(#[from] clap::Error),
    #[error("error: {message}\n{excerpt}")]
    Pipeline { message: String, excerpt: String },
    #[error(transparent)]
    Read(#[from] LoadError),
    #[error("error: cannot write '{}': {}", .0.path.display(), .0.cause)]
    Write(FileError),
    #[error("error: {0}")]
    Inputs(FileError),
    #[error("error: cannot start a thread: {0}")]
    Thread(io::Error),
    /// The diagnostics are on standard error already.
    #[error("the input has errors")]
    Reported,
}
