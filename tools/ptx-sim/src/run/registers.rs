//! One warp's registers for one function, and which of their values are undefined.
//!
//! Reading uninitialised memory is no fault in itself: correct kernels load padding and discard it. The value is
//! marked instead, the mark spreads to what is computed from it, and the fault comes when it has an effect.

use rustc_hash::FxHashMap;

use crate::lanes::{self, ALL_LANES, Lanes, Row, WARP_SIZE};
use crate::program::{Dependence, Formula, Predicate, Reg};

/// What a register holds before anything writes it; not zero, so that relying on it shows.
const JUNK: u64 = 0xdead_beef_dead_beef;

/// Where an undefined value came from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Memory { line: u32, address: u64 },
    Shuffle { line: u32, lane: usize },
    Call { line: u32 },
}

/// One lane of one register.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub bits: u64,
    pub undefined: Option<Origin>,
}

#[derive(Default)]
pub(super) struct Registers {
    /// Boxed, so that a result in all lanes is swapped in and not copied.
    #[expect(clippy::vec_box)]
    rows: Vec<Box<Row>>,
    undefined: Vec<Lanes>,
    /// Has an entry for each register and lane that `undefined` marks.
    origins: FxHashMap<(Reg, usize), Origin>,
}

impl Registers {
    pub(super) fn new(count: usize) -> Registers {
        let mut rows = vec![Box::new([JUNK; WARP_SIZE]); count];
        rows[Reg::CARRY.index()].fill(0);
        Registers { rows, undefined: vec![0; count], origins: FxHashMap::default() }
    }

    pub(super) fn is_allocated(&self) -> bool {
        !self.rows.is_empty()
    }

    pub(super) fn forget_undefined(&mut self) {
        if !self.origins.is_empty() {
            self.undefined.fill(0);
            self.origins.clear();
        }
    }

    #[inline]
    pub(super) fn row(&self, reg: Reg) -> &Row {
        &self.rows[reg.index()]
    }

    /// The row of `reg`, for the caller to give defined values to `lanes`.
    #[inline]
    pub(super) fn define(&mut self, reg: Reg, lanes: Lanes) -> &mut Row {
        self.undefined[reg.index()] &= !lanes;
        &mut self.rows[reg.index()]
    }

    #[inline]
    pub(super) fn write(&mut self, reg: Reg, values: &Row, lanes: Lanes) {
        lanes::copy(self.define(reg, lanes), values, lanes);
    }

    #[inline]
    pub(super) fn holding(&self, predicate: Predicate) -> Lanes {
        let lanes = lanes::holding(self.row(predicate.reg));
        if predicate.negated { !lanes } else { lanes }
    }

    #[inline]
    pub(super) fn undefined(&self, reg: Reg) -> Lanes {
        self.undefined[reg.index()]
    }

    pub(super) fn origin(&self, reg: Reg, lane: usize) -> Option<Origin> {
        lanes::contains(self.undefined(reg), lane).then(|| self.origins[&(reg, lane)])
    }

    pub(super) fn mark_undefined(&mut self, reg: Reg, lane: usize, origin: Origin) {
        self.undefined[reg.index()] |= 1 << lane;
        self.origins.insert((reg, lane), origin);
    }

    pub(super) fn get(&self, reg: Reg, lane: usize) -> Value {
        Value { bits: self.row(reg)[lane], undefined: self.origin(reg, lane) }
    }

    pub(super) fn set(&mut self, reg: Reg, lane: usize, value: Value) {
        self.define(reg, 1 << lane)[lane] = value.bits;
        if let Some(origin) = value.undefined {
            self.mark_undefined(reg, lane, origin);
        }
    }

    #[inline]
    fn evaluate(&self, formula: &Formula, lanes: Lanes, result: &mut Row) {
        let [a, b, c, d] = formula.sources;
        (formula.evaluate)([self.row(a), self.row(b), self.row(c), self.row(d)], lanes, result);
    }

    #[inline]
    fn undefined_sources(&self, formula: &Formula) -> Lanes {
        formula.sources.iter().fold(0, |all, &source| all | self.undefined(source))
    }

    #[inline]
    pub(super) fn compute(&mut self, formula: &Formula, lanes: Lanes, scratch: &mut Box<Row>) {
        if self.undefined_sources(formula) & lanes != 0 {
            return self.compute_many(std::slice::from_ref(formula), lanes);
        }
        self.evaluate(formula, lanes, scratch);
        if lanes == ALL_LANES {
            self.undefined[formula.destination.index()] = 0;
            std::mem::swap(&mut self.rows[formula.destination.index()], scratch);
        } else {
            self.write(formula.destination, scratch, lanes);
        }
    }

    /// Computes up to four formulas, then writes their results.
    pub(super) fn compute_many(&mut self, formulas: &[Formula], lanes: Lanes) {
        let mut results = [[0; WARP_SIZE]; 4];
        for (formula, result) in formulas.iter().zip(&mut results) {
            self.evaluate(formula, lanes, result);
        }
        let suspects = formulas.iter().fold(0, |all, formula| all | self.undefined_sources(formula)) & lanes;
        let marks = if suspects == 0 { Vec::new() } else { self.spread(formulas, suspects) };
        for (formula, result) in formulas.iter().zip(&results) {
            self.write(formula.destination, result, lanes);
        }
        marks.into_iter().for_each(|(reg, lane, origin)| self.mark_undefined(reg, lane, origin));
    }

    /// The results that are undefined, among `lanes`.
    #[cold]
    fn spread(&self, formulas: &[Formula], lanes: Lanes) -> Vec<(Reg, usize, Origin)> {
        let origin = |formula: &Formula, lane| {
            let values = formula.sources.map(|source| self.get(source, lane));
            let is = |value: Value, truth: bool| value.undefined.is_none() && (value.bits & 1 == 1) == truth;
            match formula.dependence {
                Dependence::Selected => values[2].undefined.or(values[usize::from(is(values[2], false))].undefined),
                Dependence::DecidedBy(truths)
                    if values.iter().zip(truths).any(|(&value, truth)| truth.is_some_and(|truth| is(value, truth))) =>
                {
                    None
                }
                _ => values.iter().find_map(|value| value.undefined),
            }
        };
        let results = formulas.iter().flat_map(|formula| lanes::each(lanes).map(move |lane| (formula, lane)));
        results.filter_map(|(formula, lane)| Some((formula.destination, lane, origin(formula, lane)?))).collect()
    }
}
