//! All that is decided about a graph, as passes and embedders ask for it.

use ptxir_core::{Ir, Op, Result, View};
use ptxir_dialects::loops::{End, Graph, Range};
use rustc_hash::FxHashMap;

use super::graph::Nodes;
use super::scopes::Scopes;
use super::{empty_loops, order, siblings};

/// How the loops of a `loop.graph` nest and follow each other, and when each of its ops runs.
///
/// ```
/// # use ptxir_dialects::loops::{Graph, Range};
/// # use ptxir_passes::conversions::{GraphOrder, Predecessor};
/// let (ir, module) = ptxir_parser::load(&ptxir_dialects::context(), "example", "
///     func.func @fill(%m: memref<?x?xf32>, %n: index, %x: f32) {
///       loop.graph {
///         %i = loop.range %n : index
///         %j = loop.range %n : index
///         %stored = loop.do { memref.store %x, %m[%i, %j] : memref<?x?xf32> }
///         %row = loop.end %j : index after(%stored : none)
///         %all = loop.end %i : index after(%row : none)
///         loop.sink after(%all : none)
///       }
///       return
///     }").unwrap();
/// let graph: Graph = ir.walk(module).find_map(|op| ir.cast(op)).unwrap();
/// let ranges: Vec<Range> = ir.walk(module).filter_map(|op| ir.cast(op)).collect();
/// let order = GraphOrder::of(&ir, graph)?;
/// assert_eq!(order.predecessor(ranges[0]), None);
/// assert_eq!(order.predecessor(ranges[1]), Some(Predecessor::Parent(ranges[0])));
/// # Ok::<(), ptxir_core::Diagnostic>(())
/// ```
#[derive(Debug)]
pub struct GraphOrder {
    ops: Vec<Op>,
    /// The innermost loop around each op that is in one.
    parents: FxHashMap<Op, Range>,
    previous: FxHashMap<Op, End>,
}

/// What a range starts after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Predecessor {
    /// The end of the loop before it at its level.
    Sibling(End),
    /// The range around it, in which it is the first loop.
    Parent(Range),
}

impl GraphOrder {
    /// Orders a verified graph that has no `loop.end_all`.
    ///
    /// It copies nothing, so a load or division that several loops share runs before them even if all may be empty. The
    /// passes first give each loop its own.
    ///
    /// # Errors
    /// If it has a cycle, its ranges do not nest, or its sink misses an effect.
    pub fn of(ir: &Ir, graph: Graph) -> Result<Self> {
        let mut nodes = Nodes::of(ir, graph)?;
        let mut scopes = Scopes::of(ir, &nodes)?;
        empty_loops::keep_unsafe_nodes_in(ir, &nodes, &mut scopes)?;
        let mut previous = FxHashMap::default();
        for (end, earlier) in siblings::previous_siblings(&nodes, &scopes) {
            let range = scopes.range_of[&end];
            nodes.0[range].inputs.push(earlier);
            previous.insert(nodes.0[range].op, End::unchecked(nodes.0[earlier].op));
        }
        let range_of = |scope| scopes.range_of.get(scope).map(|&range| Range::unchecked(nodes.0[range].op));
        let placed = nodes.0.iter().zip(&scopes.of_node);
        let parents = placed.filter_map(|(node, scope)| Some((node.op, range_of(scope)?))).collect();
        Ok(Self { ops: order::schedule(ir, &nodes, &scopes), parents, previous })
    }

    /// The ops that the sink reaches, in the order that they run, without the sink. Each loop's ops lie between its range
    /// and its end.
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// The loops that an op of the graph runs in, innermost first. A range and its end are outside their own loop.
    pub fn open_ranges(&self, op: impl View) -> impl Iterator<Item = Range> {
        let parent = |op: Op| self.parents.get(&op).copied();
        std::iter::successors(parent(op.op()), move |range| parent(range.op()))
    }

    /// What a range starts after; `None` for the first loop of the top level.
    pub fn predecessor(&self, range: Range) -> Option<Predecessor> {
        let sibling = self.previous.get(&range.op()).copied().map(Predecessor::Sibling);
        sibling.or_else(|| self.open_ranges(range).next().map(Predecessor::Parent))
    }
}
