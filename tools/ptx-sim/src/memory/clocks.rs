//! Which accesses are ordered before which threads.
//!
//! Time is a counter that advances at every synchronisation. Each warp knows, for every other warp, the time before
//! which that warp's accesses are visible to it: a vector clock, with a second one between the warp's own lanes.

use rustc_hash::FxHashMap;

use crate::lanes::{self, Lanes, WARP_SIZE};
use crate::types::Space;

const MAX_WARPS: usize = 32;

/// When, where and by which thread of a block an access was made. Zero means no access.
/// Later accesses compare greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp(u64);

impl Stamp {
    const THREAD_MASK: u64 = (1 << 10) - 1;
    const STRONG: u64 = 1 << 10;
    const PROXIED: u64 = 1 << 11;
    const LINE_SHIFT: u32 = 12;
    const TIME_SHIFT: u32 = 29;
    const LINE_LIMIT: u32 = 1 << (Self::TIME_SHIFT - Self::LINE_SHIFT);
    const NEVER: u64 = u64::MAX >> Self::TIME_SHIFT;

    #[inline]
    pub(crate) fn thread(self) -> usize {
        (self.0 & Self::THREAD_MASK) as usize
    }

    #[inline]
    pub(crate) fn warp(self) -> usize {
        self.thread() / WARP_SIZE
    }

    /// The PTX line, unless it is too large to record.
    pub(crate) fn line(self) -> Option<u32> {
        Some((self.0 >> Self::LINE_SHIFT) as u32 % Self::LINE_LIMIT).filter(|&line| line != 0)
    }

    #[inline]
    pub(crate) fn is_strong(self) -> bool {
        self.0 & Self::STRONG != 0
    }

    #[inline]
    fn time(self) -> u64 {
        self.0 >> Self::TIME_SHIFT
    }

    /// The same access by another lane, given that of lane 0.
    #[inline]
    pub(crate) fn in_lane(self, lane: usize) -> Stamp {
        Stamp(self.0 + lane as u64)
    }

    /// The same access, made through the async proxy.
    pub(crate) fn proxied(self) -> Stamp {
        Stamp(self.0 | Self::PROXIED)
    }

    #[inline]
    pub(crate) fn is_proxied(self) -> bool {
        self.0 & Self::PROXIED != 0
    }

    /// An asynchronous access, which is ordered before nothing until it is waited for.
    pub(crate) fn in_flight(self) -> Stamp {
        Stamp(self.0 | Self::NEVER << Self::TIME_SHIFT)
    }

    pub(crate) fn is_in_flight(self) -> bool {
        self.time() == Self::NEVER
    }

    /// The same access, at the time and by the thread of `wait`.
    pub(crate) fn landed_with(self, wait: Stamp) -> Stamp {
        let kept = ((1 << Self::TIME_SHIFT) - 1) & !Self::THREAD_MASK;
        Stamp(self.0 & kept | wait.0 & !kept)
    }
}

/// What a warp has synchronised with, or what a barrier passes on.
#[derive(Clone, Default)]
pub(crate) struct Knowledge {
    /// Acquired through a flag: every access before this time, in any block.
    horizon: u64,
    /// The latest fence, whose time a strong write publishes.
    fenced: u64,
    warps: [u64; MAX_WARPS],
    /// The part of `warps` that a proxy fence has passed on to the async proxy.
    proxied: [u64; MAX_WARPS],
}

impl Knowledge {
    fn join(&mut self, other: &Knowledge) {
        self.horizon = self.horizon.max(other.horizon);
        self.fenced = self.fenced.max(other.fenced);
        for (own, other) in [(&mut self.warps, &other.warps), (&mut self.proxied, &other.proxied)] {
            own.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
        }
    }
}

#[derive(Clone, Default)]
struct WarpClock {
    knowledge: Knowledge,
    /// `lanes[a][b]`: lane `a` sees lane `b`'s accesses before this time.
    lanes: [[u64; WARP_SIZE]; WARP_SIZE],
}

pub(crate) struct Clocks {
    now: u64,
    block_start: u64,
    block_starts: Vec<u64>,
    /// The time of the latest barrier of the whole block, or of its start.
    settled: u64,
    warps: Vec<WarpClock>,
    /// The fence time that the strong writes to an address have published.
    published: FxHashMap<u64, u64>,
}

impl Clocks {
    pub(crate) fn new(warps: usize) -> Clocks {
        let warps = vec![WarpClock::default(); warps];
        Clocks { now: 0, block_start: 0, block_starts: Vec::new(), settled: 0, warps, published: FxHashMap::default() }
    }

    fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    /// The vector clocks need no reset: their times all lie before the new block.
    pub(crate) fn start_block(&mut self) {
        self.block_start = self.tick();
        self.settled = self.now;
        self.block_starts.push(self.now);
        for warp in &mut self.warps {
            (warp.knowledge.horizon, warp.knowledge.fenced) = (1, 0);
        }
    }

    /// Notes that the whole block has met at a barrier.
    pub(crate) fn settle(&mut self) {
        self.settled = self.tick();
    }

    /// A bound below which every access to `space` is ordered before all threads.
    pub(crate) fn settled(&self, space: Space) -> Stamp {
        let time = if space == Space::Shared { self.settled } else { 1 };
        Stamp(time << Stamp::TIME_SHIFT)
    }

    /// The number of the block that made an access.
    pub(crate) fn block_of(&self, stamp: Stamp) -> u64 {
        self.block_starts.partition_point(|&start| start <= stamp.time()) as u64 - 1
    }

    /// An access by lane 0 of `warp`, now.
    pub(crate) fn stamp(&self, warp: usize, line: u32, strong: bool) -> Stamp {
        let line = u64::from(if line < Stamp::LINE_LIMIT { line } else { 0 });
        let strong = if strong { Stamp::STRONG } else { 0 };
        Stamp(self.now << Stamp::TIME_SHIFT | line << Stamp::LINE_SHIFT | strong | (warp * WARP_SIZE) as u64)
    }

    /// Whether `earlier` happens before the access `now`.
    #[inline]
    pub(crate) fn ordered(&self, earlier: Stamp, now: Stamp) -> bool {
        let (clock, time) = (&self.warps[now.warp()], earlier.time());
        if time < self.block_start {
            return time < clock.knowledge.horizon;
        }
        time < clock.knowledge.warps[earlier.warp()].max(clock.knowledge.horizon)
            || earlier.warp() == now.warp()
                && (earlier.thread() == now.thread() && !earlier.is_in_flight()
                    || time < clock.lanes[now.thread() % WARP_SIZE][earlier.thread() % WARP_SIZE])
    }

    /// 0 for the same warp, 1 for the same block, 2 for another block.
    #[inline]
    pub(crate) fn distance(&self, earlier: Stamp, now: Stamp) -> u8 {
        if earlier.time() < self.block_start { 2 } else { u8::from(earlier.warp() != now.warp()) }
    }

    pub(crate) fn synchronize_lanes(&mut self, warp: usize, members: Lanes, live: Lanes) {
        let now = self.tick();
        let clock = &mut self.warps[warp];
        if members == live {
            clock.knowledge.warps[warp] = now;
            return;
        }
        let mut joined = [0; WARP_SIZE];
        for lane in lanes::each(members) {
            joined = std::array::from_fn(|other| joined[other].max(clock.lanes[lane][other]));
            joined[lane] = now;
        }
        lanes::each(members).for_each(|lane| clock.lanes[lane] = joined);
    }

    /// Adds what `warp` has done and seen to a barrier.
    pub(crate) fn arrive(&mut self, warp: usize, barrier: &mut Knowledge) {
        let now = self.tick();
        let knowledge = &mut self.warps[warp].knowledge;
        knowledge.warps[warp] = now;
        barrier.join(knowledge);
    }

    pub(crate) fn depart(&mut self, warp: usize, barrier: &Knowledge) {
        self.warps[warp].knowledge.join(barrier);
    }

    pub(crate) fn fence(&mut self, warp: usize) {
        self.warps[warp].knowledge.fenced = self.tick();
    }

    pub(crate) fn fence_proxy(&mut self, warp: usize) {
        let now = self.tick();
        let knowledge = &mut self.warps[warp].knowledge;
        knowledge.proxied = knowledge.warps.map(|time| time.max(knowledge.horizon));
        knowledge.proxied[warp] = now;
    }

    /// Whether `read` goes through the async proxy, and no proxy fence lies between a plain `write` of its block and it.
    pub(crate) fn lacks_proxy_fence(&self, write: Stamp, read: Stamp) -> bool {
        let fenced = self.warps[read.warp()].knowledge.proxied[write.warp()];
        read.is_proxied() && !write.is_proxied() && write.time() >= fenced.max(self.block_start)
    }

    /// A strong write publishes the warp's latest fence to whoever reads the address later.
    pub(crate) fn publish(&mut self, warp: usize, address: u64) {
        let fenced = self.warps[warp].knowledge.fenced;
        if fenced != 0 {
            let published = self.published.entry(address).or_default();
            *published = fenced.max(*published);
        }
    }

    pub(crate) fn acquire(&mut self, warp: usize, address: u64) {
        if let Some(&published) = self.published.get(&address) {
            let horizon = &mut self.warps[warp].knowledge.horizon;
            *horizon = published.max(*horizon);
        }
    }
}
