//! Keeps loads and divisions inside the loops that may be empty, when nothing else needs them.

use ptxir_core::interfaces::EffectKind;
use ptxir_core::{Builder, Ir, Mapping, Op, Result, Trait, View};
use ptxir_dialects::loops::{End, Graph, Range};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::graph::{Node, Nodes};
use super::scopes::Scopes;
use super::writers::Writers;
use crate::utils::substitute;

#[derive(Clone, Copy, PartialEq)]
enum Mobility {
    /// It stays where its operands put it.
    Fixed,
    /// It may not run where it is not needed.
    Unsafe,
    /// It may run anywhere, but uses an unsafe node.
    Follows,
}

/// The scopes that a node, or else each copy of it, runs in. None of them holds another.
type Homes = SmallVec<[usize; 2]>;

fn may_be_empty(ir: &Ir, range: Range) -> bool {
    ir.constant_int(range.extent(ir)).is_none_or(|trips| trips <= 0)
}

/// Gives each such loop its own copy of the unsafe nodes that it shares with others.
pub(super) fn copy_shared_nodes(ir: &mut Ir, graph: Graph) -> Result<()> {
    if ir.children(graph).filter_map(|op| ir.cast(op)).filter(|&range| may_be_empty(ir, range)).nth(1).is_none() {
        return Ok(());
    }
    let nodes = Nodes::of(ir, graph)?;
    let (scopes, Nodes(nodes)) = (Scopes::of(ir, &nodes)?, nodes);
    let (writers, top) = (Writers::of(ir, &nodes, &scopes), nodes.len() - 1);
    // A later copy of a load would see what the graph writes in between.
    let homes = homes(ir, &nodes, &scopes, |op| writers.seen_by(ir, op, top).is_none());
    let mut copies: FxHashMap<(usize, usize), Op> = FxHashMap::default();
    for (index, node) in nodes.iter().enumerate() {
        for &home in &homes[index] {
            let mut mapping = Mapping::new();
            for &input in node.inputs.iter().filter(|&&input| homes[input].len() > 1) {
                let mut around = scopes.between(if ir.is::<End>(node.op) { index } else { home }, top);
                let copy =
                    around.find_map(|end| copies.get(&(input, end))).expect("an input has a home around each use");
                mapping.insert_all(ir.results(nodes[input].op), ir.results(*copy));
            }
            if homes[index].len() > 1 {
                copies.insert((index, home), Builder::before(ir, node.op).insert_clone(node.op, &mut mapping));
            } else {
                substitute(ir, &[node.op], &mapping)?;
            }
        }
    }
    Ok(())
}

pub(super) fn keep_unsafe_nodes_in(ir: &Ir, Nodes(nodes): &Nodes, scopes: &mut Scopes) -> Result<()> {
    if !scopes.end_of.keys().any(|&range| may_be_empty(ir, Range::unchecked(nodes[range].op))) {
        return Ok(());
    }
    let (homes, writers) = (homes(ir, nodes, scopes, |_| false), Writers::of(ir, nodes, scopes));
    for (index, node) in nodes.iter().enumerate() {
        // A load that is kept in a loop runs on every trip, which gives the same value only if the loop does not write it.
        let outermost = scopes.between(homes[index][0], scopes.of_node[index]).last();
        if let Some(writer) = outermost.and_then(|end| writers.seen_by(ir, node.op, end)) {
            let message = "reads what a loop writes, and that loop may be empty: list the value in the range's 'after' to \
                           read it once, or make it depend on the index to read it on every trip";
            return Err(ir.error(node.op, message).with_note(ir.location(writer), "the loop writes here"));
        }
        scopes.of_node[index] = homes[index][0];
    }
    Ok(())
}

fn homes(ir: &Ir, nodes: &[Node], scopes: &Scopes, may_copy: impl Fn(Op) -> bool) -> Vec<Homes> {
    let mobility = mobilities(ir, nodes);
    let mut homes: Vec<Homes> = scopes.of_node.iter().map(|&scope| smallvec![scope]).collect();

    // Backwards, each use asks for the innermost loop around it that may be empty.
    let mut used_in: Vec<Vec<usize>> = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        let hoisted = scopes.of_node[index];
        let is_guard = |end: &usize| may_be_empty(ir, Range::unchecked(nodes[scopes.range_of[end]].op));
        let guard = |scope| scopes.between(scope, hoisted).find(is_guard).unwrap_or(hoisted);
        let asked: FxHashSet<usize> = used_in[index].iter().copied().map(guard).collect();
        if !asked.is_empty() && !asked.contains(&hoisted) {
            let is_outermost = |&end: &usize| !scopes.between(end, hoisted).skip(1).any(|outer| asked.contains(&outer));
            homes[index] = asked.iter().copied().filter(is_outermost).collect();
            homes[index].sort_unstable();
        }
        if homes[index].len() > 1 && !may_copy(node.op) {
            let common = homes[index].iter().copied().reduce(|a, b| scopes.common_scope(a, b));
            homes[index] = common.map(guard).into_iter().collect();
        }
        for &input in node.inputs.iter().filter(|&&input| mobility[input] != Mobility::Fixed) {
            used_in[input].extend_from_slice(if ir.is::<End>(node.op) {
                std::slice::from_ref(&index)
            } else {
                &homes[index]
            });
        }
    }
    // Forwards, a follower comes out again as far as its operands let it.
    for (index, node) in nodes.iter().enumerate().filter(|&(index, _)| mobility[index] == Mobility::Follows) {
        if node.inputs.iter().all(|&input| homes[input].len() == 1) {
            let innermost = node.inputs.iter().map(|&input| homes[input][0]).fold(scopes.of_node[index], usize::min);
            homes[index] = smallvec![innermost];
        }
    }
    homes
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
