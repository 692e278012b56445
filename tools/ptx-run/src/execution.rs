//! What a plan means, for every device.

use std::collections::HashMap;

use ptxir_backend::plan::{Arg, Buffer, Launch, Plan, Program, Role, Tensor, Tensors};

use crate::data::element::index_of;
use crate::{Device, Error, Param};

/// Runs `program` on `inputs`, and returns its `output` and `inout` buffers.
///
/// Tensors that the program has no use for are ignored.
pub fn run(device: &mut dyn Device, program: &Program, inputs: &Tensors) -> Result<Tensors, Error> {
    let execution = Execution::new(program, inputs)?;
    execution.load(device)?;
    execution.launches.iter().try_for_each(|(launch, params)| device.launch(launch, params))?;
    execution.outputs(device)
}

/// Refuses a plan whose buffers do not fit `device`. [`run`] does so too; this can be asked before making inputs.
pub fn check_memory(device: &dyn Device, plan: &Plan) -> Result<(), Error> {
    let needed = plan.buffers.iter().map(size_bytes).fold(0, u64::saturating_add);
    let limit = device.memory_limit();
    if needed > limit { Err(Error::Memory { needed, limit }) } else { Ok(()) }
}

fn size_bytes(buffer: &Buffer) -> u64 {
    buffer.ty().size_bytes().unwrap_or(u64::MAX)
}

/// A valid program with valid inputs, and its buffers numbered as a [`Device`] numbers them.
pub(crate) struct Execution<'a> {
    program: &'a Program,
    /// What each buffer holds before the first launch.
    contents: Vec<Option<&'a [u8]>>,
    pub(crate) launches: Vec<(&'a Launch, Vec<Param>)>,
}

impl<'a> Execution<'a> {
    pub(crate) fn new(program: &'a Program, inputs: &'a Tensors) -> Result<Self, Error> {
        program.validate()?;
        let Plan { buffers, launches, .. } = &program.plan;
        let contents =
            buffers.iter().map(|buffer| initial_contents(buffer, program, inputs)).collect::<Result<_, _>>()?;
        let numbers = buffers.iter().enumerate().map(|(number, buffer)| (buffer.name.as_str(), number)).collect();
        let launches =
            launches.iter().map(|launch| Ok((launch, params(launch, &numbers)?))).collect::<Result<_, Error>>()?;
        Ok(Self { program, contents, launches })
    }

    /// Makes `device` ready for the first launch.
    pub(crate) fn load(&self, device: &mut dyn Device) -> Result<(), Error> {
        check_memory(device, &self.program.plan)?;
        device.load(&self.program.ptx)?;
        for buffer in &self.program.plan.buffers {
            device.allocate(&buffer.name, size_bytes(buffer) as usize)?;
        }
        self.upload(device, |_| true)
    }

    /// Undoes what the launches did to the inputs, so that they can run again.
    pub(crate) fn restore(&self, device: &mut dyn Device) -> Result<(), Error> {
        self.upload(device, |role| role == Role::InOut)
    }

    fn upload(&self, device: &mut dyn Device, chosen: impl Fn(Role) -> bool) -> Result<(), Error> {
        for (number, (buffer, contents)) in self.program.plan.buffers.iter().zip(&self.contents).enumerate() {
            if let Some(bytes) = contents.filter(|_| chosen(buffer.role)) {
                device.write(number, bytes)?;
            }
        }
        Ok(())
    }

    fn outputs(&self, device: &mut dyn Device) -> Result<Tensors, Error> {
        let mut outputs = Tensors::new();
        for (number, buffer) in self.program.plan.buffers.iter().enumerate() {
            if !matches!(buffer.role, Role::Output | Role::InOut) {
                continue;
            }
            let name = buffer.name.clone();
            if let Some(offset) = device.first_unwritten(number) {
                let index = index_of(offset / buffer.dtype.size_bytes(), &buffer.shape);
                return Err(Error::Unwritten { name, index });
            }
            let tensor = Tensor::new(buffer.ty(), device.read(number)?)
                .ok_or_else(|| Error::Device(format!("the device returned the wrong number of bytes for `{name}`")))?;
            outputs.insert(name, tensor);
        }
        Ok(outputs)
    }
}

fn initial_contents<'a>(buffer: &Buffer, program: &'a Program, inputs: &'a Tensors) -> Result<Option<&'a [u8]>, Error> {
    if !matches!(buffer.role, Role::Input | Role::InOut) {
        return Ok(program.constants.get(&buffer.name).map(|bytes| &**bytes));
    }
    let (name, wanted) = (buffer.name.clone(), buffer.ty());
    match inputs.get(&name) {
        Some(input) if *input.ty() == wanted => Ok(Some(input.bytes())),
        Some(input) => Err(Error::InputType { name, found: input.ty().clone(), wanted }),
        None => Err(Error::MissingInput { name, wanted }),
    }
}

fn params(launch: &Launch, numbers: &HashMap<&str, usize>) -> Result<Vec<Param>, Error> {
    let param = |arg: &Arg| match arg {
        Arg::Buffer(name) => Ok(Param::Buffer(numbers[name.as_str()])),
        Arg::I32(value) => Ok(Param::Bytes(value.to_le_bytes().into())),
        Arg::I64(value) => Ok(Param::Bytes(value.to_le_bytes().into())),
        Arg::F32(value) => Ok(Param::Bytes(value.to_le_bytes().into())),
        other => Err(Error::Device(format!("cannot pass {other:?} to `{}`", launch.kernel))),
    };
    launch.args.iter().map(param).collect()
}
