//! The things that run kernels.

pub(crate) mod cuda;
mod driver;
pub(crate) mod sim;

use std::sync::Arc;

use ptxir_backend::plan::Launch;

use crate::Error;

/// Memory and kernel launches, with no knowledge of plans.
///
/// Buffers are numbered from 0 in the order of their allocation since the last [`Device::load`]. A number that was
/// never given out, or more bytes than a buffer holds, may panic.
pub trait Device {
    /// The most bytes that all buffers together may take.
    fn memory_limit(&self) -> u64;

    /// Frees all buffers, and makes `ptx` the module whose kernels are launched.
    fn load(&mut self, ptx: &str) -> Result<(), Error>;

    /// Adds a buffer of `size` undefined bytes, which may be 0. `name` is for messages.
    fn allocate(&mut self, name: &str, size: usize) -> Result<(), Error>;

    /// Copies `bytes` to the start of a buffer.
    fn write(&mut self, buffer: usize, bytes: &[u8]) -> Result<(), Error>;

    /// Runs a kernel to its end. `params` stands for `launch.args`.
    fn launch(&mut self, launch: &Launch, params: &[Param]) -> Result<(), Error>;

    /// The whole contents of a buffer.
    fn read(&mut self, buffer: usize) -> Result<Arc<[u8]>, Error>;

    /// The offset of the first byte of a buffer that was never written, if there is one and the device can tell.
    fn first_unwritten(&self, _buffer: usize) -> Option<usize> {
        None
    }
}

/// The value of one kernel parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Param {
    /// The address of the buffer with this number.
    Buffer(usize),
    /// A value, as it lies in memory.
    Bytes(Vec<u8>),
}
