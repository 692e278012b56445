//! Turns a dialect written in MLIR's TableGen language (ODS) into ptxir declarations.
//!
//! All of it needs the `mlir` feature, and MLIR 22.
#![cfg(feature = "mlir")]
//!
//! In a build script:
//!
//! ```no_run
//! let dialect = ptx_tblgen::Dialect::read(&["toy.td"], &[], None)?;
//! std::fs::write(std::env::var("OUT_DIR")? + "/toy.rs", dialect.to_rust())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compare;
mod model;
mod names;
mod predicate;
mod read;
mod support;
mod vocabulary;
mod write;

use std::path::{Path, PathBuf};

pub use compare::Difference;
pub use model::{Dialect, Gap};
use ptxir_core::Context;

/// Why a dialect could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing or unreadable.
    #[error("cannot read '{path}': {cause}", path = .0.display(), cause = .1)]
    Unreadable(PathBuf, #[source] std::io::Error),
    /// A file starts with a byte-order mark.
    #[error("'{}' starts with a byte-order mark, which TableGen does not read; save it as plain UTF-8", .0.display())]
    ByteOrderMark(PathBuf),
    /// TableGen refused the files, and has written why to standard error.
    #[error("the files are not valid TableGen")]
    Syntax,
    /// The files define no dialect.
    #[error("the files define no dialect")]
    NoDialect,
    /// The files have ops of several dialects, or lack the one that was asked for. These are their names.
    #[error("choose one of these dialects with --dialect: {0}")]
    WhichDialect(String),
}

impl Dialect {
    /// Reads the dialect called `name`, or else the only one that has ops in the files.
    ///
    /// The files, and those that they include, are also looked for in `include_dirs` and then among the headers of the
    /// MLIR that this crate was built with.
    pub fn read(files: &[impl AsRef<Path>], include_dirs: &[PathBuf], name: Option<&str>) -> Result<Self, Error> {
        let installed = option_env!("TABLEGEN_220_PREFIX").map(|prefix| Path::new(prefix).join("include"));
        let include_dirs: Vec<_> = include_dirs.iter().cloned().chain(installed).collect();
        read::read(&files.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &include_dirs, name)
    }

    /// The prefix of its ops.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names of its ops.
    pub fn ops(&self) -> impl Iterator<Item = &str> {
        self.ops.iter().map(|op| op.header.name.as_str())
    }

    /// The contents of a Rust module: the declarations, and a function `register` that adds them to a registry.
    pub fn to_rust(&self) -> String {
        write::dialect(self)
    }

    /// What [`to_rust`](Self::to_rust) leaves out.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// How the declarations that `ctx` has differ from these. Ops that only `ctx` has are no difference.
    pub fn compare(&self, ctx: &Context) -> Vec<Difference> {
        compare::compare(self, ctx)
    }
}
