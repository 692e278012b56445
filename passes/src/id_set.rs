//! A set of ids whose cost follows what it holds, however large the `Ir` is.

use rustc_hash::FxHashMap;

/// Ids that were made together share a word of bits, so the table stays small enough for the cache.
#[derive(Default)]
pub(crate) struct IdSet(FxHashMap<usize, u64>);

impl IdSet {
    #[inline]
    pub(crate) fn contains(&self, index: usize) -> bool {
        self.0.get(&(index / 64)).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    /// Says whether the id is new.
    #[inline]
    pub(crate) fn insert(&mut self, index: usize) -> bool {
        let (word, bit) = (self.0.entry(index / 64).or_default(), 1 << (index % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    #[inline]
    pub(crate) fn remove(&mut self, index: usize) {
        if let Some(word) = self.0.get_mut(&(index / 64)) {
            *word &= !(1 << (index % 64));
        }
    }
}
