//! `cp.async`. The bytes move at once, but any use of them before the copy's wait is a race.

use super::Result;
use super::device::Device;
use super::part::Data;
use super::queue::Pending;
use super::registers::Registers;
use crate::FaultKind;
use crate::lanes::{self, Lanes};
use crate::memory::{Direction, first_bytes};
use crate::program::{Access, CopyAsync};

impl Device<'_> {
    pub(super) fn copy_async(
        &mut self,
        registers: &Registers,
        copy: &CopyAsync,
        lanes: Lanes,
        copies: &mut Pending,
    ) -> Result {
        let size = copy.to.size;
        let mut data = Data::ZEROS;
        self.require_defined(registers, copy.source_bytes, lanes, "the size of a copy");
        self.require_defined(registers, copy.ignore_source.reg, lanes, "the size of a copy");
        let counts = registers.row(copy.source_bytes);
        let mut rest =
            lanes & !registers.holding(copy.ignore_source) & lanes::matching(counts, |count| count as u32 != 0);
        let sources = self.addresses(registers, &copy.from, rest, Direction::Read)?;
        while rest != 0 {
            let count = counts[lanes::first(rest)] as u32 as usize;
            if count > size {
                let message = format!("a copy of {size} bytes has a source size of {count}");
                return Err(self.fault(FaultKind::OutOfBounds, lanes::first(rest), message));
            }
            let alike = rest & lanes::matching(counts, |other| other as u32 as usize == count);
            rest &= !alike;
            let piece = 1 << count.trailing_zeros();
            self.visit(&Access { size: count, ..copy.from }, &sources, alike, Direction::Read, |mut part| {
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

        let targets = self.addresses(registers, &copy.to, lanes, Direction::Write)?;
        self.visit(&copy.to, &targets, lanes, Direction::Write, |mut part| {
            part.observer.stamp = part.observer.stamp.in_flight();
            part.write_all(size, &data)
        })?;
        lanes::each(lanes).for_each(|lane| copies.push(lane, &[targets[lane]], size));
        Ok(())
    }
}
