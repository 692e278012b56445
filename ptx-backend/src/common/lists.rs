//! Operations on lists that the standard library lacks, or has only at a price in build time.

use std::cmp::Ordering;

use ptxir_core::{Ir, Op};

/// The position of an item in a short list, to which it is added if it is new.
pub(crate) fn position_or_push<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// A stable sort. The standard one is some 8 KB of code for each closure; this compiles it once.
pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let partners = swaps_to_sort(items.len(), &|a, b| compare(&items[a], &items[b]));
    partners.into_iter().enumerate().for_each(|(position, partner)| items.swap(position, partner));
}

pub(crate) fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

/// Sorts items as their ops stand in one block.
pub(crate) fn sort_in_block<T>(ir: &Ir, items: &mut [T], op: impl Fn(&T) -> Op) {
    sort_by(items, |a, b| ir.is_before(op(b), op(a)).cmp(&ir.is_before(op(a), op(b))));
}

/// For each position in turn, the one to swap it with.
fn swaps_to_sort(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut partners: Vec<usize> = (0..count).collect();
    partners.sort_by(|&a, &b| compare(a, b));
    // Where each item is after the swaps so far, and which is at each position.
    let (mut places, mut holders): (Vec<usize>, Vec<usize>) = (0..count).map(|item| (item, item)).unzip();
    for (position, partner) in partners.iter_mut().enumerate() {
        *partner = places[*partner];
        (places[holders[position]], holders[*partner]) = (*partner, holders[position]);
    }
    partners
}

#[cfg(test)]
mod tests {
    #[test]
    fn sorting_agrees_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..100 {
            let mut ours: Vec<(u8, usize)> = (0..count).map(|position| (random.u8(..9), position)).collect();
            let mut standard = ours.clone();
            standard.sort_by_key(|item| item.0);
            super::sort_by_key(&mut ours, |item| item.0);
            assert_eq!(ours, standard);
        }
    }
}
