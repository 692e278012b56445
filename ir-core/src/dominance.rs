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
        Self::of_graph(control_flow(ir, region), ir.entry_block(region))
    }

    /// The forest of a graph that may be entered at any of `starts`.
    fn of_graph((mut graph, nodes): ControlFlow, starts: impl IntoIterator<Item = Block>) -> Self {
        let root = graph.add_node(None);
        graph.extend_with_edges(starts.into_iter().map(|start| (root, nodes[&start])));
        let dominators = simple_fast(&graph, root);
        let mut children = vec![Vec::new(); graph.node_count()];
        for node in graph.node_indices().rev() {
            if let Some(parent) = dominators.immediate_dominator(node) {
                children[parent.index()].push(node);
            }
        }

        let (mut tree, mut pending) = (Self::default(), vec![(root, None)]);
        while let Some((node, parent)) = pending.pop() {
            let position = graph[node].map(|block| {
                tree.positions.insert(block, tree.nodes.len());
                tree.nodes.push(Node { block, parent, end: tree.nodes.len() + 1 });
                tree.nodes.len() - 1
            });
            pending.extend(children[node.index()].iter().map(|&child| (child, position)));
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

/// The post-dominator tree of the blocks of one region that reach an exit: a block without successors.
#[derive(Debug, Default)]
pub struct PostDominatorTree(DominatorTree);

impl PostDominatorTree {
    /// The tree of a region as it is now.
    pub fn new(ir: &Ir, region: Region) -> Self {
        let (mut graph, nodes) = control_flow(ir, region);
        graph.reverse();
        let exits = ir.blocks(region).filter(|&block| ir.block_successors(block).is_empty());
        Self(DominatorTree::of_graph((graph, nodes), exits))
    }

    /// Whether some path from the block leads to an exit.
    pub fn reaches_exit(&self, block: Block) -> bool {
        self.0.is_reachable(block)
    }

    /// Whether every path from `b` to an exit passes through `a`. That holds for any `a` if there is no such path.
    pub fn post_dominates(&self, a: Block, b: Block) -> bool {
        self.0.dominates(a, b)
    }

    /// The closest other block that post-dominates this one.
    pub fn immediate_post_dominator(&self, block: Block) -> Option<Block> {
        self.0.immediate_dominator(block)
    }
}

/// The branches between a region's blocks, and each block's node. A node without a block is an added root.
type ControlFlow = (DiGraph<Option<Block>, ()>, FxHashMap<Block, NodeIndex>);

fn control_flow(ir: &Ir, region: Region) -> ControlFlow {
    let mut graph = DiGraph::new();
    let nodes: FxHashMap<Block, NodeIndex> =
        ir.blocks(region).map(|block| (block, graph.add_node(Some(block)))).collect();
    for block in ir.blocks(region) {
        let successors = ir.block_successors(block).iter().filter_map(|successor| nodes.get(successor));
        graph.extend_with_edges(successors.map(|&to| (nodes[&block], to)));
    }
    (graph, nodes)
}
