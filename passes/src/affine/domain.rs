//! Where an op runs: what the loops and branches around it say about the values that it sees.

use ptxir_core::interfaces::Loop;
use ptxir_core::{Ir, Op, Trait, Value};
use ptxir_dialects::affine::{For, If, Parallel};
use ptxir_dialects::arith::{AndI, CmpI, IntPredicate};
use ptxir_dialects::scf;

use super::index::{Condition, Reader, Var, is_word, variable};
use super::range::Range;
use super::sets::Set;

/// A set that holds the values of every run of the op.
pub(super) fn domain(ir: &Ir, op: Op) -> Set<Var> {
    let (mut set, reader) = (Set::default(), Reader::analysing(ir));
    for (inner, outer) in ir.ancestors(op).zip(ir.ancestors(op).skip(1)) {
        let is_first_region = ir.parent_region(inner) == ir.regions(outer).first().copied();
        let mut branch = |conditions: Vec<Condition>, is_complete: bool| match is_first_region {
            true => set.extend(conditions),
            false if is_complete => set.exclude(&conditions),
            false => {}
        };
        if ir.has_trait(outer, Trait::Isolated) {
            break;
        } else if let Some(test) = ir.cast::<If>(outer) {
            branch(reader.set(test.condition(ir), test.point(ir)), true);
        } else if let Some(test) = ir.cast::<scf::If>(outer) {
            let conjuncts = conjuncts(ir, test.condition(ir));
            branch(conjuncts.iter().flatten().cloned().collect(), conjuncts.iter().all(Option::is_some));
        } else {
            for (counter, range) in ranges(reader, ir, outer) {
                set.extend(range.takes(&variable(counter)));
            }
        }
    }
    set
}

/// Each counter of a loop, with its range. A step that is not known counts as 1, which leaves out no value.
pub(super) fn ranges(reader: Reader, ir: &Ir, op: Op) -> Vec<(Value, Range)> {
    let plain = |lower, upper, step| Range {
        lower: reader.values(&[lower]),
        upper: reader.values(&[upper]),
        step: ir.constant_int(step).unwrap_or(1),
    };
    let range = |dim: usize| match op {
        _ if let Some(op) = ir.cast::<For>(op) => Range {
            lower: reader.map(op.lower_map(ir), op.lower_operands(ir)),
            upper: reader.map(op.upper_map(ir), op.upper_operands(ir)),
            step: op.step(ir),
        },
        _ if let Some(op) = ir.cast::<Parallel>(op) => {
            let [lower, upper] = op.bounds(ir).map(|side| reader.map(&side.maps[dim], &side.operands));
            Range { lower, upper, step: op.steps(ir)[dim].as_int(ir).unwrap_or(1) }
        }
        _ if let Some(op) = ir.cast::<scf::Parallel>(op) => {
            plain(op.lower(ir)[dim], op.upper(ir)[dim], op.step(ir)[dim])
        }
        _ => plain(ir.operands(op)[0], ir.operands(op)[1], ir.operands(op)[2]),
    };
    counters(ir, op).iter().enumerate().map(|(dim, &counter)| (counter, range(dim))).collect()
}

/// The counters of a loop, which grow from trip to trip in lexicographic order. Other ops have none.
pub(super) fn counters(ir: &Ir, op: Op) -> &[Value] {
    let count = match ir.cast::<scf::For>(op) {
        Some(op) if !op.is_unsigned(ir) && is_word(ir, op.induction(ir)) => 1,
        _ if ir.is::<For>(op) => 1,
        _ if ir.is::<Parallel>(op) || ir.is::<scf::Parallel>(op) => usize::MAX,
        _ => return &[],
    };
    let arguments = ir.entry_block(ir.regions(op)[0]).map_or(&[][..], |block| ir.arguments(block));
    &arguments[..count.min(arguments.len())]
}

/// Whether an op inside may run more than once for one run of this one.
pub(super) fn repeats(ir: &Ir, op: Op) -> bool {
    let has_branches = |&region: &_| ir.blocks(region).nth(1).is_some();
    ir.interface::<Loop>(op).is_some()
        || !ir.has_trait(op, Trait::RecursiveEffects)
        || ir.regions(op).iter().any(has_branches)
}

/// The comparisons that a condition is the conjunction of. One that sets cannot express is `None`.
fn conjuncts(ir: &Ir, condition: Value) -> Vec<Option<Condition>> {
    const MOST: usize = 16;
    let (mut pending, mut found) = (vec![condition], Vec::new());
    while let Some(value) = pending.pop() {
        match ir.producer::<AndI>(value).filter(|_| pending.len() + found.len() < MOST) {
            Some(both) => pending.extend(ir.operands(both)),
            None => found.push(ir.producer::<CmpI>(value).and_then(|test| comparison(ir, test))),
        }
    }
    found
}

fn comparison(ir: &Ir, test: CmpI) -> Option<Condition> {
    let [lhs, rhs] = [test.lhs(ir), test.rhs(ir)].map(|value| Reader::analysing(ir).value(value));
    Some(match test.predicate(ir) {
        _ if !is_word(ir, test.lhs(ir)) => return None,
        IntPredicate::Eq => lhs.equals(rhs),
        IntPredicate::Ne => (&lhs - &rhs).max(rhs - lhs).at_least(1),
        IntPredicate::Slt => lhs.below(rhs),
        IntPredicate::Sle => rhs.at_least(lhs),
        IntPredicate::Sgt => rhs.below(lhs),
        IntPredicate::Sge => lhs.at_least(rhs),
        _ => return None,
    })
}
