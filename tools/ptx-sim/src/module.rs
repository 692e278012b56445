//! PTX text, made ready to run.

use std::fmt;
use std::sync::Arc;

use crate::program::Program;
use crate::syntax::{self, Lines};
use crate::{ParseError, decode};

/// A parsed PTX file. Clones are cheap, and share their `.global` variables on a machine.
#[derive(Clone)]
pub struct Module {
    pub(crate) program: Arc<Program>,
}

impl Module {
    /// Parses PTX text, refusing any instruction, modifier or directive that the simulator does not implement.
    pub fn parse(text: &str) -> Result<Module, ParseError> {
        let lines = Lines::new(text);
        let program = syntax::parse(text).and_then(|statements| decode::decode(&statements, &lines));
        Ok(Module { program: Arc::new(program.map_err(|problem| lines.locate(problem))?) })
    }

    /// The names of the module's kernels, in the order of the text.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.program.kernels().map(|(_, name, _)| name)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("kernels", &self.kernels().collect::<Vec<_>>()).finish_non_exhaustive()
    }
}
