//! The accesses that the copy engine and the tensor cores make for a thread, through the async proxy.

use super::Result;
use super::device::Device;
use super::part::Data;
use crate::lanes::{self, ALL_LANES, Row, WARP_SIZE};
use crate::memory::{Defined, Direction};
use crate::program::Access;
use crate::types::{Space, Type};

/// The unit that swizzles move, and that one row of an 8x8 tile fills.
pub(super) const CHUNK_BYTES: usize = 16;

/// Up to 16 bytes.
#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub bits: u128,
    pub defined: Defined,
}

impl Chunk {
    pub(super) const ZEROS: Chunk = Chunk { bits: 0, defined: 0xffff };
}

/// Where a swizzle of `span` bytes puts an address: the number of its 128-byte line, less `first_line`, flips the
/// number of its chunk. A span of 16 or less changes nothing.
pub(super) fn swizzle(address: u64, span: u64, first_line: u64) -> u64 {
    address ^ ((address >> 7).wrapping_sub(first_line) << 4 & span.saturating_sub(16))
}

/// Accesses of one size on behalf of one lane. Those to shared memory stay in flight.
pub(super) struct Transfer<'a> {
    pub lane: usize,
    pub space: Option<Space>,
    pub size: usize,
    pub addresses: &'a [u64],
}

impl Transfer<'_> {
    fn access(&self) -> Access {
        Access { engine: Some(self.lane as u8), ..Access::new(self.space, Type::B32, self.size) }
    }

    /// The addresses in batches, as if a warp made the accesses: each with its first index and its lanes.
    fn batches(&self) -> impl Iterator<Item = (usize, Row, lanes::Lanes)> {
        self.addresses.chunks(WARP_SIZE).enumerate().map(|(number, batch)| {
            let row = std::array::from_fn(|index| batch[index.min(batch.len() - 1)]);
            (number * WARP_SIZE, row, ALL_LANES >> (WARP_SIZE - batch.len()))
        })
    }

    pub(super) fn read(&self, device: &mut Device) -> Result<Vec<Chunk>> {
        let (access, mut chunks) = (self.access(), vec![Chunk::ZEROS; self.addresses.len()]);
        for (first, addresses, lanes) in self.batches() {
            device.visit(&access, &addresses, lanes, Direction::Read, |mut part| {
                lanes::each(part.lanes).try_for_each(|lane| {
                    chunks[first + lane] = part.read(lane, self.size)?;
                    Ok(())
                })
            })?;
        }
        Ok(chunks)
    }

    pub(super) fn write(&self, device: &mut Device, chunks: &[Chunk]) -> Result {
        let (access, mut data) = (self.access(), Data::ZEROS);
        for (first, addresses, lanes) in self.batches() {
            for lane in lanes::each(lanes) {
                (data.bits[lane], data.defined[lane]) = (chunks[first + lane].bits, chunks[first + lane].defined);
            }
            device.visit(&access, &addresses, lanes, Direction::Write, |mut part| part.write_all(self.size, &data))?;
        }
        Ok(())
    }
}
