//! The simulator as a device.

use std::sync::Arc;

use ptx_sim::{Arg, Launch, Machine, Module, Stats, TensorMap};

use super::{Device, Dispatch, Param, Runtime};
use crate::Error;

/// What a trip of one of the plan's loops counts as, against the instruction limit.
const INSTRUCTIONS_PER_TRIP: u64 = 100;

type Progress = Box<dyn FnMut(&str, u64, u64) + Send>;

/// Runs kernels on the CPU, and reports races and memory faults.
pub struct Simulator {
    machine: Machine,
    module: Option<Module>,
    buffers: Vec<ptx_sim::Buffer>,
    memory_limit: u64,
    instruction_limit: u64,
    progress: Progress,
}

impl Simulator {
    /// The bytes of buffers that a new simulator accepts. Its checks take several times as much host memory.
    pub const DEFAULT_MEMORY_LIMIT: u64 = 1 << 30;

    /// The warp instructions that a new simulator lets one block run.
    pub const DEFAULT_INSTRUCTION_LIMIT: u64 = Machine::DEFAULT_INSTRUCTION_LIMIT;

    /// A simulator with the default limits.
    pub fn new() -> Self {
        Self {
            machine: Machine::new(),
            module: None,
            buffers: Vec::new(),
            memory_limit: Self::DEFAULT_MEMORY_LIMIT,
            instruction_limit: Self::DEFAULT_INSTRUCTION_LIMIT,
            progress: Box::new(|_, _, _| {}),
        }
    }

    /// Sets the most bytes that all buffers together may take.
    #[must_use]
    pub fn with_memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Sets how many warp instructions one block may run.
    #[must_use]
    pub fn with_instruction_limit(self, limit: u64) -> Self {
        Self { instruction_limit: limit, ..self }
    }

    /// Calls `progress(kernel, blocks_done, blocks)` as each launch goes on.
    #[must_use]
    pub fn with_progress(self, progress: impl FnMut(&str, u64, u64) + Send + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// What the launches of the latest run did.
    pub fn stats(&self) -> &Stats {
        self.machine.stats()
    }
}

impl Default for Simulator {
    fn default() -> Self {
        Self::new()
    }
}

impl Device for Simulator {}

impl Runtime for Simulator {
    fn memory_limit(&self) -> u64 {
        self.memory_limit
    }

    fn trip_limit(&self) -> u64 {
        self.instruction_limit.div_ceil(INSTRUCTIONS_PER_TRIP)
    }

    fn load(&mut self, ptx: &str) -> Result<(), Error> {
        self.module = Some(Module::parse(ptx)?);
        self.machine = Machine::new();
        self.buffers.clear();
        Ok(())
    }

    fn allocate(&mut self, buffer: usize, name: &str, size: usize) -> Result<(), Error> {
        if let Some(&earlier) = self.buffers.get(buffer) {
            self.machine.free(earlier);
        }
        super::put(&mut self.buffers, buffer, self.machine.allocate(name, size));
        Ok(())
    }

    fn write(&mut self, buffer: usize, bytes: &[u8]) -> Result<(), Error> {
        self.machine.write(self.buffers[buffer], bytes);
        Ok(())
    }

    fn launch(&mut self, dispatch: &Dispatch) -> Result<(), Error> {
        let module = self.module.as_ref().ok_or_else(|| Error::Device("no PTX is loaded".to_owned()))?;
        let arg = |param: &Param| match param {
            Param::Buffer(number) => Arg::Buffer(self.buffers[*number]),
            Param::Bytes(bytes) => Arg::Bytes(bytes.clone()),
            Param::TensorMap { buffer, element_bytes, map } => {
                let unsigned = |numbers: &[i64]| numbers.iter().map(|&number| number as u64).collect();
                let box_dims = map.box_dims.iter().map(|&extent| extent as u32).collect();
                let (dims, strides) = (unsigned(&map.dims), unsigned(&map.strides_bytes));
                let tiled = TensorMap::new(self.buffers[*buffer], *element_bytes as u32, dims, strides, box_dims);
                Arg::TensorMap(tiled.with_offset_bytes(map.offset_bytes as u64).with_swizzle_bytes(map.swizzle as u32))
            }
        };
        let Dispatch { kernel, grid, block, shared_bytes, ref params, .. } = *dispatch;
        let args: Vec<_> = params.iter().map(arg).collect();
        let launch = Launch::new(kernel, grid, block, &args).with_shared_bytes(shared_bytes);
        self.machine.set_instruction_limit(self.instruction_limit);
        self.machine.launch_with_progress(module, &launch, |done, total| (self.progress)(kernel, done, total))?;
        Ok(())
    }

    fn read(&mut self, buffer: usize) -> Result<Arc<[u8]>, Error> {
        Ok(self.machine.read(self.buffers[buffer]).into())
    }

    fn first_unwritten(&self, buffer: usize) -> Option<usize> {
        self.machine.first_unwritten(self.buffers[buffer])
    }
}
