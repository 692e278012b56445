//! Which blocks of a region dominate which.

mod graph;

use graph::Graph;
use rustc_hash::FxHashMap;

use crate::{Block, Ir, Region};

/// The dominator tree of one region's reachable blocks. Queries take constant time.
#[derive(Debug, Default)]
pub struct DominatorTree {
    /// The blocks in a pre-order of the tree, so those that one dominates follow it in a run.
    nodes: Vec<Node>,
    positions: FxHashMap<Block, u32>,
}

#[derive(Debug)]
struct Node {
    block: Block,
    parent: Option<Block>,
    /// The position after the last block that this one dominates.
    end: u32,
}

impl DominatorTree {
    /// The tree of a region as it is now.
    pub fn new(ir: &Ir, region: Region) -> Self {
        Self::of_edges(ir, region, ir.entry_block(region), |from, to| (from, to))
    }

    /// The forest of the region's branches, each turned by `direct`, when they may be entered at any of `starts`.
    fn of_edges(
        ir: &Ir,
        region: Region,
        starts: impl IntoIterator<Item = Block>,
        direct: fn(u32, u32) -> (u32, u32),
    ) -> Self {
        // Node 0 is an added root, and the blocks follow it.
        let blocks: Vec<Block> = ir.blocks(region).collect();
        let mut numbers = FxHashMap::with_capacity_and_hasher(blocks.len(), Default::default());
        numbers.extend(blocks.iter().copied().zip(1..));
        let mut graph = Graph::new(1 + blocks.len());
        starts.into_iter().for_each(|start| graph.add_edge((0, numbers[&start])));
        for (&block, from) in blocks.iter().zip(1..) {
            let successors = ir.block_successors(block).iter().filter_map(|successor| numbers.get(successor));
            successors.for_each(|&to| graph.add_edge(direct(from, to)));
        }

        let places = graph.dominator_tree();
        let block = |node: u32| Some(blocks[node.checked_sub(1)? as usize]);
        let mut nodes = Vec::new();
        nodes.resize_with(places[0].size as usize - 1, || Node { block: blocks[0], parent: None, end: 0 });
        numbers.retain(|&own, number| {
            let place = places[*number as usize];
            if place.size > 0 {
                *number = place.position - 1;
                nodes[*number as usize] = Node { block: own, parent: block(place.parent), end: *number + place.size };
            }
            place.size > 0
        });
        Self { nodes, positions: numbers }
    }

    /// Whether some path from the entry leads to the block.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions.contains_key(&block)
    }

    /// Whether every path from the entry to `b` passes through `a`. So every block dominates an unreachable one.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let Some(b) = self.positions.get(&b) else { return true };
        self.positions.get(&a).is_some_and(|&a| (a..self.nodes[a as usize].end).contains(b))
    }

    /// The closest other block that dominates this one.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.nodes[*self.positions.get(&block)? as usize].parent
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
        let exits = ir.blocks(region).filter(|&block| ir.block_successors(block).is_empty());
        Self(DominatorTree::of_edges(ir, region, exits, |from, to| (to, from)))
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
