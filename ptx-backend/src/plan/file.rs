//! Reading files, and writing them so that a failure leaves the old contents in place.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file that could not be read, understood or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
#[non_exhaustive]
pub struct FileError {
    /// The file, as the caller named it.
    pub path: PathBuf,
    /// What went wrong with it.
    pub cause: Box<dyn Error + Send + Sync>,
}

impl FileError {
    /// Blames `path` for `cause`.
    pub fn new(path: &Path, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { path: path.to_owned(), cause: cause.into() }
    }

    /// Whether the file is a pipe whose reader has gone, which is rarely worth a message. For the tools.
    #[doc(hidden)]
    pub fn is_broken_pipe(&self) -> bool {
        self.cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// Reads UTF-8 text, less its byte-order mark.
pub(super) fn read_text(path: &Path) -> Result<String, FileError> {
    let mut text = fs::read_to_string(path).map_err(|error| FileError::new(path, error))?;
    text.drain(..text.len() - strip_byte_order_mark(&text).len());
    Ok(text)
}

pub(super) fn strip_byte_order_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Replaces the file at `path`, all at once, with what `contents` writes.
///
/// `-` is standard output. It, pipes and devices are written directly. For the tools.
#[doc(hidden)]
pub fn write_file(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), FileError> {
    Staged::new(path, contents)?.commit()
}

/// Whether `path` is something that renaming a file over would destroy or miss.
pub(super) fn is_stream(path: &Path) -> bool {
    // `/dev/stdout` and its kin may lead to a regular file, which the shell still holds open.
    let names_descriptor = path.is_symlink() && (path.starts_with("/dev") || path.starts_with("/proc"));
    path == Path::new("-") || names_descriptor || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

/// The file that a write to `path` replaces or makes: the one behind a symbolic link, not the link.
fn resolve(path: &Path) -> PathBuf {
    let in_folder = || Some(fs::canonicalize(Path::new(".").join(path.parent()?)).ok()?.join(path.file_name()?));
    fs::canonicalize(path).ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

/// Whether a write to `output` would replace the file that `other` names, which need not exist yet. For the tools.
#[doc(hidden)]
pub fn replaces(output: &Path, other: &Path) -> bool {
    !is_stream(output) && !is_stream(other) && resolve(output) == resolve(other)
}

/// New contents for a file, written in full but not yet in its place. Dropping them leaves no trace.
pub(super) struct Staged<'a> {
    path: &'a Path,
    /// The new file and the one that it replaces; `None` for a stream, which is already written.
    rename: Option<(NamedTempFile, PathBuf)>,
}

impl<'a> Staged<'a> {
    pub(super) fn new(
        path: &'a Path,
        contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, FileError> {
        let rename = if path == Path::new("-") {
            fill(io::stdout().lock(), contents).map(|()| None)
        } else if is_stream(path) {
            File::options().append(true).open(path).and_then(|file| fill(file, contents)).map(|()| None)
        } else {
            let target = resolve(path);
            sibling_of(&target).and_then(|file| fill(file.as_file(), contents).map(|()| Some((file, target))))
        };
        Ok(Self { path, rename: rename.map_err(|error| FileError::new(path, error))? })
    }

    pub(super) fn commit(self) -> Result<(), FileError> {
        let Some((file, target)) = self.rename else { return Ok(()) };
        file.persist(target).map(drop).map_err(|failure| FileError::new(self.path, failure.error))
    }
}

/// An empty temporary file in the folder of `target`, with the permissions that `target` has or would get.
fn sibling_of(target: &Path) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(Path::new("."));
    let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(target) {
        file.as_file().set_permissions(old.permissions())?;
    }
    Ok(file)
}

fn fill(out: impl Write, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    contents(&mut out)?;
    out.flush()
}
