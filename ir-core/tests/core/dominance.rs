//! Holds the trees against the definition: `a` dominates `b` if `b` cannot be reached once `a` is taken away.

use fastrand::Rng;
use ptxir_core::{Block, DominatorTree, PostDominatorTree};

use crate::{branch, setup};

type Edges = [(usize, usize)];

fn is_reached(edges: &Edges, starts: &[usize], goal: usize, without: Option<usize>) -> bool {
    let (mut seen, mut pending) = (Vec::new(), starts.to_vec());
    while let Some(node) = pending.pop() {
        if Some(node) != without && !seen.contains(&node) {
            seen.push(node);
            pending.extend(edges.iter().filter(|edge| edge.0 == node).map(|edge| edge.1));
        }
    }
    seen.contains(&goal)
}

/// The one among the other dominators of `node` that all of them dominate.
fn nearest(count: usize, node: usize, dominates: impl Fn(usize, usize) -> bool) -> Option<usize> {
    let strict: Vec<usize> = (0..count).filter(|&other| other != node && dominates(other, node)).collect();
    strict.iter().copied().find(|&candidate| strict.iter().all(|&other| dominates(other, candidate)))
}

fn check(count: usize, edges: &Edges) {
    let (mut ir, root, entry) = setup();
    let region = ir.regions(root)[0];
    let blocks: Vec<Block> = (0..count).map(|node| if node == 0 { entry } else { ir.add_block(region, &[]) }).collect();
    for (node, &block) in blocks.iter().enumerate() {
        let successors: Vec<Block> = edges.iter().filter(|edge| edge.0 == node).map(|edge| blocks[edge.1]).collect();
        branch(&mut ir, block, &successors);
    }
    let (tree, post_tree) = (DominatorTree::new(&ir, region), PostDominatorTree::new(&ir, region));
    let reversed: Vec<_> = edges.iter().map(|&(from, to)| (to, from)).collect();
    let exits: Vec<usize> = (0..count).filter(|&node| edges.iter().all(|edge| edge.0 != node)).collect();
    let dominates = |a, b| !is_reached(edges, &[0], b, Some(a));
    let post_dominates = |a, b| !is_reached(&reversed, &exits, b, Some(a));
    for (b, &block) in blocks.iter().enumerate() {
        for (a, &other) in blocks.iter().enumerate() {
            assert_eq!(tree.dominates(other, block), dominates(a, b), "{a} and {b} in {edges:?}");
            assert_eq!(post_tree.post_dominates(other, block), post_dominates(a, b), "{a} and {b} in {edges:?}");
        }
        let (reachable, exiting) = (is_reached(edges, &[0], b, None), is_reached(&reversed, &exits, b, None));
        assert_eq!((tree.is_reachable(block), post_tree.reaches_exit(block)), (reachable, exiting));
        let parent = nearest(count, b, dominates).filter(|_| reachable);
        assert_eq!(tree.immediate_dominator(block), parent.map(|node| blocks[node]), "{b} in {edges:?}");
        let parent = nearest(count, b, post_dominates).filter(|_| exiting);
        assert_eq!(post_tree.immediate_post_dominator(block), parent.map(|node| blocks[node]), "{b} in {edges:?}");
    }
}

#[test]
fn irreducible_loops() {
    check(4, &[(0, 1), (0, 2), (1, 2), (2, 1), (2, 3)]);
    check(6, &[(0, 1), (0, 2), (1, 3), (2, 4), (2, 5), (3, 4), (4, 3), (4, 5), (5, 4)]);
}

#[test]
fn random_graphs() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..400 {
        let count = rng.usize(2..13);
        let edges: Vec<_> = (0..rng.usize(..3 * count)).map(|_| (rng.usize(..count), rng.usize(1..count))).collect();
        check(count, &edges);
    }
}
