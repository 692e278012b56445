//! The cost of accesses: sectors of global memory and bank conflicts of shared memory.

use rustc_hash::FxHashMap;

use crate::Traffic;
use crate::lanes::{self, Lanes, Row, WARP_SIZE};

const CACHE_SECTORS: usize = 256 * 1024 / Traffic::SECTOR_BYTES as usize;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
    /// An atomic's read and write.
    Update,
}

/// A place in the cache, linked into a ring in order of use.
#[derive(Clone, Copy)]
struct Slot {
    sector: u64,
    dirty: bool,
    older: u16,
    newer: u16,
}

/// A fully associative write-back cache that evicts the least recently used sector.
#[derive(Default)]
pub(crate) struct SectorCache {
    slots: Vec<Slot>,
    by_sector: FxHashMap<u64, u16>,
    /// The ring closes here: the slot after the newest is the oldest.
    newest: u16,
}

impl SectorCache {
    /// Counts one warp-level access. No lane's part of it straddles two sectors.
    pub(crate) fn access(&mut self, addresses: &Row, lanes: Lanes, direction: Direction, traffic: &mut Traffic) {
        let (reads, writes) = (direction != Direction::Write, direction != Direction::Read);
        for &sector in distinct(addresses, lanes, Traffic::SECTOR_BYTES, &mut [0; WARP_SIZE]) {
            let (slot, hit) = self.touch(sector);
            traffic.requested.read += u64::from(reads);
            traffic.requested.written += u64::from(writes);
            traffic.moved.read += u64::from(reads && !hit);
            // A sector that turns dirty is written back exactly once, on eviction or at the end.
            traffic.moved.written += u64::from(writes && !slot.dirty);
            slot.dirty |= writes;
        }
    }

    fn touch(&mut self, sector: u64) -> (&mut Slot, bool) {
        let found = self.by_sector.get(&sector).copied();
        match found {
            Some(index) if index == self.newest => {}
            Some(index) => {
                let Slot { older, newer, .. } = self.slots[usize::from(index)];
                self.slots[usize::from(older)].newer = newer;
                self.slots[usize::from(newer)].older = older;
                self.link_as_newest(index);
            }
            None if self.slots.len() < CACHE_SECTORS => {
                self.slots.push(Slot { sector, dirty: false, older: 0, newer: 0 });
                self.link_as_newest(self.slots.len() as u16 - 1);
                self.by_sector.insert(sector, self.newest);
            }
            None => {
                self.newest = self.slots[usize::from(self.newest)].newer;
                let slot = &mut self.slots[usize::from(self.newest)];
                self.by_sector.remove(&slot.sector);
                self.by_sector.insert(sector, self.newest);
                (slot.sector, slot.dirty) = (sector, false);
            }
        }
        (&mut self.slots[usize::from(self.newest)], found.is_some())
    }

    fn link_as_newest(&mut self, index: u16) {
        let oldest = std::mem::replace(&mut self.slots[usize::from(self.newest)].newer, index);
        self.slots[usize::from(oldest)].older = index;
        let slot = &mut self.slots[usize::from(index)];
        (slot.older, slot.newer) = (self.newest, oldest);
        self.newest = index;
    }
}

/// The different values of `address / unit` among `lanes`, in rising order.
#[inline]
fn distinct<'a>(addresses: &Row, lanes: Lanes, unit: u64, units: &'a mut Row) -> &'a [u64] {
    let mut count = 0;
    for lane in lanes::each(lanes) {
        let next = addresses[lane] / unit;
        if count == 0 || next > units[count - 1] {
            units[count] = next;
            count += 1;
        } else if next != units[count - 1]
            && let Err(position) = units[..count].binary_search(&next)
        {
            units.copy_within(position..count, position + 1);
            units[position] = next;
            count += 1;
        }
    }
    &units[..count]
}

/// The passes that an access of `size` bytes a lane needs beyond the least possible.
///
/// A pass serves one word of each bank. Accesses of 8 bytes are served half a warp at a time, and those of 16 bytes a
/// quarter; lanes conflict only within their part, and not if they use the same word.
pub(crate) fn bank_conflicts(addresses: &Row, lanes: Lanes, size: usize) -> u64 {
    let unit = size.max(BANK_BYTES);
    let groups = BANKS * BANK_BYTES / unit;
    let group_of = |lane: usize| (addresses[lane] >> unit.ilog2()) as usize & (groups - 1);
    let extra_passes = |part: Lanes| {
        let used = lanes::each(part).fold(0u32, |used, lane| used | 1 << group_of(lane));
        if used.count_ones() == part.count_ones() {
            return 0;
        }
        let mut load = [0; BANKS];
        for &place in distinct(addresses, part, unit as u64, &mut [0; WARP_SIZE]) {
            load[place as usize & (groups - 1)] += 1;
        }
        load.into_iter().max().unwrap_or(1) - 1
    };
    let part = Lanes::MAX >> (WARP_SIZE - groups);
    (0..WARP_SIZE).step_by(groups).map(|first| extra_passes(lanes & part << first)).sum()
}
