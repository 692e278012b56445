//! The rules that every plan obeys.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::{Arg, Buffer, Launch, Plan, VERSION};

// CUDA's limits, the same from sm_80 to sm_90a.
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_THREADS: u32 = 1024;
/// What the roomiest target, sm_90, gives a block.
const MAX_SHARED_BYTES: u32 = 227 * 1024;

/// Why a plan, or a program that holds it, is invalid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The text is not JSON of a plan's form. The message has the line and column.
    #[error("not a launch plan: {0}")]
    Syntax(String),
    /// The plan is of another version of the format.
    #[error("unknown plan version {0}; this program reads version {VERSION}")]
    Version(u32),
    /// The `weights` key does not fit the rest.
    #[error("\"weights\" {0}")]
    Weights(String),
    /// A buffer is wrong.
    #[error("buffer `{name}` {problem}")]
    Buffer {
        /// The buffer's name.
        name: String,
        /// The rest of the sentence.
        problem: String,
    },
    /// A launch is wrong.
    #[error("launch {index} of `{kernel}`: {problem}")]
    Launch {
        /// The launch's position in the plan, from 0.
        index: usize,
        /// The kernel's name.
        kernel: String,
        /// What is wrong.
        problem: String,
    },
}

impl PlanError {
    pub(super) fn buffer(name: &str, problem: impl Into<String>) -> Self {
        Self::Buffer { name: name.to_owned(), problem: problem.into() }
    }
}

impl Plan {
    /// Checks all that can be checked without the PTX.
    pub fn validate(&self) -> Result<(), PlanError> {
        if self.version != VERSION {
            return Err(PlanError::Version(self.version));
        }
        self.check_weights().map_err(PlanError::Weights)?;
        let mut names = FxHashSet::default();
        for buffer in &self.buffers {
            if !names.insert(buffer.name.as_str()) {
                return Err(PlanError::buffer(&buffer.name, "is declared twice"));
            }
            check_buffer(buffer).map_err(|problem| PlanError::buffer(&buffer.name, problem))?;
        }
        self.launches.iter().enumerate().try_for_each(|(index, launch)| {
            let kernel = &launch.kernel;
            check_launch(launch, &names).map_err(|problem| PlanError::Launch { index, kernel: kernel.clone(), problem })
        })
    }

    fn check_weights(&self) -> Result<(), String> {
        match &self.weights {
            Some(name) if Path::new(name).file_name() != Some(name.as_ref()) => {
                Err(format!("must name a file beside the plan, not the path `{name}`"))
            }
            Some(_) if self.constants().next().is_none() => Err("is given, but no buffer is a constant".to_owned()),
            _ => Ok(()),
        }
    }
}

fn check_buffer(buffer: &Buffer) -> Result<(), String> {
    if buffer.name == "__metadata__" {
        return Err("has a name that safetensors reserves".to_owned());
    }
    let ty = buffer.ty();
    ty.size_bytes().map(drop).ok_or_else(|| format!("is too large: the size of {ty} overflows 63 bits"))
}

fn check_launch(launch: &Launch, buffers: &FxHashSet<&str>) -> Result<(), String> {
    check_extents("grid", launch.grid, MAX_GRID)?;
    check_extents("block", launch.block, MAX_BLOCK)?;
    let threads: u32 = launch.block.iter().product();
    if threads > MAX_THREADS {
        return Err(format!("block {:?} has {threads} threads; the limit is {MAX_THREADS}", launch.block));
    }
    if launch.shared_bytes > MAX_SHARED_BYTES {
        return Err(format!("shared_bytes is {}; the limit is {MAX_SHARED_BYTES}", launch.shared_bytes));
    }
    launch.args.iter().enumerate().try_for_each(|(index, arg)| match arg {
        Arg::Buffer(name) if !buffers.contains(name.as_str()) => {
            Err(format!("argument {index} names the unknown buffer `{name}`"))
        }
        Arg::F32(value) if !value.is_finite() => Err(format!("argument {index} is {value}, which JSON cannot hold")),
        _ => Ok(()),
    })
}

fn check_extents(what: &str, extents: [u32; 3], limits: [u32; 3]) -> Result<(), String> {
    let fits = extents.iter().zip(limits).all(|(extent, limit)| (1..=limit).contains(extent));
    fits.then_some(()).ok_or_else(|| format!("{what} {extents:?} is not between [1, 1, 1] and {limits:?}"))
}
