//! Which blocks of a region dominate which.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::{Block, Ir, Region};

/// The dominator tree of one region's reachable blocks. Queries take constant time.
#[derive(Debug, Default)]
pub struct DominatorTree {
    /// The blocks in a pre-order of the tree, so those that one dominates follow it in a run.
    nodes: Vec<Node>,
    positions: FxHashMap<Block, usize>,
}

#[derive(Debug)]
struct Node {
    block: Block,
    parent: Option<usize>,
    /// The position after the last block that this one dominates.
    end: usize,
}

impl DominatorTree {
    /// The tree of a region as it is now.
    pub fn new(ir: &Ir, region: Region) -> Self {
        let mut graph = DiGraph::<Block, ()>::new();
        let indices: FxHashMap<Block, NodeIndex> =
            ir.blocks(region).map(|block| (block, graph.add_node(block))).collect();
        for from in graph.node_indices() {
            for &to in ir.block_successors(graph[from]).iter().filter_map(|successor| indices.get(successor)) {
                graph.add_edge(from, to, ());
            }
        }
        let Some(entry) = graph.node_indices().next() else { return Self::default() };
        let dominators = simple_fast(&graph, entry);
        let mut children = vec![Vec::new(); graph.node_count()];
        for node in graph.node_indices().rev() {
            if let Some(parent) = dominators.immediate_dominator(node) {
                children[parent.index()].push(node);
            }
        }

        let (mut tree, mut pending) = (Self::default(), vec![(entry, None)]);
        while let Some((node, parent)) = pending.pop() {
            let position = tree.nodes.len();
            tree.positions.insert(graph[node], position);
            tree.nodes.push(Node { block: graph[node], parent, end: position + 1 });
            pending.extend(children[node.index()].iter().map(|&child| (child, Some(position))));
        }
        for position in (0..tree.nodes.len()).rev() {
            if let Node { parent: Some(parent), end, .. } = tree.nodes[position] {
                tree.nodes[parent].end = tree.nodes[parent].end.max(end);
            }
        }
        tree
    }

    /// Whether some path from the entry leads to the block.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions.contains_key(&block)
    }

    /// Whether every path from the entry to `b` passes through `a`. So every block dominates an unreachable one.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let Some(b) = self.positions.get(&b) else { return true };
        self.positions.get(&a).is_some_and(|&a| (a..self.nodes[a].end).contains(b))
    }

    /// The closest other block that dominates this one.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        Some(self.nodes[self.nodes[*self.positions.get(&block)?].parent?].block)
    }

    /// The reachable blocks, each directly followed by those it dominates.
    pub fn pre_order(&self) -> impl Iterator<Item = Block> {
        self.nodes.iter().map(|node| node.block)
    }
}
