//! The few things that cudarc's safe layer lacks: the JIT log, parameter sizes, untyped launches and tensor maps.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction_attribute, CUjit_option, CUresult};
use cudarc::driver::{CudaContext, CudaGraph, DriverError, result};
use ptxir_backend::plan::{Swizzle, TensorMap};

use crate::Error;
use crate::device::Dispatch;

/// CUDA 12.4, the first with `cuFuncGetParamInfo`.
const OLDEST_DRIVER: i32 = 12_040;
const JIT_LOG_BYTES: usize = 16 << 10;

/// Opens the first GPU, or says why not. cudarc panics on a missing library or symbol, so those are ruled out first.
pub(super) fn open() -> Result<Arc<CudaContext>, String> {
    // SAFETY: this loads NVIDIA's driver library, whose initialisers are trusted.
    if !unsafe { sys::is_culib_present() } {
        return Err("the CUDA driver is not installed".to_owned());
    }
    let mut version = 0;
    // SAFETY: `version` is writable, and the call is allowed before `cuInit`.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(describe)?;
    if version < OLDEST_DRIVER {
        return Err(format!("the driver is for CUDA {}.{}; 12.4 is needed", version / 1000, version % 1000 / 10));
    }
    CudaContext::new(0).map_err(describe)
}

pub(super) fn describe(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{} ({:?})", text.to_string_lossy(), error.0),
        Err(_) => format!("{:?}", error.0),
    }
}

/// Turns a driver error into "cannot WHAT: why".
pub(super) fn cannot(what: &str) -> impl Fn(DriverError) -> Error {
    move |error| Error::Device(format!("cannot {what}: {}", describe(error)))
}

/// PTX that the driver has compiled.
pub(super) struct Module {
    context: Arc<CudaContext>,
    handle: sys::CUmodule,
}

impl Module {
    pub(super) fn load(context: &Arc<CudaContext>, ptx: &str) -> Result<Self, Error> {
        let ptx = CString::new(ptx).map_err(|_| Error::Device("the PTX holds a NUL character".to_owned()))?;
        context.bind_to_thread().map_err(cannot("use the GPU"))?;
        let mut log = vec![0_u8; JIT_LOG_BYTES];
        let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        // An option that is a number travels in the pointer itself.
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(JIT_LOG_BYTES - 1)];
        let mut handle = ptr::null_mut();
        // SAFETY: the text ends in NUL, both arrays have two entries, and the log is as long as it is said to be.
        let status = unsafe {
            sys::cuModuleLoadDataEx(&mut handle, ptx.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        status.result().map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            Error::Device(format!("the driver refuses the PTX: {}\n{log}", describe(error)).trim_end().to_owned())
        })?;
        Ok(Self { context: context.clone(), handle })
    }

    /// Checks `launch` against its kernel, given the bytes of each parameter.
    pub(super) fn bind(&self, launch: &Dispatch, params: Vec<Vec<u8>>) -> Result<Call<'_>, Error> {
        let refuse = |why: String| Error::Device(format!("cannot launch `{}`: {why}", launch.kernel));
        let failed = |error| refuse(describe(error));
        let name = CString::new(launch.kernel).map_err(|error| refuse(error.to_string()))?;
        self.context.bind_to_thread().map_err(failed)?;
        // SAFETY: the module is loaded until `self` is dropped.
        let function = unsafe { result::module::get_function(self.handle, name) }.map_err(failed)?;
        let Dispatch { grid, block, shared_bytes, .. } = *launch;
        let call = Call { module: self, function, grid, block, shared_bytes, params };

        let wanted = call.param_sizes().map_err(failed)?;
        let given: Vec<_> = call.params.iter().map(Vec::len).collect();
        if given != wanted {
            return Err(refuse(format!("its parameters take {wanted:?} bytes, but the arguments take {given:?}")));
        }
        call.allow_shared_memory().map_err(|error| {
            refuse(format!("{} bytes of dynamic shared memory: {}", launch.shared_bytes, describe(error)))
        })?;
        Ok(call)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: every `Call` borrows the module, and waiting ends the kernels that they queued.
        // Failure means that the context is already lost, and the module with it.
        let _ = self.context.synchronize().and_then(|()| unsafe { result::module::unload(self.handle) });
    }
}

/// A kernel with arguments of the sizes that it declares.
pub(super) struct Call<'a> {
    module: &'a Module,
    function: sys::CUfunction,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    params: Vec<Vec<u8>>,
}

impl Call<'_> {
    /// Queues the kernel on the default stream.
    pub(super) fn enqueue(&self) -> Result<(), DriverError> {
        self.enqueue_on(ptr::null_mut())
    }

    fn enqueue_on(&self, stream: sys::CUstream) -> Result<(), DriverError> {
        let Self { grid, block, shared_bytes, .. } = *self;
        let mut params: Vec<*mut c_void> = self.params.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
        self.module.context.bind_to_thread()?;
        // SAFETY: the driver only copies the parameters, whose number and sizes `bind` checked.
        // What the kernel does with them stays in device memory.
        unsafe { result::launch_kernel(self.function, grid.into(), block.into(), shared_bytes, stream, &mut params) }
    }

    fn param_sizes(&self) -> Result<Vec<usize>, DriverError> {
        let mut sizes = Vec::new();
        loop {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the function is loaded, and both results are writable.
            match unsafe { sys::cuFuncGetParamInfo(self.function, sizes.len(), &mut offset, &mut size) } {
                CUresult::CUDA_SUCCESS => sizes.push(size),
                // The only way to learn the count is to ask for one too many.
                CUresult::CUDA_ERROR_INVALID_VALUE => return Ok(sizes),
                other => return Err(DriverError(other)),
            }
        }
    }

    /// A kernel must opt in to more than 48 KiB, static and dynamic together.
    fn allow_shared_memory(&self) -> Result<(), DriverError> {
        let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let wanted = i32::try_from(self.shared_bytes).unwrap_or(i32::MAX);
        // SAFETY: the function is loaded.
        unsafe {
            // Never lowered: another call of the same kernel may need more.
            if result::function::get_function_attribute(self.function, limit)? < wanted {
                result::function::set_function_attribute(self.function, limit, wanted)?;
            }
        }
        Ok(())
    }
}

/// Launches that the driver replays in order, with less delay between them than a stream has.
pub(super) struct Graph(Option<CudaGraph>);

impl Graph {
    /// The module and the buffers of the calls must outlast the graph's runs.
    pub(super) fn record(context: &Arc<CudaContext>, calls: &[Call]) -> Result<Self, DriverError> {
        // The default stream cannot be captured.
        let stream = context.new_stream()?;
        stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        let queued = calls.iter().try_for_each(|call| call.enqueue_on(stream.cu_stream()));
        let graph = stream.end_capture(sys::CUgraphInstantiate_flags(0));
        queued.and(graph).map(Self)
    }

    /// Queues all launches on the default stream.
    pub(super) fn enqueue(&self) -> Result<(), DriverError> {
        // SAFETY: the graph is instantiated until `self` is dropped, and the driver frees it only after its runs.
        self.0.iter().try_for_each(|graph| unsafe { result::graph::launch(graph.cu_graph_exec(), ptr::null_mut()) })
    }
}

/// Global memory.
pub(super) struct Allocation {
    context: Arc<CudaContext>,
    pub(super) address: u64,
    size: usize,
}

impl Allocation {
    pub(super) fn new(context: &Arc<CudaContext>, size: usize) -> Result<Self, DriverError> {
        context.bind_to_thread()?;
        // SAFETY: the host never dereferences the address. The driver refuses a size of 0.
        let address = unsafe { result::malloc_sync(size.max(1)) }?;
        Ok(Self { context: context.clone(), address, size })
    }

    /// Queues, on the default stream, setting every byte to `byte`.
    pub(super) fn fill(&self, byte: u8) -> Result<(), DriverError> {
        // SAFETY: the range is the allocation.
        self.transfer(self.size, || unsafe { result::memset_d8_async(self.address, byte, self.size, ptr::null_mut()) })
    }

    pub(super) fn write(&self, bytes: &[u8]) -> Result<(), DriverError> {
        assert!(bytes.len() <= self.size, "{} bytes do not fit a buffer of {}", bytes.len(), self.size);
        // SAFETY: the bytes fit, and the driver is done with them when it returns.
        self.transfer(bytes.len(), || unsafe { result::memcpy_htod_sync(self.address, bytes) })
    }

    pub(super) fn read(&self) -> Result<Vec<u8>, DriverError> {
        let mut bytes = vec![0_u8; self.size];
        // SAFETY: the sizes are equal, and the copy is complete when the driver returns.
        self.transfer(self.size, || unsafe { result::memcpy_dtoh_sync(&mut bytes, self.address) })?;
        Ok(bytes)
    }

    /// The bytes of a `CUtensorMap` for a tensor in this memory.
    pub(super) fn tensor_map(&self, element_bytes: usize, map: &TensorMap<i64>) -> Result<Vec<u8>, DriverError> {
        use sys::{CUtensorMapDataType as DataType, CUtensorMapSwizzle as Mode};
        // A copy only moves bits, so the size of an element is all that matters.
        let data_type = match element_bytes {
            1 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT8,
            2 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT16,
            4 => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT32,
            _ => DataType::CU_TENSOR_MAP_DATA_TYPE_UINT64,
        };
        let swizzle = match map.swizzle {
            Swizzle::Bytes32 => Mode::CU_TENSOR_MAP_SWIZZLE_32B,
            Swizzle::Bytes64 => Mode::CU_TENSOR_MAP_SWIZZLE_64B,
            Swizzle::Bytes128 => Mode::CU_TENSOR_MAP_SWIZZLE_128B,
            _ => Mode::CU_TENSOR_MAP_SWIZZLE_NONE,
        };
        let padded = |numbers: &[i64]| -> [u64; 5] { std::array::from_fn(|at| *numbers.get(at).unwrap_or(&0) as u64) };
        let (dims, strides) = (padded(&map.dims), padded(&map.strides_bytes));
        let (box_dims, steps) = (padded(&map.box_dims).map(|extent| extent as u32), [1_u32; 5]);
        let start = ptr::without_provenance_mut((self.address + map.offset_bytes as u64) as usize);
        let mut encoded = sys::CUtensorMap { opaque: [0; 16] };
        self.context.bind_to_thread()?;
        // SAFETY: `encoded` is writable and aligned, and each array has an entry for the most dimensions that the driver takes.
        let status = unsafe {
            sys::cuTensorMapEncodeTiled(
                &mut encoded,
                data_type,
                map.dims.len() as u32,
                start,
                dims.as_ptr(),
                strides.as_ptr(),
                box_dims.as_ptr(),
                steps.as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                swizzle,
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        };
        status.result().map(|()| encoded.opaque.iter().flat_map(|word| word.to_le_bytes()).collect())
    }

    fn transfer(&self, size: usize, call: impl FnOnce() -> Result<(), DriverError>) -> Result<(), DriverError> {
        if size == 0 { Ok(()) } else { self.context.bind_to_thread().and_then(|()| call()) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the address came from `malloc_sync`, and waiting ends the kernels that use it.
        let _ = self.context.synchronize().and_then(|()| unsafe { result::free_sync(self.address) });
    }
}
