//! A table of names, for values or blocks, from which the newest can be dropped.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use rustc_hash::FxBuildHasher;

pub(super) struct Scopes<'a, T> {
    /// In the order of the text, so that a region's can be forgotten at its end.
    definitions: Vec<(&'a str, T)>,
    /// The hash and position of each. Growing the table reads nothing else.
    table: HashTable<(u32, u32)>,
}

/// Names that differ only in their last character, as `%10` to `%19` do, get neighbouring buckets. That spares most
/// cache misses in a large function.
#[inline]
fn hash(name: &str) -> u32 {
    let (&last, stem) = name.as_bytes().split_last().expect("a name has a sigil");
    (FxBuildHasher.hash_one(stem) as u32).wrapping_add(u32::from(last).wrapping_mul(1 << 25 | 1))
}

/// The table finds a bucket by the lowest bits, and compares the highest seven.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Names are too short to be worth a call to `memcmp`.
#[inline]
fn is_same(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).all(|(a, b)| a == b)
}

/// Tests whether an entry of the table is for a name with this hash. Another hash spares a read of the definition.
#[inline]
fn is_named<T>(definitions: &[(&str, T)], name: &str, hash: u32) -> impl Fn(&(u32, u32)) -> bool {
    move |entry| entry.0 == hash && is_same(definitions[entry.1 as usize].0, name)
}

impl<T> Default for Scopes<'_, T> {
    fn default() -> Self {
        Self { definitions: Vec::new(), table: HashTable::new() }
    }
}

impl<'a, T: Copy> Scopes<'a, T> {
    /// The name as its definition spells it, and its meaning.
    #[inline]
    pub(super) fn get(&self, name: &str) -> Option<(&'a str, T)> {
        let own = hash(name);
        let found = self.table.find(widen(own), is_named(&self.definitions, name, own))?;
        Some(self.definitions[found.1 as usize])
    }

    /// The same, after defining the name if it is new.
    #[inline]
    pub(super) fn get_or_define(&mut self, name: &'a str, meaning: impl FnOnce() -> T) -> (&'a str, T) {
        let (own, definitions) = (hash(name), &mut self.definitions);
        match self.table.entry(widen(own), is_named(definitions, name, own), |entry| widen(entry.0)) {
            Entry::Occupied(entry) => definitions[entry.get().1 as usize],
            Entry::Vacant(entry) => {
                let new = (name, meaning());
                entry.insert((own, definitions.len() as u32));
                definitions.push(new);
                new
            }
        }
    }

    pub(super) fn all(&self) -> &[(&'a str, T)] {
        &self.definitions
    }

    pub(super) fn open(&self) -> usize {
        self.definitions.len()
    }

    pub(super) fn close(&mut self, scope: usize) {
        // Clearing sweeps the whole table, so it pays only when that is well filled.
        if scope == 0 && self.definitions.len() > self.table.capacity() / 64 {
            self.table.clear();
            self.definitions.clear();
        }
        for ((name, _), position) in self.definitions.drain(scope..).zip(scope as u32..) {
            if let Ok(entry) = self.table.find_entry(widen(hash(name)), |entry| entry.1 == position) {
                entry.remove();
            }
        }
    }
}
