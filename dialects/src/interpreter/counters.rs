//! The counters of a parallel loop.

use super::{Datum, Machine, Points, Run, require};

/// The counters of a loop over a box with steps, in row-major order.
pub(crate) struct Counters {
    lower: Vec<i64>,
    steps: Vec<i64>,
    trips: Points,
}

impl Counters {
    pub(crate) fn new(m: &Machine, lower: Vec<i64>, upper: &[i64], steps: Vec<i64>) -> Run<Self> {
        require!(steps.iter().all(|&step| step > 0), Undefined, "has steps of {steps:?}, which are not all positive");
        let count = |dim: usize| match lower[dim] < upper[dim] {
            true => upper[dim].abs_diff(lower[dim]).div_ceil(steps[dim] as u64).min(i64::MAX as u64) as i64,
            false => 0,
        };
        let trips = Points::new(&(0..steps.len()).map(count).collect::<Vec<_>>());
        m.foresee(trips.left())?;
        Ok(Self { lower, steps, trips })
    }

    pub(crate) fn advance(&mut self) -> Option<Vec<Datum>> {
        let counter = |(dim, trip): (usize, &i64)| self.lower[dim].wrapping_add(trip.wrapping_mul(self.steps[dim]));
        Some(self.trips.advance()?.iter().enumerate().map(counter).map(Datum::index).collect())
    }
}
