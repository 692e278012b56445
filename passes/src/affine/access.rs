//! The reads and writes inside an op, and when two of them touch one cell.

use std::rc::Rc;

use ptxir_core::{Block, Ir, Op, Value};
use rustc_hash::FxHashMap;

use super::domain::{counters, domain};
use super::index::{Condition, Index, Part, Var, two_trips};
use super::place::Place;
use super::sets::Set;
use crate::analysis::Aliases;
use crate::analysis::aliases::{Sources, behind};
use crate::utils::{Origin, origin};

/// The one order that all pairs of runs meet.
pub(super) const ANY_ORDER: &[Vec<Condition>] = &[Vec::new()];

/// One read or write.
pub(super) struct Access {
    pub(super) op: Op,
    pub(super) writes: bool,
    /// `None` if it may be any cell of the sources.
    pub(super) place: Option<Place>,
    pub(super) sources: Sources,
    /// The memref that it goes through, behind all views.
    pub(super) buffer: Option<Value>,
    domain: Rc<Set<Var>>,
}

/// The pairs of runs in which two accesses touch one cell.
#[derive(Clone, Debug)]
pub(super) struct Conflict {
    pub(super) runs: Set<Var>,
    /// Whether the cells could be compared. If not, `runs` may have more pairs than do.
    pub(super) is_precise: bool,
}

/// Whether a value may differ between two points of one run of `scope`.
pub(super) fn varies(ir: &Ir, value: Value, scope: Op) -> bool {
    const PATIENCE: usize = 32;
    let mut pending = smallvec::SmallVec::<[Value; 4]>::from_elem(value, 1);
    for _ in 0..PATIENCE {
        let Some(value) = pending.pop() else { return false };
        match ir.defining_op(value) {
            _ if !ir.is_defined_inside(value, scope) => {}
            Some(op) if is_plain(ir, op) => pending.extend_from_slice(ir.operands(op)),
            _ => return true,
        }
    }
    true
}

/// Whether the op only computes results from operands, so that it can be repeated or dropped.
pub(super) fn is_plain(ir: &Ir, op: Op) -> bool {
    ir.regions(op).is_empty() && !ir.results(op).is_empty() && ir.is_effect_free(op)
}

impl Access {
    /// The accesses of the op and of all that it holds, in program order.
    pub(super) fn all(ir: &Ir, aliases: &Aliases, root: Op) -> Vec<Self> {
        let mut domains: FxHashMap<Option<Block>, Rc<Set<Var>>> = FxHashMap::default();
        let touches = ir.walk(root).flat_map(|op| aliases.touches(ir, op).into_iter().map(move |touch| (op, touch)));
        touches
            .map(|(op, touch)| Self {
                op,
                writes: touch.writes,
                place: touch.within.and_then(|memref| Place::of(ir, op, memref)),
                sources: touch.sources,
                buffer: touch.through.and_then(|memref| behind(ir, memref).last()),
                domain: domains.entry(ir.parent_block(op)).or_insert_with(|| Rc::new(domain(ir, op))).clone(),
            })
            .collect()
    }

    /// Whether the two name one cell wherever both are in scope.
    pub(super) fn is_same_cell(&self, other: &Self) -> bool {
        self.place.as_ref().zip(other.place.as_ref()).is_some_and(|(a, b)| a.is_same(b))
    }

    /// The runs in which this access and `other` touch one cell, unless there are plainly none.
    ///
    /// Both are seen in one trip of the loops around `scope`. What varies inside it has a twin for `other`.
    /// Only the runs that meet one of `orders` count, but the others are not taken out.
    pub(super) fn conflict(
        &self,
        other: &Self,
        ir: &Ir,
        aliases: &Aliases,
        scope: Option<Op>,
        orders: &[Vec<Condition>],
    ) -> Option<Conflict> {
        if !aliases.may_meet(ir, &self.sources, &other.sources) {
            return None;
        }
        let is_varying = |value| scope.is_some_and(|scope| varies(ir, value, scope));
        let has_twin = |var: Var| matches!(var.part, Part::Subscript(_)) || is_varying(var.value);
        let later = |var: Var| if has_twin(var) { var.twin() } else { var };
        let is_allocation = |buffer| origin(ir, buffer) == Origin::Allocation;
        let is_one = |a: Value, b: Value| a == b && (!is_varying(a) || is_allocation(a));

        let places = self.place.as_ref().zip(other.place.as_ref());
        let (mut gaps, mut needs_ranges): (Option<Vec<Index>>, bool) = (None, true);
        if let Some((a, b)) = places {
            if is_one(a.base, b.base) && a.is_injective(ir, aliases) {
                gaps = Some(a.subscripts.iter().zip(&b.subscripts).map(|(a, b)| a - b.renamed(&later)).collect());
                needs_ranges = a.memref != a.base || b.memref != b.base;
            } else if let Some((a, b)) =
                a.address(ir).zip(b.address(ir)).filter(|(a, b)| is_one(a.0, b.0) && a.1 == b.1)
            {
                gaps = Some(vec![a.2 - b.2.renamed(&later)]);
            }
        }
        // Most pairs end here, before any set is built.
        let zeros = gaps.as_deref().unwrap_or_default();
        let is_impossible = |condition: &Condition| zeros.iter().any(|zero| condition.fails_where(zero));
        if zeros.iter().any(|gap| gap.as_constant().is_some_and(|gap| gap != 0))
            || orders.iter().all(|order| order.iter().any(is_impossible))
        {
            return None;
        }

        let mut runs = other.domain.renamed(&later);
        runs.intersect(Set::clone(&self.domain));
        if let Some((a, b)) = places.filter(|_| needs_ranges && gaps.is_some()) {
            runs.extend(a.in_range.iter().cloned().chain(b.in_range.iter().map(|each| each.renamed(&later))));
        }
        // Each run of an allocation makes another buffer.
        let own =
            self.buffer.filter(|&buffer| other.buffer == Some(buffer) && is_allocation(buffer) && is_varying(buffer));
        let loops = own.and_then(|buffer| ir.defining_op(buffer)).into_iter().flat_map(|op| ir.ancestors(op));
        for &counter in loops.flat_map(|op| counters(ir, op)).filter(|&&counter| is_varying(counter)) {
            let (first, second) = two_trips(counter);
            runs.extend([first.equals(second)]);
        }
        let is_computed = |var: Var| var.is_twin && var.part == Part::Whole && ir.defining_op(var.value).is_some();
        let is_precise = gaps.as_ref().is_some_and(|gaps| gaps.iter().all(|gap| !gap.any_var(is_computed)));
        gaps.into_iter().flatten().for_each(|gap| runs.keep_zeros(gap));
        Some(Conflict { runs, is_precise })
    }

    /// Whether the two may touch one cell, in any trips of the loops inside `scope`.
    pub(super) fn may_overlap(&self, other: &Self, ir: &Ir, aliases: &Aliases, scope: Option<Op>) -> bool {
        self.conflict(other, ir, aliases, scope, ANY_ORDER).is_some_and(|conflict| !conflict.runs.rules_out(&[]))
    }
}
