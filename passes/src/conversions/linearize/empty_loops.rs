//! Keeps loads and divisions inside the loops that may be empty, when nothing else needs them.

use ptxir_core::interfaces::EffectKind;
use ptxir_core::{Attr, Ir, Op, Result, Trait, Value, View};
use ptxir_dialects::loops::{End, Range};
use rustc_hash::FxHashMap;

use super::graph::{Node, Nodes};
use super::scopes::Scopes;
use crate::utils::{Origin, origin, roots};

#[derive(Clone, Copy, PartialEq)]
enum Mobility {
    /// It stays where its operands put it.
    Fixed,
    /// It may not run where it is not needed.
    Unsafe,
    /// It may run anywhere, but uses an unsafe node.
    Follows,
}

pub(super) fn keep_unsafe_nodes_in(ir: &Ir, Nodes(nodes): &Nodes, scopes: &mut Scopes) -> Result<()> {
    let may_be_empty = |scopes: &Scopes, end: usize| {
        let extent = Range::unchecked(nodes[scopes.range_of[&end]].op).extent(ir);
        ir.constant_int(extent).is_none_or(|trips| trips <= 0)
    };
    if !scopes.range_of.keys().any(|&end| may_be_empty(scopes, end)) {
        return Ok(());
    }
    let mobility = mobilities(ir, nodes);
    let hoisted = scopes.of_node.clone();

    // Backwards, each goes into the innermost such loop that holds all its users.
    let mut scope_of_users: Vec<Option<usize>> = vec![None; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Some(users) = scope_of_users[index].filter(|_| mobility[index] != Mobility::Fixed) {
            let deepest = scopes.between(users, hoisted[index]).find(|&end| may_be_empty(scopes, end));
            scopes.of_node[index] = deepest.unwrap_or(hoisted[index]);
        }
        let used_in = if ir.is::<End>(node.op) { index } else { scopes.of_node[index] };
        for &input in &node.inputs {
            let common = &mut scope_of_users[input];
            *common = Some(common.map_or(used_in, |other| scopes.common_scope(other, used_in)));
        }
    }
    // Forwards, a follower comes out again as far as its operands let it.
    for (index, node) in nodes.iter().enumerate().filter(|&(index, _)| mobility[index] == Mobility::Follows) {
        scopes.of_node[index] =
            node.inputs.iter().map(|&input| scopes.of_results(input)).fold(hoisted[index], usize::min);
    }
    check_rereads(ir, nodes, scopes, &hoisted)
}

fn mobilities(ir: &Ir, nodes: &[Node]) -> Vec<Mobility> {
    let mut all: Vec<Mobility> = Vec::with_capacity(nodes.len());
    for Node { op, inputs, .. } in nodes {
        let only_reads = ir.effects(*op).is_some_and(|all| all.iter().all(|effect| effect.kind == EffectKind::Read));
        all.push(if !only_reads || ir.walk(*op).any(|inner| ir.has_trait(inner, Trait::Convergent)) {
            Mobility::Fixed
        } else if !ir.is_speculatable(*op) {
            Mobility::Unsafe
        } else if inputs.iter().any(|&input| all[input] != Mobility::Fixed) {
            Mobility::Follows
        } else {
            Mobility::Fixed
        });
    }
    all
}

/// What an effect touches, as far as it can be told apart from other memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Buffer(Value),
    Global(Attr),
    Unknown,
    /// Stands for all places: a loop has it once it writes any.
    Any,
}

fn places(ir: &Ir, memref: Option<Value>) -> Vec<Place> {
    let place = |root| match origin(ir, root) {
        Origin::Unknown => Place::Unknown,
        Origin::Global(name) => Place::Global(name),
        _ => Place::Buffer(root),
    };
    memref.map_or(vec![Place::Unknown], |memref| roots(ir, memref).into_iter().map(place).collect())
}

/// A load that is kept in a loop runs on every trip. That gives the same value only if the loop does not write it.
fn check_rereads(ir: &Ir, nodes: &[Node], scopes: &Scopes, hoisted: &[usize]) -> Result<()> {
    let mut writers: FxHashMap<(usize, Place), Op> = FxHashMap::default();
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| !ir.is::<Range>(node.op) && !ir.is::<End>(node.op))
    {
        // A write to nothing in particular is an assertion or a barrier.
        let written: Vec<Place> = ir.effects(node.op).map_or(vec![Place::Unknown], |effects| {
            let writes = effects.iter().filter(|effect| effect.kind == EffectKind::Write && effect.on.is_some());
            writes.flat_map(|effect| places(ir, effect.on)).collect()
        });
        for end in scopes.between(scopes.of_node[index], nodes.len() - 1) {
            writers.extend(written.iter().flat_map(|&place| [place, Place::Any]).map(|place| ((end, place), node.op)));
        }
    }
    for (index, node) in nodes.iter().enumerate() {
        let Some(outermost) = scopes.between(scopes.of_node[index], hoisted[index]).last() else { continue };
        let read = ir.effects(node.op).into_iter().flatten().flat_map(|effect| places(ir, effect.on));
        let mut conflicts =
            read.flat_map(|place| [if place == Place::Unknown { Place::Any } else { place }, Place::Unknown]);
        if let Some(&writer) = conflicts.find_map(|place| writers.get(&(outermost, place))) {
            let message = "reads what a loop writes, and that loop may be empty: list the value in the range's 'after' to \
                           read it once, or make it depend on the index to read it on every trip";
            return Err(ir.error(node.op, message).with_note(ir.location(writer), "the loop writes here"));
        }
    }
    Ok(())
}
