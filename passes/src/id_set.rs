//! Sets of ids whose cost follows what they hold, however large the `Ir` is.

use std::cell::Cell;

use rustc_hash::FxHashMap;

const PAGE_WORDS: usize = 8;
const PAGE_IDS: usize = 64 * PAGE_WORDS;

/// Ids that were made together share a page of bits, and most questions are about the same page as the last.
#[derive(Default)]
pub(crate) struct IdSet {
    words: Vec<u64>,
    /// Where each page starts in `words`.
    starts: FxHashMap<usize, usize>,
    last: Cell<Option<(usize, usize)>>,
}

impl IdSet {
    #[inline]
    pub(crate) fn contains(&self, index: usize) -> bool {
        self.word_of(index).is_some_and(|word| self.words[word] >> (index % 64) & 1 == 1)
    }

    /// Says whether the id is new.
    #[inline]
    pub(crate) fn insert(&mut self, index: usize) -> bool {
        let place = self.word_of(index).unwrap_or_else(|| self.add_page(index));
        let (word, bit) = (&mut self.words[place], 1 << (index % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    #[inline]
    pub(crate) fn remove(&mut self, index: usize) {
        if let Some(word) = self.word_of(index) {
            self.words[word] &= !(1 << (index % 64));
        }
    }

    #[inline]
    fn word_of(&self, index: usize) -> Option<usize> {
        let start = match self.last.get() {
            Some((page, start)) if page == index / PAGE_IDS => start,
            _ => self.turn_to(index / PAGE_IDS)?,
        };
        Some(start + index % PAGE_IDS / 64)
    }

    fn turn_to(&self, page: usize) -> Option<usize> {
        let start = *self.starts.get(&page)?;
        self.last.set(Some((page, start)));
        Some(start)
    }

    #[cold]
    fn add_page(&mut self, index: usize) -> usize {
        let start = self.words.len();
        self.words.resize(start + PAGE_WORDS, 0);
        self.starts.insert(index / PAGE_IDS, start);
        start + index % PAGE_IDS / 64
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
