//! A buffer, a variable or a thread's stack.

use super::shadow::Shadow;
use crate::Traffic;
use crate::types::Space;

/// Up to 64 bytes, one bit each: which of them hold a value.
pub(crate) type Defined = u64;

/// The first `count` bytes, for a count from 1 to 64.
#[inline]
pub(crate) fn first_bytes(count: usize) -> Defined {
    Defined::MAX >> (64 - count)
}

#[derive(Clone)]
pub(crate) struct Region {
    pub name: String,
    pub space: Space,
    /// The generic address of the first byte.
    pub base: u64,
    pub bytes: Vec<u8>,
    pub shadow: Shadow,
    /// In the current launch.
    pub traffic: Traffic,
    /// For each sector, the slot of the cache that held it last.
    pub cache_slots: Vec<u16>,
    defined: Vec<Defined>,
    /// All bytes below this offset are known to be defined.
    defined_prefix: usize,
    /// The contents of a buffer before the current run first wrote it.
    backup: Option<(Vec<u8>, Vec<Defined>)>,
}

impl Region {
    /// A region of undefined bytes, which read as zero.
    pub(crate) fn new(name: &str, space: Space, base: u64, len: usize) -> Region {
        Region {
            name: name.to_owned(),
            space,
            base,
            bytes: vec![0; len],
            shadow: Shadow::default(),
            traffic: Traffic::default(),
            cache_slots: Vec::new(),
            defined: vec![0; len.div_ceil(64)],
            defined_prefix: 0,
            backup: None,
        }
    }

    pub(crate) fn start_run(&mut self, records_all_reads: bool) {
        (self.shadow, self.traffic) = (Shadow::new(records_all_reads), Traffic::default());
    }

    /// Keeps a buffer's contents for [`Region::undo_run`]; to be called before each write.
    pub(crate) fn back_up(&mut self) {
        if self.space == Space::Global && self.backup.is_none() {
            // Zeroed memory costs nothing until it is touched, and a fresh output buffer holds only zeros.
            let is_blank = self.defined.iter().all(|&word| word == 0);
            let bytes = if is_blank { vec![0; self.bytes.len()] } else { self.bytes.clone() };
            self.backup = Some((bytes, self.defined.clone()));
        }
    }

    pub(crate) fn undo_run(&mut self) {
        if let Some(backup) = self.backup.take() {
            (self.bytes, self.defined) = backup;
        }
    }

    /// The end of a launch orders all its accesses before those of the next.
    pub(crate) fn finish_run(&mut self) {
        self.shadow = Shadow::default();
        if self.backup.take().is_some() {
            self.defined_prefix = self.first_undefined().unwrap_or(self.bytes.len());
        }
    }

    /// Whether all bytes are defined; it may miss those that the current run defined.
    pub(crate) fn is_known_defined(&self) -> bool {
        self.defined_prefix == self.bytes.len()
    }

    /// Whether other threads can write here, so that accesses can race.
    pub(crate) fn is_contended(&self) -> bool {
        matches!(self.space, Space::Global | Space::Shared)
    }

    /// Defines the first `len` bytes.
    pub(crate) fn define_prefix(&mut self, len: usize) {
        self.defined_prefix = self.defined_prefix.max(len);
        self.defined[..len / 64].fill(Defined::MAX);
        if !len.is_multiple_of(64) {
            self.defined[len / 64] |= first_bytes(len % 64);
        }
    }

    pub(crate) fn first_undefined(&self) -> Option<usize> {
        let word = self.defined.iter().position(|&word| word != Defined::MAX)?;
        Some(word * 64 + self.defined[word].trailing_ones() as usize).filter(|&offset| offset < self.bytes.len())
    }

    /// Cuts the region down to `kept` bytes, then extends it to `len` with undefined ones.
    pub(crate) fn resize(&mut self, kept: usize, len: usize) {
        self.bytes.truncate(kept);
        self.bytes.resize(len, 0);
        self.defined.truncate(kept.div_ceil(64));
        if let Some(word) = self.defined.get_mut(kept / 64) {
            *word &= (1 << (kept % 64)) - 1;
        }
        self.defined.resize(len.div_ceil(64), 0);
    }

    /// Which bytes of an aligned access are defined.
    #[inline]
    pub(crate) fn defined(&self, offset: usize, size: usize) -> Defined {
        self.defined[offset / 64] >> (offset % 64) & first_bytes(size)
    }

    /// Reads an integer of up to 8 bytes.
    #[inline(always)]
    pub(crate) fn get(&self, offset: usize, size: usize) -> u64 {
        let mut word = [0; 8];
        word[..size].copy_from_slice(&self.bytes[offset..offset + size]);
        u64::from_le_bytes(word)
    }

    /// Makes an aligned write.
    #[inline(always)]
    pub(crate) fn set(&mut self, offset: usize, bytes: &[u8], defined: Defined) {
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        let (word, all) = (&mut self.defined[offset / 64], first_bytes(bytes.len()));
        *word = *word & !(all << (offset % 64)) | (defined & all) << (offset % 64);
    }

    /// Names the place that a generic address points to, inside the region or not.
    pub(crate) fn describe(&self, address: u64) -> String {
        let (name, offset) = (&self.name, address.wrapping_sub(self.base) as i64);
        match self.space {
            Space::Global => format!("offset {offset} of buffer `{name}`"),
            Space::Local => format!("offset {offset} of local memory"),
            Space::Param => format!("offset {offset} of parameter `{name}`"),
            space => format!("offset {offset} of {} variable `{name}`", space.name()),
        }
    }
}
