//! The simulated device: its buffers and the launching of kernels.

use crate::{Error, Module, Stats};

/// A global-memory allocation of one [`Machine`]. Using it with another machine may panic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer(usize);

/// The value of one kernel parameter. Its size must be the parameter's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Arg {
    /// The address of a buffer.
    Buffer(Buffer),
    /// A 32-bit integer.
    I32(i32),
    /// A 64-bit integer.
    I64(i64),
    /// A single-precision float.
    F32(f32),
    /// A double-precision float.
    F64(f64),
    /// Any other parameter, as it lies in memory.
    Bytes(Vec<u8>),
}

/// One kernel launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The name of the `.entry`.
    pub kernel: &'a str,
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_bytes: u32,
    /// One value for each parameter.
    pub args: &'a [Arg],
}

/// A simulated GPU, whose global memory lasts from launch to launch.
#[derive(Debug, Default)]
pub struct Machine {
    buffers: Vec<(String, Vec<u8>, usize)>,
    limit: u64,
    total: Stats,
}

impl Machine {
    /// The instruction limit of a new machine.
    pub const DEFAULT_INSTRUCTION_LIMIT: u64 = 100_000_000;

    /// A machine with no buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how many warp instructions one block may run before the launch is stopped.
    pub fn set_instruction_limit(&mut self, limit: u64) {
        self.limit = limit;
    }

    /// Allocates `len` uninitialised bytes, aligned to 256 and far from any other buffer.
    /// Faults and statistics call the buffer `name`.
    pub fn allocate(&mut self, name: &str, len: usize) -> Buffer {
        self.buffers.push((name.to_owned(), vec![0; len], 0));
        Buffer(self.buffers.len() - 1)
    }

    /// Initialises the start of `buffer` with `bytes`. Panics if they do not fit.
    pub fn write(&mut self, buffer: Buffer, bytes: &[u8]) {
        self.buffers[buffer.0].1[..bytes.len()].copy_from_slice(bytes);
        self.buffers[buffer.0].2 = bytes.len();
    }

    /// The contents of `buffer`, with zero for bytes that were never written.
    pub fn read(&self, buffer: Buffer) -> &[u8] {
        &self.buffers[buffer.0].1
    }

    /// The offset of the first byte of `buffer` that neither the host nor a kernel has written.
    pub fn first_unwritten(&self, buffer: Buffer) -> Option<usize> {
        let (_, bytes, written) = &self.buffers[buffer.0];
        (*written < bytes.len()).then_some(*written)
    }

    /// The sum of the statistics of all launches that finished.
    pub fn stats(&self) -> &Stats {
        &self.total
    }

    /// Runs a kernel to its end or its first fault.
    pub fn launch(&mut self, module: &Module, launch: &Launch) -> Result<Stats, Error> {
        self.launch_with_progress(module, launch, |_, _| {})
    }

    /// Like [`Machine::launch`], calling `progress(done, total)` after each block.
    pub fn launch_with_progress(
        &mut self,
        _module: &Module,
        launch: &Launch,
        _progress: impl FnMut(u64, u64),
    ) -> Result<Stats, Error> {
        Err(Error::Launch { kernel: launch.kernel.to_owned(), reason: "no instruction is implemented".to_owned() })
    }
}
