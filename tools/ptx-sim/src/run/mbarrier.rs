//! Barriers in shared memory, which count arrivals and the bytes of tensor copies.

use rustc_hash::FxHashMap;

use super::device::Device;
use super::engine::CHUNK_BYTES;
use super::part::Data;
use super::registers::{Registers, Value};
use super::{Result, Stop};
use crate::FaultKind;
use crate::lanes::{self, Lanes, Row};
use crate::memory::{Direction, Knowledge};
use crate::program::{Access, Mbarrier, MbarrierAction};
use crate::types::Space;

/// The largest count of arrivals or bytes.
const MAX_COUNT: i64 = (1 << 20) - 1;

/// A block in which this many waits fail, while no thread arrives at any barrier, is stuck.
const MAX_IDLE_WAITS: u32 = 50_000;

/// The chunks of shared memory that a thread's tensor copy has written.
pub(super) struct Delivery {
    pub thread: usize,
    pub addresses: Vec<u64>,
}

#[derive(Default)]
struct Phase {
    knowledge: Knowledge,
    deliveries: Vec<Delivery>,
}

#[derive(Default)]
struct State {
    arrivals: i64,
    missing_arrivals: i64,
    missing_bytes: i64,
    /// The number of the current phase.
    number: u64,
    current: Phase,
    previous: Phase,
    /// Whether no wait has yet seen that the previous phase is complete.
    is_unobserved: bool,
}

impl State {
    fn complete_if_due(&mut self) {
        if self.missing_arrivals == 0 && self.missing_bytes == 0 {
            self.previous = std::mem::take(&mut self.current);
            self.current.knowledge = self.previous.knowledge.clone();
            (self.number, self.missing_arrivals, self.is_unobserved) = (self.number + 1, self.arrivals, true);
        }
    }
}

/// The mbarriers of the running block, by generic address.
#[derive(Default)]
pub(super) struct Mbarriers {
    states: FxHashMap<u64, State>,
    pub idle_waits: u32,
}

impl Device<'_> {
    /// Returns whether a wait failed.
    pub(super) fn mbarrier(&mut self, registers: &mut Registers, mbarrier: &Mbarrier, lanes: Lanes) -> Result<bool> {
        let addresses = self.touch_mbarrier(registers, &mbarrier.access, lanes)?;
        let operand = |device: &mut Device, registers: &Registers, reg, lane: usize| {
            device.require_defined(registers, reg, 1 << lane, "an operand of an mbarrier");
            registers.row(reg)[lane]
        };
        let mut has_failed = false;
        for lane in lanes::each(lanes) {
            let address = addresses[lane];
            match mbarrier.action {
                MbarrierAction::Initialize { arrivals } => {
                    let arrivals = i64::from(operand(self, registers, arrivals, lane) as u32);
                    if !(1..=MAX_COUNT).contains(&arrivals) {
                        return Err(self.misuse(address, lane, &format!("cannot expect {arrivals} arrivals")));
                    }
                    let state = State { arrivals, missing_arrivals: arrivals, ..State::default() };
                    self.mbarriers.states.insert(address, state);
                }
                MbarrierAction::Invalidate => {
                    self.state(address, lane)?;
                    self.mbarriers.states.remove(&address);
                }
                MbarrierAction::Arrive { bytes, arrivals, state } => {
                    let counts = [bytes, arrivals].map(|reg| i64::from(operand(self, registers, reg, lane) as u32));
                    let bits = self.arrive(address, lane, counts)?;
                    registers.set(state, lane, Value { bits, undefined: None });
                }
                MbarrierAction::Test { phase, by_parity, complete } => {
                    let (phase, number) = (operand(self, registers, phase, lane), self.state(address, lane)?.number);
                    let is_complete = if by_parity { (phase ^ number) & 1 == 1 } else { phase < number };
                    if is_complete {
                        self.observe(address, lane)?;
                    } else if !std::mem::replace(&mut has_failed, true) {
                        self.note_failed_wait(address, lane)?;
                    }
                    registers.set(complete, lane, Value { bits: is_complete.into(), undefined: None });
                }
            }
        }
        Ok(has_failed)
    }

    /// Checks the address of an mbarrier. A weak access makes or ends the object, and so races with any use of it.
    pub(super) fn touch_mbarrier(&mut self, registers: &Registers, access: &Access, lanes: Lanes) -> Result<Row> {
        let direction = if access.strong { Direction::Read } else { Direction::Write };
        let addresses = self.addresses(registers, access, lanes, direction)?;
        let access = Access { space: Some(Space::Shared), ..*access };
        self.visit(&access, &addresses, lanes, direction, |mut part| match direction {
            Direction::Read => lanes::each(part.lanes).try_for_each(|lane| part.read(lane, access.size).map(drop)),
            _ => part.write_all(access.size, &Data::ZEROS),
        })?;
        Ok(addresses)
    }

    /// Counts the bytes of a tensor copy. They stay in flight until a thread sees their phase complete.
    pub(super) fn deliver(&mut self, address: u64, lane: usize, delivery: Delivery) -> Result {
        let state = self.state(address, lane)?;
        state.missing_bytes -= (delivery.addresses.len() * CHUNK_BYTES) as i64;
        state.current.deliveries.push(delivery);
        state.complete_if_due();
        self.mbarriers.idle_waits = 0;
        Ok(())
    }

    fn state(&mut self, address: u64, lane: usize) -> Result<&mut State> {
        if !self.mbarriers.states.contains_key(&address) {
            return Err(self.misuse(address, lane, "is not initialised"));
        }
        Ok(self.mbarriers.states.get_mut(&address).expect("it was just found"))
    }

    /// Returns the number of the phase.
    fn arrive(&mut self, address: u64, lane: usize, [bytes, arrivals]: [i64; 2]) -> Result<u64> {
        let state = self.state(address, lane)?;
        let misuse = if arrivals > state.missing_arrivals {
            Some("gets more arrivals than it expects")
        } else if state.missing_bytes + bytes > MAX_COUNT {
            Some("expects more bytes than it can count")
        } else {
            (arrivals > 0 && state.is_unobserved)
                .then_some("gets an arrival before any wait has seen its last phase end")
        };
        if let Some(misuse) = misuse {
            return Err(self.misuse(address, lane, misuse));
        }
        let state = self.mbarriers.states.get_mut(&address).expect("it was just found");
        if arrivals > 0 {
            self.clocks.arrive(self.warp, &mut state.current.knowledge);
        }
        let number = state.number;
        state.missing_bytes += bytes;
        state.missing_arrivals -= arrivals;
        state.complete_if_due();
        self.mbarriers.idle_waits = 0;
        Ok(number)
    }

    /// Orders the previous phase before the running warp.
    fn observe(&mut self, address: u64, lane: usize) -> Result {
        let state = self.state(address, lane)?;
        state.is_unobserved = false;
        let deliveries = std::mem::take(&mut state.previous.deliveries);
        for Delivery { thread, addresses } in &deliveries {
            addresses.iter().for_each(|&chunk| self.land(chunk, CHUNK_BYTES, Direction::Write, *thread, lane));
        }
        let state = self.mbarriers.states.get_mut(&address).expect("it was just found");
        if !deliveries.is_empty() {
            // The copies now count as this warp's writes, which whoever else waits must see.
            self.clocks.arrive(self.warp, &mut state.previous.knowledge);
        }
        self.clocks.depart(self.warp, &state.previous.knowledge);
        Ok(())
    }

    fn note_failed_wait(&mut self, address: u64, lane: usize) -> Result {
        self.mbarriers.idle_waits += 1;
        if self.mbarriers.idle_waits < MAX_IDLE_WAITS {
            return Ok(());
        }
        let &mut State { number, missing_arrivals, missing_bytes, .. } = self.state(address, lane)?;
        let what = format!("never ends phase {number}: it lacks {missing_arrivals} arrivals and {missing_bytes} bytes");
        Err(self.misuse(address, lane, &what))
    }

    fn misuse(&mut self, address: u64, lane: usize, what: &str) -> Stop {
        let place = self.memory.describe(address, self.thread(lane));
        self.fault(FaultKind::Barrier, lane, format!("the mbarrier at {place} {what}"))
    }
}
