//! The order of the loops that lie directly in one scope.

use rustc_hash::FxHashMap;

use super::graph::Nodes;
use super::scopes::Scopes;

/// For each loop that has one, the loop just before it in its scope. Loops are named by their end nodes.
///
/// Siblings are sorted by how many of the others they depend on, which respects dependences, and then by the text.
pub(super) fn previous_siblings(Nodes(nodes): &Nodes, scopes: &Scopes) -> FxHashMap<usize, usize> {
    let mut ends: Vec<usize> = scopes.range_of.keys().copied().collect();
    ends.sort_unstable();
    let mut depended_on = vec![0; nodes.len()];
    // One pass finds which of 64 loops each node reaches, so memory stays linear.
    let mut reached = vec![0_u64; nodes.len()];
    for batch in ends.chunks(u64::BITS as usize) {
        reached.fill(0);
        let mut in_scope: FxHashMap<usize, u64> = FxHashMap::default();
        for (bit, &end) in batch.iter().enumerate() {
            reached[end] = 1 << bit;
            *in_scope.entry(scopes.of_node[end]).or_default() |= 1 << bit;
        }
        for (index, node) in nodes.iter().enumerate().skip(batch[0]) {
            reached[index] = node.inputs.iter().fold(reached[index], |bits, &input| bits | reached[input]);
        }
        for &end in &ends {
            depended_on[end] += (reached[end] & in_scope.get(&scopes.of_node[end]).unwrap_or(&0)).count_ones();
        }
    }
    ends.sort_unstable_by_key(|&end| (scopes.of_node[end], depended_on[end], nodes[end].position));
    let pairs = ends.windows(2).filter(|pair| scopes.of_node[pair[0]] == scopes.of_node[pair[1]]);
    pairs.map(|pair| (pair[1], pair[0])).collect()
}
