//! Why a run fails.

use indicatif::BinaryBytes;
use ptxir_backend::plan::{FileError, PlanError, TensorType};

/// Why a run failed. Displays as a whole diagnostic, with its `error:` or `error[KIND]:`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program is invalid.
    #[error("error: {0}")]
    Plan(#[from] PlanError),
    /// A file could not be read or written.
    #[error("error: {0}")]
    File(#[from] FileError),
    /// The files named cannot be matched with the program's tensors.
    #[error("error: {0}")]
    Usage(String),
    /// An input was not given.
    #[error("error: input `{name}` is missing; the program needs {wanted}")]
    MissingInput {
        /// The input's name.
        name: String,
        /// The type that the plan declares.
        wanted: String,
    },
    /// An input has the wrong element type or shape.
    #[error("error: input `{name}` is {found}, but the program needs {wanted}")]
    InputType {
        /// The input's name.
        name: String,
        /// The type given.
        found: TensorType,
        /// The type that the plan declares.
        wanted: String,
    },
    /// The inputs fail a check of the program's, or lead to a size that cannot be.
    #[error("error: {0}")]
    Sizes(String),
    /// The loops of the plan made more trips than the device allows.
    #[error("error: the loops of the plan did not end within {0} trips")]
    TripLimit(u64),
    /// The buffers do not fit the device.
    #[error("error: the buffers take {}, but the device's limit is {}", BinaryBytes(*needed), BinaryBytes(*limit))]
    Memory {
        /// The bytes of all buffers together.
        needed: u64,
        /// The bytes that the device offers.
        limit: u64,
    },
    /// No kernel wrote part of a result.
    #[error("error[uninitialized]: no kernel wrote {name}{index:?}")]
    Unwritten {
        /// The result's name.
        name: String,
        /// Its first element that was not written.
        index: Vec<u64>,
    },
    /// The simulator cannot read the PTX. Displays with a line and column in front.
    #[error(transparent)]
    Ptx(#[from] ptx_sim::ParseError),
    /// The simulator stopped a kernel.
    #[error(transparent)]
    Simulator(#[from] ptx_sim::Error),
    /// MLIR cannot be read, or the interpreter found a fault in it. Displays as `FILE:LINE:COL: error: ...`.
    #[error("{0}")]
    Text(String),
    /// The interpreter stopped at one of its limits. Displays in the same way.
    #[error("{0}")]
    InterpreterLimit(String),
    /// There is no GPU that can be used; the string says why.
    #[error("error: no GPU: {0}")]
    NoGpu(String),
    /// The device failed, or refused a request.
    #[error("error: {0}")]
    Device(String),
}
