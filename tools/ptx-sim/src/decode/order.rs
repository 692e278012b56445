//! Ranks instructions so that running the lowest rank first makes divergent lanes meet again.
//!
//! The order is topological, with each loop in one piece: lanes that skip a branch or leave a loop wait at a higher
//! rank until the others arrive, however the compiler laid the blocks out.

use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::program::{Control, Instruction, Op};

/// Loops nested deeper than this keep the order of the text, which bounds the work at this many passes.
const MAX_LOOP_DEPTH: usize = 32;

pub(super) fn assign_ranks(code: &mut [Instruction]) {
    let starts = block_starts(code);
    let span = |block: usize| starts[block]..starts.get(block + 1).copied().unwrap_or(code.len());
    let mut graph = DiGraph::<(), ()>::new();
    let blocks: Vec<_> = starts.iter().map(|_| graph.add_node(())).collect();
    for &block in &blocks {
        let end = span(block.index()).end;
        let last = &code[end - 1];
        let next = (end < code.len() && (last.guard.is_some() || !ends_block(&last.op))).then_some(&end);
        for target in targets(&last.op).iter().chain(next) {
            graph.add_edge(block, blocks[starts.partition_point(|start| start < target)], ());
        }
    }
    let order: Vec<usize> = loop_order(&graph).into_iter().flat_map(|block| span(block.index())).collect();
    for (rank, index) in order.into_iter().enumerate() {
        code[index].rank = rank as u32;
    }
}

fn targets(op: &Op) -> &[usize] {
    match op {
        Op::Control(Control::Branch(target)) => std::slice::from_ref(target),
        Op::Control(Control::BranchTable { targets, .. }) => targets,
        _ => &[],
    }
}

fn ends_block(op: &Op) -> bool {
    !targets(op).is_empty() || matches!(op, Op::Control(Control::Return | Control::Exit | Control::Trap))
}

fn block_starts(code: &[Instruction]) -> Vec<usize> {
    let mut starts = vec![0];
    for (index, instruction) in code.iter().enumerate() {
        starts.extend(targets(&instruction.op));
        starts.extend((ends_block(&instruction.op) && index + 1 < code.len()).then_some(index + 1));
    }
    starts.sort_unstable();
    starts.dedup();
    starts
}

fn loop_order(graph: &DiGraph<(), ()>) -> Vec<NodeIndex> {
    let mut order = Vec::new();
    let mut pending: Vec<_> = kosaraju_scc(graph).into_iter().map(|component| (component, 0)).collect();
    while let Some((mut component, depth)) = pending.pop() {
        component.sort_unstable();
        if component.len() == 1 || depth == MAX_LOOP_DEPTH {
            order.extend(component);
            continue;
        }
        let is_entry = |&block: &NodeIndex| {
            block.index() == 0
                || graph.neighbors_directed(block, Incoming).any(|from| component.binary_search(&from).is_err())
        };
        let header = component.iter().position(is_entry).unwrap_or(0);
        order.push(component.remove(header));
        pending.extend(components(graph, &component).into_iter().map(|inner| (inner, depth + 1)));
    }
    order
}

/// The strongly connected components among `blocks`, last first.
fn components(graph: &DiGraph<(), ()>, blocks: &[NodeIndex]) -> Vec<Vec<NodeIndex>> {
    let mut part = DiGraph::<NodeIndex, ()>::new();
    let nodes: FxHashMap<_, _> = blocks.iter().map(|&block| (block, part.add_node(block))).collect();
    for block in blocks {
        for &to in graph.neighbors(*block).filter_map(|to| nodes.get(&to)) {
            part.add_edge(nodes[block], to, ());
        }
    }
    kosaraju_scc(&part).into_iter().map(|component| component.into_iter().map(|node| part[node]).collect()).collect()
}
