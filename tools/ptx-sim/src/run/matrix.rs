//! `ldmatrix`, `stmatrix` and `mma.sync`.

use super::Result;
use super::device::Device;
use super::engine::{CHUNK_BYTES, Chunk};
use super::fragments::{Dense, Role};
use super::part::Data;
use super::registers::{Origin, Registers, Value};
use crate::lanes::{self, ALL_LANES, Lanes, WARP_SIZE};
use crate::memory::Direction;
use crate::program::{Access, Multiply, Tiles};
use crate::types::Space;

impl Tiles {
    /// The lanes that give the address of a row.
    fn addressing_lanes(&self) -> Lanes {
        ALL_LANES >> (WARP_SIZE - 8 * self.registers.len())
    }

    /// Where the two halves of a lane's register for `tile` lie: the lane that addresses the row, and the byte in it.
    fn places(&self, tile: usize, lane: usize) -> [(usize, usize); 2] {
        [0, 1].map(|half| {
            let (quad, along) = (lane / 4, lane % 4 * 2 + half);
            let (row, column) = if self.transposed { (along, quad) } else { (quad, along) };
            (8 * tile + row, 2 * column)
        })
    }

    /// A generic address must be in shared memory too.
    fn shared_access(&self) -> Access {
        Access { space: Some(Space::Shared), ..self.access }
    }
}

impl Device<'_> {
    pub(super) fn load_tiles(&mut self, registers: &mut Registers, tiles: &Tiles) -> Result {
        let lanes = tiles.addressing_lanes();
        let addresses = self.addresses(registers, &tiles.access, lanes, Direction::Read)?;
        let mut rows = [Chunk::ZEROS; WARP_SIZE];
        self.visit(&tiles.shared_access(), &addresses, lanes, Direction::Read, |mut part| {
            lanes::each(part.lanes).try_for_each(|lane| part.read(lane, CHUNK_BYTES).map(|row| rows[lane] = row))
        })?;
        for (tile, &reg) in tiles.registers.iter().enumerate() {
            for lane in 0..WARP_SIZE {
                let places = tiles.places(tile, lane);
                let [low, high] = places.map(|(row, byte)| (rows[row].bits >> (8 * byte)) as u16);
                let undefined = places.into_iter().find(|&(row, byte)| rows[row].defined >> byte & 3 != 3);
                let undefined = undefined
                    .map(|(row, byte)| Origin::Memory { line: self.line, address: addresses[row] + byte as u64 });
                registers.set(reg, lane, Value { bits: u64::from(high) << 16 | u64::from(low), undefined });
            }
        }
        Ok(())
    }

    pub(super) fn store_tiles(&mut self, registers: &Registers, tiles: &Tiles) -> Result {
        let lanes = tiles.addressing_lanes();
        let addresses = self.addresses(registers, &tiles.access, lanes, Direction::Write)?;
        let mut data = Data::ZEROS;
        for (tile, &reg) in tiles.registers.iter().enumerate() {
            for (lane, &bits) in registers.row(reg).iter().enumerate() {
                for ((row, byte), half) in tiles.places(tile, lane).into_iter().zip([bits, bits >> 16]) {
                    data.bits[row] |= u128::from(half as u16) << (8 * byte);
                    if lanes::contains(registers.undefined(reg), lane) {
                        data.defined[row] &= !(3 << byte);
                    }
                }
            }
        }
        let access = tiles.shared_access();
        self.visit(&access, &addresses, lanes, Direction::Write, |mut part| part.write_all(CHUNK_BYTES, &data))
    }
}

impl Registers {
    pub(super) fn multiply(&mut self, Multiply { shape, d, a, b, c }: &Multiply) {
        let gather = |fragment, role| Dense::gather(self, fragment, role, *shape);
        let mut sum = gather(c, Role::Sum);
        sum.add_product(&gather(a, Role::Left), &gather(b, Role::Right), a.element.format());
        sum.scatter(self, d, *shape);
    }
}
