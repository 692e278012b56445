//! Counts of the work that launches do.

use std::ops::AddAssign;

/// What one launch did, or with `+=` several.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Kernel launches.
    pub launches: u64,
    /// Instructions issued, counting one for each warp, or each part of a divergent warp.
    pub warp_instructions: u64,
    /// Instructions issued, counting one for each thread, even if its guard predicate is false.
    pub thread_instructions: u64,
    /// Extra passes through shared memory that bank conflicts cost.
    pub bank_conflicts: u64,
    /// Global-memory traffic of all buffers together.
    pub global: Traffic,
    /// The traffic of each buffer that was touched, by name.
    pub buffers: Vec<(String, Traffic)>,
}

impl AddAssign<&Stats> for Stats {
    fn add_assign(&mut self, other: &Stats) {
        self.launches += other.launches;
        self.warp_instructions += other.warp_instructions;
        self.thread_instructions += other.thread_instructions;
        self.bank_conflicts += other.bank_conflicts;
        self.global += other.global;
        for (name, traffic) in &other.buffers {
            match self.buffers.iter_mut().find(|(known, _)| known == name) {
                Some((_, total)) => *total += *traffic,
                None => self.buffers.push((name.clone(), *traffic)),
            }
        }
    }
}

/// Global-memory traffic in sectors of [`Traffic::SECTOR_BYTES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The distinct sectors of each warp-level access, summed.
    pub requested: Sectors,
    /// The sectors that get past a 256 KiB write-back cache, which is empty when a launch starts.
    pub moved: Sectors,
}

impl Traffic {
    /// The size of a sector, the unit in which a GPU moves global memory.
    pub const SECTOR_BYTES: u64 = 32;
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, other: Traffic) {
        self.requested += other.requested;
        self.moved += other.moved;
    }
}

/// A number of sectors in each direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sectors {
    /// Sectors read.
    pub read: u64,
    /// Sectors written.
    pub written: u64,
}

impl AddAssign for Sectors {
    fn add_assign(&mut self, other: Sectors) {
        self.read += other.read;
        self.written += other.written;
    }
}
