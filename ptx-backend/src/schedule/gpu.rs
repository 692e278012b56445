//! The numbers that all cost models have of the GPU, and their rounding.

pub(super) const WARP: i64 = 32;
/// The multiprocessors of the largest target.
pub(super) const MULTIPROCESSORS: i64 = 132;

pub(super) fn power_of_two_above(count: i64) -> i64 {
    (count.max(1) as u64).next_power_of_two() as i64
}

pub(super) fn ceil_div(count: i64, size: i64) -> i64 {
    (count + size - 1) / size
}
