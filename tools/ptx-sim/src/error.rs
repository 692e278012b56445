//! What can go wrong while reading or running PTX.

use std::fmt;

/// PTX text that is malformed or uses something the simulator does not implement.
///
/// Displays as `LINE:COLUMN: error: MESSAGE`, ready for a file name and a colon in front.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: error: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// The line, counted from 1.
    pub line: u32,
    /// The column in characters, counted from 1.
    pub column: u32,
    /// What is wrong there.
    pub message: String,
}

/// Why a launch stopped. Displays as a whole line that starts with `error:` or `error[KIND]:`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The launch does not fit the kernel or the device; no instruction ran.
    #[error("error: cannot launch `{kernel}`: {reason}")]
    #[non_exhaustive]
    Launch {
        /// The kernel asked for.
        kernel: String,
        /// What does not fit.
        reason: String,
    },
    /// The kernel did something whose outcome on a GPU is undefined.
    #[error("error[{kind}]: {message} ({site})")]
    #[non_exhaustive]
    Fault {
        /// The class of the fault.
        kind: FaultKind,
        /// What happened, with the buffer and offset where there is one.
        message: String,
        /// Where it happened.
        site: Site,
    },
    /// The kernel called `__assertfail`.
    #[error("error: assertion failed at {file}:{line}: {message} ({site})")]
    #[non_exhaustive]
    Assertion {
        /// The assertion's message.
        message: String,
        /// The source file that the kernel named.
        file: String,
        /// The line in that file.
        line: u32,
        /// Where the call is.
        site: Site,
    },
    /// The kernel ran `trap`, or its calls nested too deeply.
    #[error("error: {reason} ({site})")]
    #[non_exhaustive]
    Trap {
        /// Which of the two.
        reason: String,
        /// Where it happened.
        site: Site,
    },
    /// One block ran more warp instructions than [`crate::Machine::set_instruction_limit`] allows.
    #[error("error: a block is still running after the limit of {limit} warp instructions ({site})")]
    #[non_exhaustive]
    InstructionLimit {
        /// The limit in force.
        limit: u64,
        /// Where the kernel was stopped.
        site: Site,
    },
}

/// The classes of undefined behaviour that the simulator detects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// Two threads touch the same byte, one of them writing, with nothing to order them.
    Race,
    /// An access lies outside every buffer or variable of its state space.
    OutOfBounds,
    /// An address is not a multiple of the access's size.
    Misaligned,
    /// Threads that must meet at a barrier or a warp-wide instruction never do.
    Barrier,
    /// A thread reads a value that nothing has written.
    Uninitialized,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Race => "race",
            Self::OutOfBounds => "out-of-bounds",
            Self::Misaligned => "misaligned",
            Self::Barrier => "barrier",
            Self::Uninitialized => "uninitialized",
        })
    }
}

/// One thread at one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The kernel that was launched.
    pub kernel: String,
    /// The instruction's line in the PTX text, counted from 1.
    pub line: u32,
    /// The block's `%ctaid`.
    pub block: [u32; 3],
    /// The thread's `%tid`.
    pub thread: [u32; 3],
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, line, block, thread } = self;
        write!(f, "kernel `{kernel}`, PTX line {line}, block {block:?}, thread {thread:?}")
    }
}
