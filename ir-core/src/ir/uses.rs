//! The slots in which ops name values or blocks, each linked into the list of its target's uses.

use super::Span;
use crate::Op;
use crate::ids::Id;

const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Link {
    user: Op,
    previous: u32,
    next: u32,
}

/// An op's slots are contiguous, so its targets can be lent as a slice.
pub(super) struct UseLists<T> {
    targets: Vec<T>,
    links: Vec<Link>,
    /// The newest use of each target.
    heads: Vec<u32>,
}

impl<T: Id> UseLists<T> {
    pub(super) fn new() -> Self {
        Self { targets: Vec::new(), links: Vec::new(), heads: Vec::new() }
    }

    /// Makes room for the next target id.
    pub(super) fn add_target(&mut self) {
        self.heads.push(END);
    }

    #[inline]
    pub(super) fn targets(&self, span: Span) -> &[T] {
        &self.targets[span.range()]
    }

    pub(super) fn allocate(&mut self, user: Op, targets: &[T]) -> Span {
        let span = Span::new(self.targets.len(), targets.len());
        for (slot, &target) in span.range().zip(targets) {
            self.targets.push(target);
            self.links.push(Link { user, previous: END, next: END });
            self.link(slot);
        }
        span
    }

    pub(super) fn release(&mut self, span: Span) {
        span.range().for_each(|slot| self.unlink(slot));
    }

    /// Points a slot at another target, and returns the old one.
    pub(super) fn retarget(&mut self, slot: usize, target: T) -> T {
        self.unlink(slot);
        let old = std::mem::replace(&mut self.targets[slot], target);
        self.link(slot);
        old
    }

    /// The users of `target` with their slots, newest first.
    #[inline]
    pub(super) fn uses(&self, target: T) -> impl Iterator<Item = (Op, usize)> {
        let mut next = self.heads[target.index()];
        std::iter::from_fn(move || {
            let slot = next as usize;
            let link = self.links.get(slot)?;
            next = link.next;
            Some((link.user, slot))
        })
    }

    #[inline]
    fn link(&mut self, slot: usize) {
        let next = std::mem::replace(&mut self.heads[self.targets[slot].index()], slot as u32);
        self.links[slot] = Link { previous: END, next, ..self.links[slot] };
        if next != END {
            self.links[next as usize].previous = slot as u32;
        }
    }

    #[inline]
    fn unlink(&mut self, slot: usize) {
        let Link { previous, next, .. } = self.links[slot];
        match previous {
            END => self.heads[self.targets[slot].index()] = next,
            _ => self.links[previous as usize].next = next,
        }
        if next != END {
            self.links[next as usize].previous = previous;
        }
    }
}
