//! Which ops of a block must stay between two loops that are to be brought together.

use std::rc::Rc;

use ptxir_core::{Ir, Op};
use rustc_hash::FxHashSet;

use super::access::Access;
use super::dependence::Dependences;
use super::obstacle::{Obstacle, describe};

/// What an op, with all that it holds, shares with its neighbours.
pub(super) struct Footprint {
    pub(super) op: Op,
    pub(super) accesses: Vec<Access>,
    producers: FxHashSet<Op>,
}

impl Footprint {
    pub(super) fn of(ir: &Ir, dependences: &Dependences, op: Op) -> Self {
        let used = ir.walk(op).flat_map(|inner| ir.operands(inner));
        Self {
            op,
            accesses: dependences.accesses(ir, op),
            producers: used.filter_map(|&it| ir.defining_op(it)).collect(),
        }
    }

    fn needs_no_result_of(&self, ir: &Ir, earlier: &Self) -> Result<(), Obstacle> {
        match self.producers.contains(&earlier.op) {
            true => Err(Obstacle::Other(format!("it needs the result of {}", describe(ir, earlier.op)))),
            false => Ok(()),
        }
    }

    fn may_pass(&self, ir: &Ir, dependences: &Dependences, earlier: &Self) -> Result<(), Obstacle> {
        self.needs_no_result_of(ir, earlier)?;
        dependences.keep_apart(ir, [&earlier.accesses, &self.accesses], None)
    }
}

/// Walks back from an op, and gathers those that must stay before it.
pub(super) struct Prerequisites<'a> {
    last: &'a Footprint,
    /// Each with the final link of a chain that leads from it to `last`.
    found: Vec<(&'a Footprint, Rc<Obstacle>)>,
}

impl<'a> Prerequisites<'a> {
    pub(super) fn of(last: &'a Footprint) -> Self {
        Self { last, found: Vec::new() }
    }

    /// Takes in the next op on the way back. Fails if the last op needs its result, or some op must stay between them.
    pub(super) fn visit(&mut self, ir: &Ir, dependences: &Dependences, op: &'a Footprint) -> Result<(), Rc<Obstacle>> {
        let verdict = self.last.needs_no_result_of(ir, op).map_err(Rc::new).and_then(|()| {
            let between = self.found.iter().rev().find(|(later, _)| later.may_pass(ir, dependences, op).is_err());
            between.map_or(Ok(()), |(_, link)| Err(link.clone()))
        });
        let link = verdict.clone().and_then(|()| self.last.may_pass(ir, dependences, op).map_err(Rc::new));
        self.found.extend(link.err().map(|link| (op, link)));
        verdict
    }
}

/// The ops, given in their order, that must stay after `first`.
pub(super) fn dependents<'a>(
    ir: &Ir,
    dependences: &Dependences,
    first: &'a Footprint,
    later: impl Iterator<Item = &'a Footprint>,
) -> Vec<Op> {
    let mut found = vec![first];
    for op in later {
        if found.iter().rev().any(|earlier| op.may_pass(ir, dependences, earlier).is_err()) {
            found.push(op);
        }
    }
    found[1..].iter().map(|footprint| footprint.op).collect()
}
