//! An append-only set that threads share. Looking up an id takes no lock, and nor does finding a recent item.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

const RECENT_SLOTS: usize = 512;

pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    /// Hashes are kept beside the indices, so that growing the table does not read large constants again.
    table: Mutex<HashTable<(u32, u32)>>,
    /// Guesses, each a hash above an index. Threads mostly ask for the same few items, and would queue for the table.
    recent: Box<[AtomicU64; RECENT_SLOTS]>,
}

impl<T> Interner<T> {
    pub(crate) fn new() -> Self {
        let recent = Box::new([const { AtomicU64::new(0) }; RECENT_SLOTS]);
        Self { items: boxcar::Vec::new(), table: Mutex::default(), recent }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &T {
        self.items.get(index).expect("a type, attribute or name of another context was used")
    }

    /// The index of the item equal to `key`, which `own` turns into an item if it is new.
    pub(crate) fn intern<Q, K>(&self, key: K, own: impl FnOnce(K) -> T) -> usize
    where
        Q: Hash + Eq + ?Sized,
        K: Borrow<Q>,
        T: Borrow<Q>,
    {
        let hash = FxBuildHasher.hash_one(key.borrow()) as u32;
        let slot = &self.recent[hash as usize % RECENT_SLOTS];
        let guess = slot.load(Ordering::Relaxed);
        let (guessed_hash, guessed) = ((guess >> 32) as u32, guess as u32 as usize);
        if guessed_hash == hash && self.items.get(guessed).is_some_and(|item| item.borrow() == key.borrow()) {
            return guessed;
        }
        // The table takes a bucket from the lowest bits and a tag from the highest.
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let mut table = self.table.lock().unwrap_or_else(PoisonError::into_inner);
        let equal = |&(other, index): &(u32, u32)| other == hash && self.get(index as usize).borrow() == key.borrow();
        let entry = table.entry(widen(hash), equal, |entry| widen(entry.0));
        let found = match entry {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => entry.insert((hash, self.items.push(own(key)) as u32)),
        };
        let index = found.get().1;
        slot.store(u64::from(hash) << 32 | u64::from(index), Ordering::Relaxed);
        index as usize
    }
}
