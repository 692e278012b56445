//! An NVIDIA GPU as a device.

mod driver;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{CUdevice_attribute, CUevent_flags, CUresult};
use cudarc::driver::{CudaContext, DriverError};
use ptxir_backend::Arch;
use ptxir_backend::plan::{Program, Tensors};

use self::driver::{Allocation, Call, Graph, Module, cannot, describe};
use super::{Device, Dispatch, Param, Runtime};
use crate::Error;
use crate::execution::Execution;

const WARM_UP_RUNS: usize = 5;
/// Several times the L2 cache of any supported GPU.
const FLUSH_BYTES: usize = 256 << 20;
/// A NaN in every float type, so that a result that no kernel wrote stands out.
const UNDEFINED_BYTE: u8 = 0xff;

/// The first GPU that the CUDA driver offers. The driver is found at run time.
pub struct Gpu {
    context: Arc<CudaContext>,
    name: String,
    arch: Arch,
    free_bytes: u64,
    multiprocessors: u32,
    module: Option<Module>,
    buffers: Vec<Allocation>,
}

/// How long all launches of a program take together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The median run.
    pub median: Duration,
    /// The shortest run.
    pub fastest: Duration,
    /// The longest run.
    pub slowest: Duration,
}

impl Gpu {
    /// Opens the GPU, or fails with [`Error::NoGpu`].
    pub fn open() -> Result<Self, Error> {
        let context = driver::open().map_err(Error::NoGpu)?;
        let unusable = |error| Error::NoGpu(describe(error));
        let name = context.name().map_err(unusable)?;
        let arch = match context.compute_capability().map_err(unusable)? {
            (..8, _) => return Err(Error::NoGpu(format!("{name} is older than sm_80"))),
            (8, ..6) => Arch::Sm80,
            (8, ..9) => Arch::Sm86,
            (8, _) => Arch::Sm89,
            (9, 0) => Arch::Sm90a,
            // Code for sm_90a runs on nothing later.
            _ => Arch::Sm90,
        };
        let free_bytes = context.mem_get_info().map_err(unusable)?.0 as u64;
        let count = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
        let multiprocessors = context.attribute(count).map_err(unusable)? as u32;
        Ok(Self { context, name, arch, free_bytes, multiprocessors, module: None, buffers: Vec::new() })
    }

    /// The product name, such as `NVIDIA H100 PCIe`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The best target for this GPU.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// Times `runs` runs with device events, after a warm-up. Each starts with fresh inputs and a cold L2 cache.
    /// The launches are replayed as one CUDA graph, unless they depend on what the device computes.
    pub fn time(&mut self, program: &Program, inputs: &Tensors, runs: NonZeroU32) -> Result<Timing, Error> {
        let failed = cannot("time the program");
        let mut execution = Execution::new(program, inputs)?;
        execution.load(self)?;
        let graph = execution.dispatches()?.map(|dispatches| self.record(&dispatches)).transpose()?;
        let flush = Allocation::new(&self.context, FLUSH_BYTES).map_err(&failed)?;
        let stream = self.context.default_stream();
        // cudarc's own default is an event without a clock.
        let event = || stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let mut spans = Vec::new();
        // With a graph nothing waits for the GPU here, so the host runs ahead and its own time is not counted.
        for _ in 0..WARM_UP_RUNS + runs.get() as usize {
            execution.restore(self)?;
            let (start, end) = (event().map_err(&failed)?, event().map_err(&failed)?);
            flush.fill(0).and_then(|()| start.record(&stream)).map_err(&failed)?;
            match &graph {
                Some(graph) => graph.enqueue().map_err(&failed)?,
                None => execution.run(self)?,
            }
            end.record(&stream).map_err(&failed)?;
            spans.push((start, end));
        }
        let times = spans[WARM_UP_RUNS..].iter().map(|(start, end)| start.elapsed_ms(end));
        Ok(Timing::of(times.collect::<Result<_, _>>().map_err(&failed)?))
    }

    fn record(&self, dispatches: &[Dispatch]) -> Result<Graph, Error> {
        let calls = dispatches.iter().map(|dispatch| self.bind(dispatch)).collect::<Result<Vec<_>, _>>()?;
        Graph::record(&self.context, &calls).map_err(cannot("record the launches as a graph"))
    }

    fn bind(&self, dispatch: &Dispatch) -> Result<Call<'_>, Error> {
        let module = self.module.as_ref().ok_or_else(|| Error::Device("no PTX is loaded".to_owned()))?;
        let bytes = |param: &Param| match param {
            Param::Buffer(number) => Ok(self.buffers[*number].address.to_le_bytes().to_vec()),
            Param::Bytes(bytes) => Ok(bytes.clone()),
            Param::TensorMap { buffer, element_bytes, map } => {
                self.buffers[*buffer].tensor_map(*element_bytes, map).map_err(cannot("make a tensor map"))
            }
        };
        let mut fitted = dispatch.clone();
        if dispatch.persistent {
            fitted.grid[0] = fitted.grid[0].min(self.multiprocessors);
        }
        module.bind(&fitted, dispatch.params.iter().map(bytes).collect::<Result<_, _>>()?)
    }
}

impl Timing {
    fn of(mut milliseconds: Vec<f32>) -> Self {
        milliseconds.sort_by(f32::total_cmp);
        let at = |rank: usize| Duration::from_secs_f64(f64::from(milliseconds[rank].max(0.0)) / 1e3);
        let last = milliseconds.len() - 1;
        Self { median: (at(last / 2) + at(last.div_ceil(2))) / 2, fastest: at(0), slowest: at(last) }
    }
}

impl Device for Gpu {}

impl Runtime for Gpu {
    fn memory_limit(&self) -> u64 {
        self.free_bytes
    }

    fn load(&mut self, ptx: &str) -> Result<(), Error> {
        self.module = Some(Module::load(&self.context, ptx)?);
        self.buffers.clear();
        Ok(())
    }

    fn allocate(&mut self, buffer: usize, name: &str, size: usize) -> Result<(), Error> {
        let new = Allocation::new(&self.context, size).and_then(|new| new.fill(UNDEFINED_BYTE).map(|()| new));
        super::put(&mut self.buffers, buffer, new.map_err(cannot(&format!("allocate {size} bytes for `{name}`")))?);
        Ok(())
    }

    fn write(&mut self, buffer: usize, bytes: &[u8]) -> Result<(), Error> {
        self.buffers[buffer].write(bytes).map_err(cannot("copy to the GPU"))
    }

    fn launch(&mut self, dispatch: &Dispatch) -> Result<(), Error> {
        let kernel = dispatch.kernel;
        self.bind(dispatch)?.enqueue().map_err(cannot(&format!("launch `{kernel}`")))?;
        self.context.synchronize().map_err(|error| match error {
            // The driver has printed the assertion's message by now.
            DriverError(CUresult::CUDA_ERROR_ASSERT) => Error::Device(format!("assertion failed in `{kernel}`")),
            _ => Error::Device(format!("`{kernel}` failed: {}; the simulator can tell where", describe(error))),
        })
    }

    fn read(&mut self, buffer: usize) -> Result<Arc<[u8]>, Error> {
        self.buffers[buffer].read().map(Arc::from).map_err(cannot("copy from the GPU"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_is_between_the_middle_two() {
        let micros = |Timing { median, fastest, slowest }| [median, fastest, slowest].map(|time| time.as_micros());
        assert_eq!(micros(Timing::of(vec![9.0, 1.0, 2.0])), [2000, 1000, 9000]);
        assert_eq!(micros(Timing::of(vec![9.0, 1.0, 3.0, 2.0])), [2500, 1000, 9000]);
    }
}
