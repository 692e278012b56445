//! Proves that a selection picks the best point under a total order, so that any grouping finds the same one.
//!
//! Say that a later point beats an earlier one if an accumulator that holds the earlier takes the later. If the keys
//! always compare like those of the point last taken, and no three points beat each other in a circle, one point beats
//! all others, and it is the result. Both conditions are about how at most three points compare, so they are checked
//! exhaustively. The init is a point before all others.

use ptxir_core::Ir;
use ptxir_dialects::arith::AtomicKind;

use super::order_types::{Order, Rank, combinations, row};
use super::selection::{Key, Origin, Selection, Step};
use crate::map_reduce::Fold;

/// What it does to a fold when the first key is offered a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nans {
    /// They have their place in the order like other values.
    Ranked,
    /// Nothing: those points do not take part.
    Skipped,
    /// Nothing is taken from then on: only the points before the first NaN take part.
    Freeze,
    /// It is taken, and so is whatever follows: only the points from the last NaN on take part.
    Restart,
}

pub(super) struct Ranking {
    pub(super) selection: Selection,
    pub(super) nans: Nans,
}

impl Ranking {
    pub(super) fn prove(ir: &Ir, fold: &Fold, selection: Selection) -> Option<Self> {
        let float_key = selection.keys.first().filter(|key| key.order == Order::Float);
        let init = float_key.and_then(|key| ir.constant(fold.accumulators[key.accumulator].init.source)?.as_float(ir));
        let proof = Proof::new(&selection, init.is_none_or(f64::is_nan));
        let options = [Nans::Ranked, Nans::Skipped, Nans::Freeze, Nans::Restart];
        let nans = options[..if float_key.is_some() { 4 } else { 1 }].iter().copied().find(|&it| proof.holds(it))?;
        Some(Self { selection, nans })
    }

    /// The operation that the accumulator amounts to, if it compares only itself and is an integer, so that ties and
    /// positions make no difference.
    pub(super) fn as_monoid(&self, accumulator: usize) -> Option<AtomicKind> {
        let (&[Key { accumulator: key, order, .. }], [less, _, greater]) =
            (&self.selection.keys[..], &self.selection.steps[..])
        else {
            return None;
        };
        (key == accumulator && less.takes != greater.takes).then_some(match (order, less.takes) {
            (Order::Unsigned, true) => AtomicKind::MaxU,
            (Order::Unsigned, false) => AtomicKind::MinU,
            (_, true) => AtomicKind::MaxS,
            (_, false) => AtomicKind::MinS,
        })
    }

    /// Whether a candidate is taken, for each combination of order types.
    pub(super) fn table(&self) -> Vec<bool> {
        self.selection.steps.iter().map(|step| step.takes).collect()
    }
}

struct Proof<'a> {
    steps: &'a [Step],
    orders: Vec<Order>,
    /// Every tuple of ranks that the keys may have.
    points: Vec<Vec<Rank>>,
    may_start_as_nan: bool,
}

fn is_nan(keys: &[Rank]) -> bool {
    keys.first() == Some(&None)
}

impl<'a> Proof<'a> {
    fn new(selection: &'a Selection, may_start_as_nan: bool) -> Self {
        let orders: Vec<Order> = selection.keys.iter().map(|key| key.order).collect();
        let points = combinations(orders.iter().map(|order| order.ranks()));
        Self { steps: &selection.steps, orders, points, may_start_as_nan }
    }

    fn takes(&self, held: &[Rank], offered: &[Rank]) -> bool {
        self.steps[row(&self.orders, held, offered)].takes
    }

    fn next_keys(&self, held: &[Rank], offered: &[Rank]) -> Vec<Rank> {
        let origins = self.steps[row(&self.orders, held, offered)].keys.iter().enumerate();
        origins.map(|(key, &origin)| if origin == Origin::Offered { offered[key] } else { held[key] }).collect()
    }

    fn pairs(&self) -> impl Iterator<Item = (&[Rank], &[Rank])> {
        self.points.iter().flat_map(|held| self.points.iter().map(move |offered| (&held[..], &offered[..])))
    }

    fn holds(&self, nans: Nans) -> bool {
        // Where NaNs are filtered out, only the init can be one. After a restart, the first point is.
        let may_be_offered = |keys: &[Rank]| nans == Nans::Ranked || !is_nan(keys);
        let may_be_first = |keys: &[Rank]| may_be_offered(keys) || self.may_start_as_nan || nans == Nans::Restart;
        let keys_follow = |held: &[Rank], offered: &[Rank]| {
            self.next_keys(held, offered) == if self.takes(held, offered) { offered } else { held }
        };
        let is_filtered_rightly = |(held, offered): (&[Rank], &[Rank])| match nans {
            Nans::Freeze if is_nan(held) || is_nan(offered) => {
                !self.takes(held, offered) && is_nan(&self.next_keys(held, offered))
            }
            Nans::Skipped | Nans::Restart if is_nan(offered) && may_be_first(held) => {
                self.takes(held, offered) == (nans == Nans::Restart) && keys_follow(held, offered)
            }
            _ => true,
        };
        let is_ordered = |(first, second): (&[Rank], &[Rank])| {
            let second_wins = self.takes(first, second);
            let closes_circle =
                |third: &[Rank]| self.takes(second, third) == second_wins && self.takes(first, third) != second_wins;
            keys_follow(first, second) && !self.points.iter().any(|third| may_be_offered(third) && closes_circle(third))
        };
        self.pairs().all(is_filtered_rightly)
            && self.pairs().filter(|(first, second)| may_be_first(first) && may_be_offered(second)).all(is_ordered)
    }
}
