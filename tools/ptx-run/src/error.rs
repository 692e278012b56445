//! Why a run fails.

use ptxir_backend::plan::{PlanError, TensorType};

/// Why a run failed. Displays as a whole diagnostic, with its `error:` or `error[KIND]:`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program is invalid.
    #[error("error: {0}")]
    Plan(#[from] PlanError),
    /// An input was not given.
    #[error("error: input `{name}` is missing; the program needs {wanted}")]
    #[non_exhaustive]
    MissingInput {
        /// The input's name.
        name: String,
        /// The type that the plan declares.
        wanted: String,
    },
    /// An input has the wrong element type or shape.
    #[error("error: input `{name}` is {found}, but the program needs {wanted}")]
    #[non_exhaustive]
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
    #[error("error: the buffers take {} MiB, but the limit is {} MiB", needed.div_ceil(1 << 20), limit >> 20)]
    #[non_exhaustive]
    MemoryLimit {
        /// The bytes of all buffers together.
        needed: u64,
        /// The bytes that the device offers.
        limit: u64,
    },
    /// No kernel wrote part of a result.
    #[error("error[uninitialized]: no kernel wrote {name}{index:?}")]
    #[non_exhaustive]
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
    /// The MLIR is invalid, or has no function to run. Displays as `FILE:LINE:COL: error: ...`.
    #[error("{0}")]
    Mlir(String),
    /// The interpreter found a fault. Displays in the same way.
    #[error("{0}")]
    Interpreter(String),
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
