//! Lengauer and Tarjan's algorithm, without recursion.
//!
//! The iterative algorithm that petgraph has takes quadratic time on loops that overlap.

const NONE: u32 = u32::MAX;

/// A directed graph whose root is node 0.
pub(super) struct Graph {
    /// For each node, its last edge out and its last edge in.
    heads: Vec<(u32, u32)>,
    edges: Vec<Edge>,
}

struct Edge {
    from: u32,
    to: u32,
    next_out: u32,
    next_in: u32,
}

/// Where a node is in the dominator tree.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) parent: u32,
    /// Its position in the pre-order that takes siblings by their numbers.
    pub(super) position: u32,
    /// How many nodes it dominates, itself included; none if it is unreachable.
    pub(super) size: u32,
}

/// A reachable node. Vertices are numbered in the order of a depth-first search, and name each other by those numbers.
#[derive(Clone, Copy)]
struct Vertex {
    node: u32,
    /// At first its parent in the search; path compression moves it up.
    ancestor: u32,
    /// The vertex with the least semidominator from this one up to, but without, `ancestor`.
    least: u32,
    semidominator: u32,
    dominator: u32,
    /// The list of the vertices whose semidominator this one is, and its own link in such a list.
    first_waiting: u32,
    next_waiting: u32,
}

impl Graph {
    pub(super) fn new(nodes: usize) -> Self {
        Self { heads: vec![(NONE, NONE); nodes], edges: Vec::with_capacity(2 * nodes) }
    }

    pub(super) fn add_edge(&mut self, (from, to): (u32, u32)) {
        let edge = self.edges.len() as u32;
        let next_out = std::mem::replace(&mut self.heads[from as usize].0, edge);
        let next_in = std::mem::replace(&mut self.heads[to as usize].1, edge);
        self.edges.push(Edge { from, to, next_out, next_in });
    }

    /// The place of each node.
    pub(super) fn dominator_tree(&self) -> Vec<Place> {
        let (mut vertices, numbers) = self.search();
        self.find_dominators(&mut vertices, &numbers);

        let mut places = vec![Place::default(); self.heads.len()];
        for vertex in vertices[1..].iter().rev() {
            let (place, parent) = (&mut places[vertex.node as usize], vertices[vertex.dominator as usize].node);
            (place.parent, place.size) = (parent, place.size + 1);
            places[parent as usize].size += places[vertex.node as usize].size;
        }
        places[0].size += 1;
        // Positions are first counted from the parent's.
        let mut taken = numbers;
        taken.fill(1);
        for place in &mut places[1..] {
            place.position = taken[place.parent as usize];
            taken[place.parent as usize] += place.size;
        }
        for node in vertices[1..].iter().map(|vertex| vertex.node as usize) {
            places[node].position += places[places[node].parent as usize].position;
        }
        places
    }

    /// The reachable nodes in depth-first order, and the number of each node in it.
    fn search(&self) -> (Vec<Vertex>, Vec<u32>) {
        let (mut vertices, mut numbers) = (Vec::with_capacity(self.heads.len()), vec![NONE; self.heads.len()]);
        let mut pending = vec![(0, 0)];
        while let Some((node, ancestor)) = pending.pop() {
            if numbers[node as usize] != NONE {
                continue;
            }
            let own = vertices.len() as u32;
            numbers[node as usize] = own;
            let (first_waiting, next_waiting) = (NONE, NONE);
            vertices.push(Vertex {
                node,
                ancestor,
                least: own,
                semidominator: own,
                dominator: 0,
                first_waiting,
                next_waiting,
            });
            let mut next = self.heads[node as usize].0;
            while let Some(edge) = self.edges.get(next as usize) {
                pending.push((edge.to, own));
                next = edge.next_out;
            }
        }
        (vertices, numbers)
    }

    fn find_dominators(&self, vertices: &mut [Vertex], numbers: &[u32]) {
        let mut path = Vec::new();
        for own in (0..vertices.len() as u32).rev() {
            let mut next = vertices[own as usize].first_waiting;
            while next != NONE {
                let (waiting, least) = (next as usize, least_above(vertices, next, own, &mut path));
                let is_settled = vertices[least as usize].semidominator == own;
                vertices[waiting].dominator = if is_settled { own } else { least };
                next = vertices[waiting].next_waiting;
            }
            let (mut next, mut semidominator) = (self.heads[vertices[own as usize].node as usize].1, own);
            while let Some(edge) = self.edges.get(next as usize) {
                let from = numbers[edge.from as usize];
                if from != NONE {
                    let least = least_above(vertices, from, own, &mut path);
                    semidominator = semidominator.min(vertices[least as usize].semidominator);
                }
                next = edge.next_in;
            }
            vertices[own as usize].semidominator = semidominator;
            vertices[own as usize].next_waiting =
                std::mem::replace(&mut vertices[semidominator as usize].first_waiting, own);
        }
        for own in 1..vertices.len() {
            let Vertex { dominator, semidominator, .. } = vertices[own];
            if dominator != semidominator {
                vertices[own].dominator = vertices[dominator as usize].dominator;
            }
        }
    }
}

/// The vertex with the least semidominator among `start` and its ancestors after `current`, which are the finished ones.
fn least_above(vertices: &mut [Vertex], start: u32, current: u32, path: &mut Vec<u32>) -> u32 {
    let mut top = start;
    while vertices[top as usize].ancestor > current {
        path.push(top);
        top = vertices[top as usize].ancestor;
    }
    while let Some(below) = path.pop() {
        let (above, least) = (vertices[top as usize], vertices[below as usize].least);
        if vertices[above.least as usize].semidominator < vertices[least as usize].semidominator {
            vertices[below as usize].least = above.least;
        }
        vertices[below as usize].ancestor = above.ancestor;
        top = below;
    }
    vertices[start as usize].least
}
