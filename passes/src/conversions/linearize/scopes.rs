//! The loop that each node of a graph runs in.

use ptxir_core::{Ir, Op, Result, Trait, View};
use ptxir_dialects::loops::{Do, End, Range};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::Nodes;

/// A loop is named by the node that ends it, and the top level by the sink. An inner loop has the smaller name.
pub(super) struct Scopes {
    /// The scope of each node. A range and its end are in the scope around their loop.
    pub(super) of_node: Vec<usize>,
    /// The range node of each end node.
    pub(super) range_of: FxHashMap<usize, usize>,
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
            open.push(loops);
        }

        let innermost =
            |index: usize| open[end_of.get(&index).copied().unwrap_or(index)].first().map_or(top, |&end| end);
        let mut scopes = Self { of_node: (0..nodes.len()).map(innermost).collect(), range_of };
        scopes.keep_unsafe_nodes_in(ir, nodes);
        Ok(scopes)
    }

    /// A load or a division that only a possibly empty loop needs must not run before it, and nor can its users.
    fn keep_unsafe_nodes_in(&mut self, ir: &Ir, nodes: &[super::graph::Node]) {
        let may_be_empty = |end: usize| {
            let extent = Range::unchecked(nodes[self.range_of[&end]].op).extent(ir);
            ir.constant_int(extent).is_none_or(|trips| trips <= 0)
        };
        if !self.range_of.keys().any(|&end| may_be_empty(end)) {
            return;
        }
        let mut is_unsafe: Vec<bool> = Vec::with_capacity(nodes.len());
        for node in nodes {
            is_unsafe.push(!is_speculatable(ir, node.op) || node.inputs.iter().any(|&input| is_unsafe[input]));
        }
        let mut common_scope_of_users: Vec<Option<usize>> = vec![None; nodes.len()];
        for (index, node) in nodes.iter().enumerate().rev() {
            let is_fixed = ir.is::<Range>(node.op) || (ir.is::<Do>(node.op) && !ir.is_removable(node.op));
            if is_unsafe[index] && !is_fixed && !ir.is::<End>(node.op) {
                let mut scope = common_scope_of_users[index].unwrap_or(self.of_node[index]);
                while scope < self.of_node[index] && !may_be_empty(scope) {
                    scope = self.of_node[scope];
                }
                self.of_node[index] = scope.min(self.of_node[index]);
            }
            let used_in = if ir.is::<End>(node.op) { index } else { self.of_node[index] };
            for &input in &node.inputs {
                let common = &mut common_scope_of_users[input];
                *common = Some(common.map_or(used_in, |other| self.common_scope(other, used_in)));
            }
        }
    }

    fn common_scope(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (self.of_node[a.min(b)], a.max(b));
        }
        a
    }
}

fn is_speculatable(ir: &Ir, op: Op) -> bool {
    ir.is::<Range>(op) || ir.walk(op).all(|inner| ir.has_trait(inner, Trait::Pure))
}
