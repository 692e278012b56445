//! Loads, stores and atomics: every one is checked for alignment, bounds and races, and counted.

use super::Result;
use super::device::Device;
use super::registers::{Origin, Registers};
use crate::lanes::{self, Lanes, Row};
use crate::memory::{Clocks, Conflict, Defined, Direction, Region, Stamp, bank_conflicts, first_bytes};
use crate::program::{Access, Atomic, Reg};
use crate::types::Space;
use crate::{Error, FaultKind};

/// A race in one lane.
pub(super) type Raced = std::result::Result<(), (usize, Conflict)>;

/// The lanes of an access that fall into one region.
pub(super) struct Part<'a> {
    pub region: &'a mut Region,
    pub lanes: Lanes,
    /// The access as lane 0 makes it.
    pub stamp: Stamp,
    addresses: &'a Row,
    clocks: &'a Clocks,
}

impl Part<'_> {
    #[inline]
    pub(super) fn offset(&self, lane: usize) -> usize {
        (self.addresses[lane] - self.region.base) as usize
    }

    /// Records a lane's read of `size` bytes, `skipped` bytes after its address.
    #[inline]
    pub(super) fn read(&mut self, lane: usize, skipped: usize, size: usize) -> Raced {
        let (offset, stamp) = (self.offset(lane) + skipped, self.stamp.in_lane(lane));
        self.region.shadow.read(offset, size, stamp, self.clocks).map_err(|conflict| (lane, conflict))
    }

    #[inline]
    pub(super) fn write(&mut self, lane: usize, bytes: &[u8], defined: Defined) -> Raced {
        let (offset, stamp) = (self.offset(lane), self.stamp.in_lane(lane));
        if self.region.is_contended() {
            let old = &self.region.bytes[offset..][..bytes.len()];
            self.region.shadow.write(offset, [old, bytes], stamp, self.clocks).map_err(|conflict| (lane, conflict))?;
        }
        self.region.set(offset, bytes, defined);
        Ok(())
    }
}

fn describe(access: &Access, direction: Direction) -> String {
    let verb = match direction {
        Direction::Read => "read",
        Direction::Write => "write",
        Direction::Update => "atomic update",
    };
    format!("{}-byte {verb}", access.size)
}

/// The bytes of up to 16 bytes' worth of elements.
#[inline]
fn pack(elements: impl DoubleEndedIterator<Item = u64>, access: &Access) -> [u8; 16] {
    let element = access.element;
    elements.rfold(0, |bits: u128, value| bits << element.bits | u128::from(value & element.mask())).to_le_bytes()
}

impl Device<'_> {
    /// The generic address of each lane, checked for alignment.
    pub(super) fn addresses(
        &mut self,
        registers: &Registers,
        access: &Access,
        lanes: Lanes,
        direction: Direction,
    ) -> Result<Row> {
        self.require_defined(registers, access.base, lanes, "an address");
        let window = access.space.map_or(0, Space::window);
        let bases = registers.row(access.base);
        let addresses: Row =
            std::array::from_fn(|lane| (bases[lane].wrapping_add(access.offset) & access.address_mask) + window);
        let is_misaligned = |address| address & (access.size as u64 - 1) != 0;
        if is_misaligned(addresses.iter().fold(0, |all, address| all | address))
            && let Some(lane) = lanes::each(lanes).find(|&lane| is_misaligned(addresses[lane]))
        {
            let place = self.memory.describe(addresses[lane], self.thread(lane));
            let message =
                format!("{} at {place}, which is not a multiple of {}", describe(access, direction), access.size);
            return Err(self.fault(FaultKind::Misaligned, lane, message));
        }
        Ok(addresses)
    }

    /// Checks the bounds of an access, counts its cost and calls `perform` for each region that it touches.
    #[inline]
    pub(super) fn visit(
        &mut self,
        access: &Access,
        addresses: &Row,
        lanes: Lanes,
        direction: Direction,
        mut perform: impl FnMut(Part) -> Raced,
    ) -> Result {
        let stamp = self.clocks.stamp(self.warp, self.line, access.strong);
        let (mut rest, mut shared) = (lanes, 0);
        while rest != 0 {
            let lane = lanes::first(rest);
            let region = self.memory.nearest(addresses[lane], self.thread(lane));
            let inside = region.as_ref().map_or(0, |region| rest & lanes_inside(region, access, addresses, direction));
            let Some(region) = region.filter(|_| lanes::contains(inside, lane)) else {
                return Err(self.out_of_bounds(access, addresses[lane], lane, direction));
            };
            // One address names a different place in each thread's local memory.
            let lanes = if region.space == Space::Local { 1 << lane } else { inside };
            rest &= !lanes;
            match region.space {
                Space::Global => self.cache.access(addresses, lanes, direction, &mut region.traffic),
                Space::Shared => shared |= lanes,
                _ => {}
            }
            if region.is_contended() {
                region.shadow.cover(region.bytes.len());
            }
            if let Err((lane, conflict)) = perform(Part { region, lanes, stamp, addresses, clocks: &self.clocks }) {
                return Err(self.race(access, addresses[lane], lane, direction, &conflict));
            }
        }
        if shared != 0 {
            self.stats.bank_conflicts += bank_conflicts(addresses, shared, access.size);
        }
        Ok(())
    }

    #[cold]
    fn out_of_bounds(&mut self, access: &Access, address: u64, lane: usize, direction: Direction) -> Box<Error> {
        let (thread, what) = (self.thread(lane), describe(access, direction));
        let why = match self.memory.nearest(address, thread) {
            Some(region) if is_permitted(region, access, direction) => {
                format!("which has {} bytes", region.bytes.len())
            }
            Some(_) => "which this instruction cannot access".to_owned(),
            None => "where nothing is allocated".to_owned(),
        };
        let message = format!("{what} at {}, {why}", self.memory.describe(address, thread));
        self.fault(FaultKind::OutOfBounds, lane, message)
    }

    #[cold]
    fn race(
        &mut self,
        access: &Access,
        address: u64,
        lane: usize,
        direction: Direction,
        conflict: &Conflict,
    ) -> Box<Error> {
        let &Conflict { with, was_write } = conflict;
        let other = match (was_write, with.is_in_flight()) {
            (_, true) => "an asynchronous copy that has not been waited for, started",
            (true, _) => "a write",
            (false, _) => "a read",
        };
        let thread = self.name_thread(with.thread(), Some(self.clocks.block_of(with)));
        let line = with.line().map_or_else(String::new, |line| format!(" on PTX line {line}"));
        let place = self.memory.describe(address, self.thread(lane));
        let message = format!("{} at {place} races with {other} by {thread}{line}", describe(access, direction));
        self.fault(FaultKind::Race, lane, message)
    }

    pub(super) fn load(
        &mut self,
        registers: &mut Registers,
        access: &Access,
        destinations: &[Reg],
        lanes: Lanes,
    ) -> Result {
        let addresses = self.addresses(registers, access, lanes, Direction::Read)?;
        let (line, element, size) = (self.line, access.element, access.element.bytes());
        self.visit(access, &addresses, lanes, Direction::Read, |mut part| {
            if part.region.is_contended() {
                lanes::each(part.lanes).try_for_each(|lane| part.read(lane, 0, access.size))?;
            }
            for (index, &destination) in destinations.iter().enumerate() {
                let row = registers.define(destination, part.lanes);
                let mut undefined = 0;
                for lane in lanes::each(part.lanes) {
                    let offset = part.offset(lane) + index * size;
                    row[lane] = element.extend(part.region.get(offset, size));
                    undefined |= Lanes::from(part.region.defined(offset, size) != first_bytes(size)) << lane;
                }
                for lane in lanes::each(undefined) {
                    let address = addresses[lane] + (index * size) as u64;
                    registers.mark_undefined(destination, lane, Origin::Memory { line, address });
                }
            }
            Ok(())
        })?;
        if access.strong {
            lanes::each(lanes).for_each(|lane| self.clocks.acquire(self.warp, addresses[lane]));
        }
        Ok(())
    }

    pub(super) fn store(&mut self, registers: &Registers, access: &Access, sources: &[Reg], lanes: Lanes) -> Result {
        let addresses = self.addresses(registers, access, lanes, Direction::Write)?;
        let undefined = sources.iter().fold(0, |all, &source| all | registers.undefined(source)) & lanes;
        if undefined != 0 {
            let global = undefined & lanes::matching(&addresses, |address| Space::of(address) == Space::Global);
            for &source in sources {
                self.require_defined(registers, source, global, "a value stored to global memory");
            }
        }
        let size = access.element.bytes();
        let defined_bytes = |lane| {
            let of = |&source| if registers.origin(source, lane).is_none() { first_bytes(size) } else { 0 };
            sources.iter().rfold(0, |defined, source| defined << size | of(source))
        };
        self.visit(access, &addresses, lanes, Direction::Write, |mut part| {
            lanes::each(part.lanes).try_for_each(|lane| {
                let bytes = pack(sources.iter().map(|&source| registers.row(source)[lane]), access);
                let defined = if lanes::contains(undefined, lane) { defined_bytes(lane) } else { Defined::MAX };
                part.write(lane, &bytes[..access.size], defined)
            })
        })?;
        self.publish(access, &addresses, lanes);
        Ok(())
    }

    /// Lanes take their turns in order. Returns whether memory changed.
    pub(super) fn atomic(&mut self, registers: &mut Registers, atomic: &Atomic, lanes: Lanes) -> Result<bool> {
        let Atomic { access, update, destinations, operands, replacement, .. } = atomic;
        let addresses = self.addresses(registers, access, lanes, Direction::Update)?;
        for &operand in operands.iter().chain([replacement]) {
            self.require_defined(registers, operand, lanes, "an operand of an atomic");
        }
        let (line, size) = (self.line, access.element.bytes());
        let (mut changed, mut undefined) = (false, None);
        self.visit(access, &addresses, lanes, Direction::Update, |mut part| {
            lanes::each(part.lanes).try_for_each(|lane| {
                let (region, offset) = (&*part.region, part.offset(lane));
                let old = |index| region.get(offset + index * size, size);
                let new = |(index, &operand)| {
                    update(old(index), registers.row(operand)[lane], registers.row(*replacement)[lane], region.space)
                };
                let bytes = &pack(operands.iter().enumerate().map(new), access)[..access.size];
                changed |= region.bytes[offset..][..access.size] != *bytes;
                let was_defined = region.defined(offset, access.size) == first_bytes(access.size);
                for (index, &destination) in destinations.iter().enumerate() {
                    registers.define(destination, 1 << lane)[lane] = old(index);
                    if !was_defined {
                        registers.mark_undefined(destination, lane, Origin::Memory { line, address: addresses[lane] });
                    }
                }
                if !was_defined && !atomic.overwrites {
                    undefined.get_or_insert(lane);
                }
                part.write(lane, bytes, Defined::MAX)
            })
        })?;
        if let Some(lane) = undefined {
            self.use_undefined(Origin::Memory { line, address: addresses[lane] }, lane, "the result of an atomic");
        }
        if !destinations.is_empty() {
            lanes::each(lanes).for_each(|lane| self.clocks.acquire(self.warp, addresses[lane]));
        }
        self.publish(access, &addresses, lanes);
        Ok(changed)
    }

    fn publish(&mut self, access: &Access, addresses: &Row, lanes: Lanes) {
        if access.release {
            self.clocks.fence(self.warp);
        }
        if access.strong {
            lanes::each(lanes).for_each(|lane| self.clocks.publish(self.warp, addresses[lane]));
        }
    }
}

fn is_permitted(region: &Region, access: &Access, direction: Direction) -> bool {
    access.space.is_none_or(|space| space == region.space)
        && match direction {
            Direction::Read => true,
            Direction::Write => region.is_contended() || region.space == Space::Local,
            Direction::Update => region.is_contended(),
        }
}

fn lanes_inside(region: &Region, access: &Access, addresses: &Row, direction: Direction) -> Lanes {
    match region.bytes.len().checked_sub(access.size) {
        Some(last) if is_permitted(region, access, direction) => {
            lanes::matching(addresses, |address| address.wrapping_sub(region.base) <= last as u64)
        }
        _ => 0,
    }
}
