//! `cp.async`. The bytes move at once, but any use of them before the copy's wait is a race.

use super::Result;
use super::device::Device;
use super::part::Data;
use super::registers::Registers;
use crate::FaultKind;
use crate::lanes::{self, Lanes, Row, WARP_SIZE};
use crate::memory::{Direction, first_bytes};
use crate::program::{Access, CopyAsync};

struct InFlight {
    address: u64,
    size: usize,
    /// How many groups the lane had committed when it started the copy.
    group: u64,
}

/// The unfinished copies of each lane of a warp, oldest first.
#[derive(Default)]
pub(super) struct Copies {
    in_flight: [Vec<InFlight>; WARP_SIZE],
    committed: Row,
}

impl Copies {
    pub(super) fn clear(&mut self) {
        self.in_flight.iter_mut().for_each(Vec::clear);
    }

    pub(super) fn start(
        &mut self,
        device: &mut Device,
        registers: &Registers,
        copy: &CopyAsync,
        lanes: Lanes,
    ) -> Result {
        let size = copy.to.size;
        let mut data = Data::ZEROS;
        device.require_defined(registers, copy.source_bytes, lanes, "the size of a copy");
        device.require_defined(registers, copy.ignore_source.reg, lanes, "the size of a copy");
        let counts = registers.row(copy.source_bytes);
        let mut rest =
            lanes & !registers.holding(copy.ignore_source) & lanes::matching(counts, |count| count as u32 != 0);
        let sources = device.addresses(registers, &copy.from, rest, Direction::Read)?;
        while rest != 0 {
            let count = counts[lanes::first(rest)] as u32 as usize;
            if count > size {
                let message = format!("a copy of {size} bytes has a source size of {count}");
                return Err(device.fault(FaultKind::OutOfBounds, lanes::first(rest), message));
            }
            let alike = rest & lanes::matching(counts, |other| other as u32 as usize == count);
            rest &= !alike;
            let piece = 1 << count.trailing_zeros();
            device.visit(&Access { size: count, ..copy.from }, &sources, alike, Direction::Read, |mut part| {
                lanes::each(part.lanes).try_for_each(|lane| {
                    let (offset, mut bytes) = (part.offset(lane), [0; 16]);
                    bytes[..count].copy_from_slice(&part.region.bytes[offset..][..count]);
                    data.bits[lane] = u128::from_le_bytes(bytes);
                    data.defined[lane] = part.region.defined(offset, count) | !first_bytes(count);
                    let checked = if part.is_checked { count } else { 0 };
                    (0..checked).step_by(piece).try_for_each(|skipped| part.check_read(lane, skipped, piece))
                })
            })?;
        }

        let targets = device.addresses(registers, &copy.to, lanes, Direction::Write)?;
        device.visit(&copy.to, &targets, lanes, Direction::Write, |mut part| {
            part.observer.stamp = part.observer.stamp.in_flight();
            part.write_all(size, &data)
        })?;
        for lane in lanes::each(lanes) {
            self.in_flight[lane].push(InFlight { address: targets[lane], size, group: self.committed[lane] });
        }
        Ok(())
    }

    pub(super) fn commit(&mut self, lanes: Lanes) {
        lanes::each(lanes).for_each(|lane| self.committed[lane] += 1);
    }

    /// Finishes all committed groups but the latest `pending`.
    pub(super) fn wait(&mut self, device: &mut Device, lanes: Lanes, pending: u64) {
        let stamp = device.clocks.stamp(device.warp, device.line, false);
        for lane in lanes::each(lanes) {
            let first_pending = self.committed[lane].saturating_sub(pending);
            let finished = self.in_flight[lane].partition_point(|copy| copy.group < first_pending);
            for InFlight { address, size, .. } in self.in_flight[lane].drain(..finished) {
                if let Some(region) = device.memory.nearest(address, device.thread(lane)) {
                    region.shadow.land((address - region.base) as usize, size, stamp.in_lane(lane));
                }
            }
        }
    }
}
