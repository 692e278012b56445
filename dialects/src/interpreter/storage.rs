//! The memory under arrays.

use std::cell::Cell;

use super::{Run, require};

/// The most bytes in one array.
const SIZE_LIMIT: u64 = 1 << 32;

/// What may be done to a [`Storage`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Write,
    Read,
    Freed,
}

/// Bytes that remember whether they were written. An element has 1, 2, 4 or 8 of them, and is aligned to its size.
pub(super) struct Storage {
    words: Box<[Cell<u64>]>,
    /// A bit for each byte of each word.
    written: Box<[Cell<u8>]>,
    pub(super) size: usize,
    pub(super) access: Cell<Access>,
}

impl Storage {
    pub(super) fn new(size: u64) -> Run<Self> {
        require!(size <= SIZE_LIMIT, Limit, "needs an array of more than {} GiB", SIZE_LIMIT >> 30);
        let words = size.div_ceil(8) as usize;
        Ok(Self {
            words: vec![Cell::new(0); words].into(),
            written: vec![Cell::new(0); words].into(),
            size: size as usize,
            access: Cell::new(Access::Write),
        })
    }

    /// Bits whose low `size` bytes are those from `start` on, if all of those were written.
    pub(super) fn read(&self, start: usize, size: usize) -> Option<u64> {
        let (word, byte) = (start / 8, start % 8);
        let flags = (u8::MAX >> (8 - size)) << byte;
        if self.written[word].get() & flags == flags { Some(self.words[word].get() >> (8 * byte)) } else { None }
    }

    /// Writes `size` bytes, or marks them as never written.
    pub(super) fn write(&self, start: usize, size: usize, bits: Option<u64>) {
        let (word, written, byte) = (&self.words[start / 8], &self.written[start / 8], start % 8);
        let (flags, mask) = ((u8::MAX >> (8 - size)) << byte, (u64::MAX >> (64 - 8 * size)) << (8 * byte));
        let Some(bits) = bits else { return written.set(written.get() & !flags) };
        word.set(word.get() & !mask | bits << (8 * byte));
        written.set(written.get() | flags);
    }
}
