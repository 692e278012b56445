//! Writing results and messages.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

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
    let stream = |mut out: Box<dyn Write>| out.write_all(text.as_bytes()).and_then(|()| out.flush());
    // `/dev/stdout` may lead to a file that the shell holds open, which must not be replaced.
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
    let written = if is_stdout(path) {
        stream(Box::new(io::stdout()))
    } else if is_descriptor || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        File::options().append(true).open(path).and_then(|file| stream(Box::new(file)))
    } else {
        replace(path, text)
    };
    match written {
        // A reader such as `head` has seen all that it wants.
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(|cause| Error::Write { path: path.to_owned(), cause }),
    }
}

/// Keeps a link to the file, and the file's permissions.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let (path, permissions) = match File::options().write(true).open(path) {
        Ok(old) => (fs::canonicalize(path)?, Some(old.metadata()?.permissions())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => (std::path::absolute(path)?, None),
        Err(cause) => return Err(cause),
    };
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    new.write_all(text.as_bytes())?;
    permissions.map_or(Ok(()), |permissions| new.as_file().set_permissions(permissions))?;
    new.persist(&path).map(drop).map_err(|failure| failure.error)
}
