//! The things that run kernels.

#[cfg(feature = "cuda")]
pub(crate) mod cuda;
pub(crate) mod sim;

use std::sync::Arc;

use ptxir_backend::plan::TensorMap;

use crate::Error;

/// Where [`run`](crate::run) runs kernels: a [`Simulator`](crate::Simulator) or a `Gpu`, with the feature `cuda`.
#[expect(private_bounds, reason = "it seals the trait, so that plans can come to ask more of a device")]
pub trait Device: Runtime {}

/// Memory and kernel launches, with no knowledge of plans.
///
/// Buffers are numbered from 0 in the order of their allocation since the last [`Runtime::load`]. A number that was
/// never given out, or more bytes than a buffer holds, may panic.
pub(crate) trait Runtime {
    /// The most bytes that all buffers together may take.
    fn memory_limit(&self) -> u64;

    /// The most trips that the plan's own loops may make together, so that an endless one stops.
    fn trip_limit(&self) -> u64 {
        u64::MAX
    }

    /// Frees all buffers, and makes `ptx` the module whose kernels are launched.
    fn load(&mut self, ptx: &str) -> Result<(), Error>;

    /// Makes `buffer` hold `size` undefined bytes, which may be 0. It is the next number, or an earlier one whose
    /// memory is freed. `name` is for messages.
    fn allocate(&mut self, buffer: usize, name: &str, size: usize) -> Result<(), Error>;

    /// Copies `bytes` to the start of a buffer.
    fn write(&mut self, buffer: usize, bytes: &[u8]) -> Result<(), Error>;

    /// Runs a kernel to its end.
    fn launch(&mut self, dispatch: &Dispatch) -> Result<(), Error>;

    /// The whole contents of a buffer.
    fn read(&mut self, buffer: usize) -> Result<Arc<[u8]>, Error>;

    /// The offset of the first byte of a buffer that was never written, if there is one and the device can tell.
    fn first_unwritten(&self, _buffer: usize) -> Option<usize> {
        None
    }
}

/// Puts `item` at the end of `list`, or in place of an earlier item.
fn put<T>(list: &mut Vec<T>, index: usize, item: T) {
    if index == list.len() { list.push(item) } else { list[index] = item }
}

/// A launch whose sizes and arguments are all known.
#[derive(Clone)]
pub(crate) struct Dispatch<'a> {
    pub(crate) kernel: &'a str,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: u32,
    /// Whether the device may run fewer blocks along x.
    pub(crate) persistent: bool,
    pub(crate) params: Vec<Param>,
}

/// The value of one kernel parameter.
#[derive(Clone)]
pub(crate) enum Param {
    /// The address of the buffer with this number.
    Buffer(usize),
    /// A value, as it lies in memory.
    Bytes(Vec<u8>),
    /// A valid map of a tensor in the buffer with this number.
    TensorMap { buffer: usize, element_bytes: usize, map: TensorMap<i64> },
}
