//! A PTX simulator that detects races and memory faults.

mod error;
mod machine;
mod stats;

pub use error::{Error, FaultKind, ParseError, Site};
pub use machine::{Arg, Buffer, Launch, Machine};
pub use stats::{Sectors, Stats, Traffic};

/// A parsed PTX file.
#[derive(Debug)]
pub struct Module(());

impl Module {
    /// Parses and decodes PTX text.
    pub fn parse(_text: &str) -> Result<Module, ParseError> {
        Ok(Module(()))
    }
}
