//! Putting definitions before uses in graph regions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ptxir_core::{Block, InsertPoint, Ir, Op, Result};
use rustc_hash::FxHashMap;

use crate::{Pass, pass};

pass! {
    /// Orders the ops of graph regions so that definitions come before uses, as far as cycles allow.
    TopologicalSort = "topological-sort" {}
}

impl Pass for TopologicalSort {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        // The order in an unknown op's region may mean something.
        let regions = ir.walk(root).filter(|&op| ir.is_registered(op)).flat_map(|op| ir.regions(op));
        let graphs = regions.filter(|&&region| ir.is_graph_region(region));
        for block in graphs.filter_map(|&region| ir.entry_block(region)).collect::<Vec<_>>() {
            sort_topologically(ir, block);
        }
        Ok(())
    }
}

/// Orders a block so that each op follows those that it, or an op inside it, uses. Returns whether it had no cycle.
///
/// Of the ops that are ready, the one that came first goes next, so a sorted block stays as it is. When none is ready,
/// the first that is left goes next. The terminator stays last.
pub fn sort_topologically(ir: &mut Ir, block: Block) -> bool {
    let terminator = ir.terminator(block);
    let ops: Vec<Op> = ir.ops(block).filter(|&op| Some(op) != terminator).collect();
    let positions: FxHashMap<Op, usize> = ops.iter().copied().zip(0..).collect();
    let (mut users, mut awaited) = (vec![Vec::new(); ops.len()], vec![0usize; ops.len()]);
    for (user, &op) in ops.iter().enumerate() {
        let producers = ir.walk(op).flat_map(|inner| ir.operands(inner)).filter_map(|&value| ir.defining_op(value));
        for &producer in producers.filter_map(|producer| positions.get(&producer)) {
            users[producer].push(user);
            awaited[user] += 1;
        }
    }
    let mut ready: BinaryHeap<_> = (0..ops.len()).filter(|&op| awaited[op] == 0).map(Reverse).collect();
    let (mut is_placed, mut first_left, mut is_acyclic) = (vec![false; ops.len()], 0, true);
    while first_left < ops.len() {
        is_acyclic &= !ready.is_empty();
        let Reverse(next) = ready.pop().unwrap_or(Reverse(first_left));
        ir.move_op(ops[next], InsertPoint::Before(ops[first_left]));
        is_placed[next] = true;
        for &user in &users[next] {
            awaited[user] -= 1;
            if awaited[user] == 0 && !is_placed[user] {
                ready.push(Reverse(user));
            }
        }
        first_left += is_placed[first_left..].iter().take_while(|&&placed| placed).count();
    }
    is_acyclic
}
