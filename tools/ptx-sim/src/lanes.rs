//! The 32 lanes of a warp: their values and sets of them.

pub(crate) const WARP_SIZE: usize = 32;

/// One register's value in every lane. Bits above the register's width are arbitrary: readers drop them.
pub(crate) type Row = [u64; WARP_SIZE];

/// A set of lanes, one bit each.
pub(crate) type Lanes = u32;

pub(crate) const ALL_LANES: Lanes = Lanes::MAX;

/// The lanes of a set, lowest first.
pub(crate) fn each(mut lanes: Lanes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| first(lanes))?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

/// Like [`each`], with a plain loop for a full warp.
#[inline(always)]
pub(crate) fn for_each(lanes: Lanes, f: impl FnMut(usize)) {
    if lanes == ALL_LANES { (0..WARP_SIZE).for_each(f) } else { each(lanes).for_each(f) }
}

/// The lowest lane of a set that is not empty.
pub(crate) fn first(lanes: Lanes) -> usize {
    lanes.trailing_zeros() as usize % WARP_SIZE
}

pub(crate) fn contains(lanes: Lanes, lane: usize) -> bool {
    lanes >> lane & 1 == 1
}

/// The lanes whose value passes `test`.
#[inline]
pub(crate) fn matching(row: &Row, test: impl Fn(u64) -> bool) -> Lanes {
    // Four short chains of shifts run side by side.
    let byte = |eight: &[u64]| eight.iter().rfold(0, |lanes, &value| lanes << 1 | u8::from(test(value)));
    Lanes::from_le_bytes(std::array::from_fn(|index| byte(&row[8 * index..][..8])))
}

/// The lanes in which a predicate holds.
pub(crate) fn holding(predicate: &Row) -> Lanes {
    matching(predicate, |value| value & 1 == 1)
}

#[inline]
pub(crate) fn copy(to: &mut Row, from: &Row, lanes: Lanes) {
    if lanes == ALL_LANES {
        *to = *from;
    } else {
        each(lanes).for_each(|lane| to[lane] = from[lane]);
    }
}
