//! Sets of ids whose cost follows what they hold, however large the `Ir` is.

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

/// A search of a graph that follows a given order where it can, and so reads memory in order.
pub(crate) struct Sweep<T> {
    pub(crate) marked: IdSet,
    /// The nodes that were not marked when their turn came.
    passed: IdSet,
    /// The marked nodes to follow now.
    pub(crate) pending: Vec<T>,
}

impl<T> Default for Sweep<T> {
    fn default() -> Self {
        Self { marked: IdSet::default(), passed: IdSet::default(), pending: Vec::new() }
    }
}

impl<T> Sweep<T> {
    #[inline]
    pub(crate) fn mark(&mut self, node: T, index: usize) {
        if self.marked.insert(index) && self.passed.contains(index) {
            self.pending.push(node);
        }
    }

    /// Takes the next node of the order, and says whether it is marked.
    #[inline]
    pub(crate) fn pass(&mut self, node: T, index: usize) -> bool {
        let is_marked = self.marked.contains(index);
        if is_marked {
            self.pending.push(node)
        } else {
            _ = self.passed.insert(index)
        }
        is_marked
    }
}
