//! The order of a graph's nodes: a list schedule that runs backwards from the sink.

use std::collections::BinaryHeap;

use ptxir_core::interfaces::{Effect, EffectKind};
use ptxir_core::{Ir, Op};
use ptxir_dialects::loops::{End, Range};
use ptxir_dialects::memref::is_shared;
use rustc_hash::FxHashMap;

use super::graph::Nodes;
use super::scopes::Scopes;

/// Among the nodes that could come next in one loop, a lower rank comes earlier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Buffer,
    SharedBuffer,
    Loop,
    /// Loads start early, so that many are in flight at once.
    Load,
    Plain,
    Store,
}

fn rank(ir: &Ir, op: Op) -> Rank {
    if ir.is::<End>(op) {
        return Rank::Loop;
    }
    let of_effect = |effect: &Effect| match effect.kind {
        EffectKind::Allocate if effect.on.is_some_and(|buffer| is_shared(ir, ir.ty(buffer))) => Rank::SharedBuffer,
        EffectKind::Allocate => Rank::Buffer,
        EffectKind::Read => Rank::Load,
        _ => Rank::Store,
    };
    ir.effects(op).and_then(|effects| effects.iter().map(of_effect).max()).unwrap_or(Rank::Plain)
}

/// All nodes but the sink, with each loop's nodes between its range and its end. A range comes as late as it can.
pub(super) fn schedule(ir: &Ir, Nodes(nodes): &Nodes, scopes: &Scopes) -> Vec<Op> {
    let mut waiting_users = vec![0; nodes.len()];
    nodes.iter().flat_map(|node| &node.inputs).for_each(|&input| waiting_users[input] += 1);
    let mut ready: FxHashMap<usize, BinaryHeap<(Rank, usize, usize)>> = FxHashMap::default();
    let sink = nodes.len() - 1;
    let (mut order, mut entered, mut taken) = (Vec::with_capacity(nodes.len()), vec![sink], sink);
    loop {
        for &input in &nodes[taken].inputs {
            waiting_users[input] -= 1;
            let node = &nodes[input];
            if waiting_users[input] == 0 && !ir.is::<Range>(node.op) {
                ready.entry(scopes.of_node[input]).or_default().push((rank(ir, node.op), node.position, input));
            }
        }
        let scope = *entered.last().expect("the top level is never left");
        taken = match ready.get_mut(&scope).and_then(BinaryHeap::pop) {
            Some((_, _, node)) => node,
            None if scope == sink => break,
            None => {
                entered.pop();
                scopes.range_of[&scope]
            }
        };
        if scopes.range_of.contains_key(&taken) {
            entered.push(taken);
        }
        order.push(nodes[taken].op);
    }
    order.reverse();
    order
}
