//! Entering and leaving functions.
//!
//! A warp has one register file for each function; a lane that calls a function it is already in saves its own values.

use super::Result;
use super::device::Device;
use super::registers::{Origin, Registers, Value};
use super::warp::{Position, Warp};
use crate::Error;
use crate::lanes::{self, ALL_LANES, Lanes};
use crate::memory::{Defined, MAX_STACK_BYTES};
use crate::program::{Call, Control, Op, Place, Preset, Reg, Special};

const MAX_CALL_DEPTH: usize = 1024;

/// One lane's call that has not returned.
pub(super) struct Frame {
    call_site: Position,
    /// The size of the lane's stack before the call.
    stack_bytes: usize,
    /// The local address of the callee's variables.
    base: usize,
    /// The callee's registers, if the call is recursive.
    saved: Vec<Value>,
}

/// An argument or result on its way: each byte, and whether it is defined.
type Bytes = Vec<(u8, bool)>;

fn integer(bytes: &Bytes) -> u64 {
    bytes.iter().rfold(0, |value, &(byte, _)| value << 8 | u64::from(byte))
}

impl Warp {
    pub(super) fn enter_kernel(&mut self, device: &mut Device) {
        let kernel = device.job.kernel;
        let function = &device.job.program.functions[kernel];
        self.prepare_registers(device, kernel);
        self.files[kernel].forget_undefined();
        // Only a call or a local variable can have left anything on the stacks.
        if function.frame_bytes > 0 || !function.callees.is_empty() {
            for lane in lanes::each(self.live) {
                self.frames[lane].clear();
                let thread = device.thread(lane);
                device.memory.stacks[thread].resize(0, function.frame_bytes);
            }
        }
    }

    /// Fills the rows that hold constants, addresses and special registers.
    fn prepare_registers(&mut self, device: &Device, index: usize) {
        let (function, registers) = (&device.job.program.functions[index], &mut self.files[index]);
        let is_new = !registers.is_allocated();
        if is_new {
            *registers = Registers::new(function.register_count);
        }
        for &(reg, preset) in &function.presets {
            if matches!(preset, Preset::Special(Special::Block(_))) {
                registers.define(reg, ALL_LANES).fill(device.preset(preset, 0));
            } else if is_new {
                *registers.define(reg, ALL_LANES) = std::array::from_fn(|lane| device.preset(preset, lane));
            }
        }
    }

    pub(super) fn call(&mut self, device: &mut Device, call: &Call, call_site: Position, lanes: Lanes) -> Result {
        let callee = &device.job.program.functions[call.callee];
        self.prepare_registers(device, call.callee);
        for lane in lanes::each(lanes) {
            let arguments = self.take(device, call_site.function, &call.arguments, lane);
            let thread = device.thread(lane);
            let stack = &mut device.memory.stacks[thread];
            let stack_bytes = stack.bytes.len();
            let base = stack_bytes.next_multiple_of(callee.frame_alignment);
            if call_site.depth == MAX_CALL_DEPTH || base + callee.frame_bytes > MAX_STACK_BYTES {
                let limits = format!("{MAX_CALL_DEPTH} nested calls or {MAX_STACK_BYTES} bytes");
                return Err(device.trap(lane, format!("the stack grew past {limits}")));
            }
            stack.resize(stack_bytes, base + callee.frame_bytes);

            let registers = &mut self.files[call.callee];
            let mut callers = self.frames[lane].iter().map(|frame| frame.call_site).chain([call_site]);
            let saved_count =
                if callers.any(|caller| caller.function == call.callee) { callee.register_count } else { 0 };
            let saved = (0..saved_count as u32).map(|reg| registers.get(Reg(reg), lane)).collect();
            self.frames[lane].push(Frame { call_site, stack_bytes, base, saved });
            for &(reg, preset) in &callee.presets {
                if let Preset::Frame(offset) = preset {
                    registers.define(reg, 1 << lane)[lane] = offset.wrapping_add(base as u64);
                }
            }
            self.put(device, call.callee, &callee.parameters, lane, &arguments);
        }
        self.resume(Position { function: call.callee, index: 0, depth: call_site.depth + 1 }, lanes);
        Ok(())
    }

    pub(super) fn return_from(&mut self, device: &mut Device, position: Position, lanes: Lanes) {
        let program = device.job.program;
        for lane in lanes::each(lanes) {
            let results = self.take(device, position.function, &program.functions[position.function].results, lane);
            let Frame { call_site, stack_bytes, saved, .. } =
                self.frames[lane].pop().expect("a called lane has a frame");
            for (reg, value) in (0..).zip(saved) {
                self.files[position.function].set(Reg(reg), lane, value);
            }
            let thread = device.thread(lane);
            device.memory.stacks[thread].resize(stack_bytes, stack_bytes);
            if let Op::Control(Control::Call(call)) = &call_site.instruction(program).op {
                self.put(device, call_site.function, &call.results, lane, &results);
            }
            self.resume(call_site.next(), 1 << lane);
        }
    }

    /// The error for `__assertfail(message, file, line, function, charSize)`.
    pub(super) fn failed_assertion(
        &self,
        device: &mut Device,
        arguments: &[Place],
        at: Position,
        lanes: Lanes,
    ) -> Error {
        let lane = lanes::first(lanes);
        let values: Vec<_> = self.take(device, at.function, arguments, lane).iter().map(integer).collect();
        let thread = device.thread(lane);
        let [message, file] = [values[0], values[1]].map(|address| {
            device.memory.string(address, thread).unwrap_or_else(|| format!("(no text at address {address:#x})"))
        });
        Error::Assertion { message, file, line: values[2] as u32, site: device.site(lane) }
    }

    fn frame_base(&self, lane: usize) -> usize {
        self.frames[lane].last().map_or(0, |frame| frame.base)
    }

    fn take(&self, device: &Device, function: usize, places: &[Place], lane: usize) -> Vec<Bytes> {
        let (stack, base) = (&device.memory.stacks[device.thread(lane)], self.frame_base(lane));
        let take = |place: &Place| match *place {
            Place::Register(reg, ty) => {
                let Value { bits, undefined } = self.files[function].get(reg, lane);
                bits.to_le_bytes()[..ty.bytes()].iter().map(|&byte| (byte, undefined.is_none())).collect()
            }
            Place::Frame { offset, size } => {
                (base + offset..base + offset + size).map(|at| (stack.bytes[at], stack.defined(at, 1) == 1)).collect()
            }
        };
        places.iter().map(take).collect()
    }

    fn put(&mut self, device: &mut Device, function: usize, places: &[Place], lane: usize, values: &[Bytes]) {
        let (thread, base) = (device.thread(lane), self.frame_base(lane));
        for (place, bytes) in places.iter().zip(values) {
            match *place {
                Place::Register(reg, _) => {
                    let origin = Origin::Call { line: device.line };
                    let undefined = bytes.iter().any(|&(_, defined)| !defined).then_some(origin);
                    self.files[function].set(reg, lane, Value { bits: integer(bytes), undefined });
                }
                Place::Frame { offset, .. } => {
                    for (at, &(byte, defined)) in (base + offset..).zip(bytes) {
                        device.memory.stacks[thread].set(at, &[byte], Defined::from(defined));
                    }
                }
            }
        }
    }
}
