//! The loop that each node of a graph runs in.

use ptxir_core::{Ir, NESTING_LIMIT, Result, ensure};
use ptxir_dialects::loops::{End, Range};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::Nodes;

/// A loop is named by the node that ends it, and the top level by the sink. An inner loop has the smaller name.
pub(super) struct Scopes {
    /// The scope of each node. A range and its end are in the scope around their loop.
    pub(super) of_node: Vec<usize>,
    /// The range node of each end node.
    pub(super) range_of: FxHashMap<usize, usize>,
    /// The end node of each range node.
    pub(super) end_of: FxHashMap<usize, usize>,
}

impl Scopes {
    pub(super) fn of(ir: &Ir, Nodes(nodes): &Nodes) -> Result<Self> {
        let top = nodes.len() - 1;
        let (mut range_of, mut end_of) = (FxHashMap::default(), FxHashMap::default());
        for (index, node) in nodes.iter().enumerate().filter(|(_, node)| ir.is::<End>(node.op)) {
            range_of.insert(index, node.inputs[0]);
            if end_of.insert(node.inputs[0], index).is_some() {
                return Err(ir.error(node.op, "closes a range that another 'loop.end' closes too"));
            }
        }

        // The loops that are open at each node's results, innermost first.
        let mut open: Vec<SmallVec<[usize; 4]>> = Vec::with_capacity(nodes.len());
        for (index, node) in nodes.iter().enumerate() {
            let mut loops: SmallVec<[usize; 4]> = node.inputs.iter().flat_map(|&input| &open[input]).copied().collect();
            if ir.is::<Range>(node.op) {
                loops.push(*end_of.get(&index).ok_or_else(|| ir.error(node.op, "is never closed by a 'loop.end'"))?);
            }
            loops.sort_unstable();
            loops.dedup();
            loops.retain(|end| *end != index);
            if let Some(&end) = loops.first().filter(|&&end| end < index) {
                let message =
                    "needs a loop open that is closed elsewhere: the ranges overlap, or a value leaves its loop";
                return Err(ir
                    .error(node.op, message)
                    .with_note(ir.location(nodes[end].op), "the loop is closed here"));
            }
            ensure!(ir, node.op, loops.len() <= NESTING_LIMIT, "is in more loops than the limit of {NESTING_LIMIT}");
            open.push(loops);
        }

        let innermost =
            |index: usize| open[end_of.get(&index).copied().unwrap_or(index)].first().map_or(top, |&end| end);
        let scopes = Self { of_node: (0..nodes.len()).map(innermost).collect(), range_of, end_of };
        // A loop may be nested in more than those that its nodes depend on.
        let is_too_deep = |&&end: &&usize| scopes.between(end, top).nth(NESTING_LIMIT).is_some();
        match scopes.range_of.keys().filter(is_too_deep).min() {
            Some(&end) => {
                Err(ir.error(nodes[end].op, format_args!("is in more loops than the limit of {NESTING_LIMIT}")))
            }
            None => Ok(scopes),
        }
    }

    /// The loop `scope` and those around it, up to but without `outer`.
    pub(super) fn between(&self, scope: usize, outer: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&end| Some(self.of_node[end])).take_while(move |&end| end < outer)
    }

    /// The innermost scope that holds both.
    pub(super) fn common_scope(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (self.of_node[a.min(b)], a.max(b));
        }
        a
    }
}
