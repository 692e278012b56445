//! The files that the command line names.

use std::fs;
use std::path::{Path, PathBuf};

use ptxir_backend::plan::{Buffer, FileError, Tensors, read_tensors, replaces, write_file, write_tensors};

use crate::options::Options;
use crate::{Failure, failure, npy};

pub(crate) enum TensorFiles<'a> {
    Safetensors(&'a Path),
    /// A file for each tensor's name.
    Npy(Vec<(&'a str, &'a Path)>),
}

impl<'a> TensorFiles<'a> {
    /// Matches `paths`, if there are any, with `buffers`: `.npy` files by position, and any other as safetensors.
    pub(crate) fn new(
        paths: &'a [PathBuf],
        buffers: impl Iterator<Item = &'a Buffer>,
    ) -> Result<Option<Self>, Failure> {
        let is_npy = |path: &PathBuf| has_extension(path, "npy");
        let buffers: Vec<_> = buffers.collect();
        match paths {
            [] => Ok(None),
            [path] if !is_npy(path) && !has_extension(path, "npz") => Ok(Some(Self::Safetensors(path))),
            _ if !paths.iter().all(is_npy) => Err(failure("give one safetensors file, or only .npy files")),
            _ if buffers.len() == paths.len() => {
                Ok(Some(Self::Npy(buffers.iter().zip(paths).map(|(buffer, path)| (&*buffer.name, &**path)).collect())))
            }
            _ => {
                let describe = |buffer: &&Buffer| format!("{}: {}", buffer.name, buffer.describe_type());
                let wanted = buffers.iter().map(describe).collect::<Vec<_>>().join(", ");
                Err(failure(format_args!("one .npy file is needed for each of ({wanted}); {} given", paths.len())))
            }
        }
    }

    pub(crate) fn read(self) -> Result<Tensors, Failure> {
        let read_npy = |(name, path): (&str, &Path)| {
            let tensor = fs::read(path).map_err(Into::into).and_then(|file| npy::decode(&file));
            Ok((name.to_owned(), tensor.map_err(|error| FileError::new(path, error))?))
        };
        let tensors = match self {
            Self::Safetensors(path) => read_tensors(path),
            Self::Npy(files) => files.into_iter().map(read_npy).collect(),
        };
        tensors.map_err(failure)
    }

    /// Replaces each file all at once. `-` is standard output.
    pub(crate) fn write(self, tensors: &Tensors) -> Result<(), FileError> {
        match self {
            Self::Safetensors(path) => write_file(path, |out| write_tensors(out, tensors)),
            Self::Npy(files) => {
                files.into_iter().try_for_each(|(name, path)| write_file(path, |out| npy::encode(out, &tensors[name])))
            }
        }
    }
}

/// Refuses an output that has no folder to go to, or would replace a file of the program.
pub(crate) fn check_output(output: &Path, options: &Options) -> Result<(), Failure> {
    let problem = match output.parent() {
        Some(folder) if folder != "" && !folder.is_dir() => "no such folder",
        _ if options.plan.iter().chain([&options.file]).any(|file| replaces(output, file)) => {
            "the results would replace the program"
        }
        _ => return Ok(()),
    };
    Err(failure(FileError::new(output, problem)))
}

pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
