//! Where a program's inputs or results are stored.

use std::fs;
use std::path::{Path, PathBuf};

use ptxir_backend::plan::{Buffer, FileError, Tensors, read_tensors, write_file, write_tensors};

use super::npy;
use crate::Error;

/// One safetensors file, or a `.npy` file for each tensor.
#[derive(Clone, Debug)]
pub struct TensorFiles(Layout);

#[derive(Clone, Debug)]
enum Layout {
    Safetensors(PathBuf),
    Npy(Vec<(String, PathBuf)>),
}

impl TensorFiles {
    /// Matches `paths` with `buffers`: `.npy` files by position, and a file of any other name as safetensors.
    pub fn new<'a>(paths: &[PathBuf], buffers: impl IntoIterator<Item = &'a Buffer>) -> Result<Self, Error> {
        let is_npy = |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
        if !paths.iter().all(is_npy) {
            return match paths {
                [path] => Ok(Self(Layout::Safetensors(path.clone()))),
                _ => Err(Error::Usage("give one safetensors file, or only .npy files".to_owned())),
            };
        }
        let buffers: Vec<_> = buffers.into_iter().collect();
        if buffers.len() != paths.len() {
            let wanted: Vec<_> =
                buffers.iter().map(|buffer| format!("{}: {}", buffer.name, buffer.describe_type())).collect();
            let (wanted, given) = (wanted.join(", "), paths.len());
            return Err(Error::Usage(format!("one .npy file is needed for each of ({wanted}); {given} given")));
        }
        Ok(Self(Layout::Npy(buffers.iter().map(|buffer| buffer.name.clone()).zip(paths.to_vec()).collect())))
    }

    /// Reads all the tensors.
    pub fn read(&self) -> Result<Tensors, Error> {
        let read_npy = |path: &Path| {
            let tensor = fs::read(path).map_err(Into::into).and_then(|file| npy::decode(&file));
            tensor.map_err(|error| FileError::new(path, error))
        };
        match &self.0 {
            Layout::Safetensors(path) => Ok(read_tensors(path)?),
            Layout::Npy(files) => files.iter().map(|(name, path)| Ok((name.clone(), read_npy(path)?))).collect(),
        }
    }

    /// Writes `tensors`, replacing each file all at once. `-` is standard output.
    pub fn write(&self, tensors: &Tensors) -> Result<(), Error> {
        match &self.0 {
            Layout::Safetensors(path) => Ok(write_file(path, |out| write_tensors(out, tensors))?),
            Layout::Npy(files) => files.iter().try_for_each(|(name, path)| {
                let tensor = tensors.get(name).ok_or_else(|| FileError::new(path, format!("there is no `{name}`")))?;
                Ok(write_file(path, |out| npy::encode(out, tensor))?)
            }),
        }
    }
}
