//! Puts the nodes of `loop` graphs in order, and writes them as `scf` loops.

mod empty_loops;
mod graph;
mod order;
mod query;
mod scopes;
mod siblings;
mod writers;

use ptxir_core::{Builder, InsertPoint, Ir, Op, Result, Type, Value};
use ptxir_dialects::loops::{After, Do, End, EndAll, Graph, Range};
use ptxir_dialects::{arith, scf};
pub use query::{GraphOrder, Predecessor};
use rustc_hash::FxHashSet;

use crate::{Pass, pass};

pass! {
    /// Orders each `loop.graph` and turns its ranges into `scf.for` loops.
    Linearize = "linearize" {}

    /// Turns each `loop.end_all` into a chain of `loop.end` ops.
    LoopSplitEnds = "loop-split-ends" {}

    /// Makes the order of loops explicit: each `loop.range` comes after the end of the loop before it, or else after the
    /// range around it.
    LoopLinkRanges = "loop-link-ranges" {}

    /// Sorts the ops of each `loop.graph` into the order in which they would run, and erases those that would not.
    LoopOrder = "loop-order" {}
}

impl Pass for Linearize {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        with_each_order(ir, root, |ir, graph, order| write_loops(ir, graph, order.ops()))
    }
}

impl Pass for LoopSplitEnds {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        graphs(ir, root).into_iter().for_each(|graph| split_ends(ir, graph));
        Ok(())
    }
}

impl Pass for LoopLinkRanges {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        with_each_order(ir, root, link_ranges)
    }
}

impl Pass for LoopOrder {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        with_each_order(ir, root, sort)
    }
}

/// Inner graphs come first.
fn graphs(ir: &Ir, root: Op) -> Vec<Graph> {
    ir.post_order(root).into_iter().filter_map(|op| ir.cast(op)).collect()
}

fn with_each_order(ir: &mut Ir, root: Op, apply: fn(&mut Ir, Graph, &GraphOrder)) -> Result<()> {
    for graph in graphs(ir, root) {
        split_ends(ir, graph);
        empty_loops::copy_shared_nodes(ir, graph)?;
        let order = GraphOrder::of(ir, graph)?;
        apply(ir, graph, &order);
    }
    Ok(())
}

fn split_ends(ir: &mut Ir, graph: Graph) {
    for all in ir.children(graph).filter_map(|op| ir.cast::<EndAll>(op)).collect::<Vec<_>>() {
        let b = &mut Builder::before(ir, all);
        let (mut next, mut after) = (all.next(b).to_vec(), all.after(b).to_vec());
        for index in all.indices(b).to_vec().into_iter().rev() {
            let end = End::build(b, index, &next, &after);
            (next, after) = (end.finals(b).to_vec(), vec![end.done(b)]);
        }
        b.replace_op(all, &[after, next].concat());
    }
}

fn link_ranges(ir: &mut Ir, _: Graph, order: &GraphOrder) {
    for &op in order.ops() {
        let Some(range) = ir.cast::<Range>(op) else { continue };
        let edge = match order.predecessor(range) {
            Some(Predecessor::Sibling(end)) => end.done(ir),
            Some(Predecessor::Parent(outer)) => outer.index(ir),
            None => continue,
        };
        if !range.after(ir).contains(&edge) {
            let group = ir.def(op).operands.len() - 1;
            ir.set_operand_group(op, group, &[range.after(ir), &[edge]].concat());
        }
    }
}

fn sort(ir: &mut Ir, graph: Graph, order: &GraphOrder) {
    let sink = ir.last_op(graph.block(ir)).expect("a verified graph ends in its sink");
    let reached: FxHashSet<Op> = order.ops().iter().copied().chain([sink]).collect();
    ir.erase_ops(&ir.children(graph).filter(|op| !reached.contains(op)).collect::<Vec<_>>());
    order.ops().iter().for_each(|&op| ir.move_op(op, InsertPoint::Before(sink)));
}

/// Moves the nodes out of the graph, in an order in which ranges nest, and erases what is left.
fn write_loops(ir: &mut Ir, graph: Graph, order: &[Op]) {
    let b = &mut Builder::before(ir, graph);
    let mut open_loops = Vec::new();
    let forward = |b: &mut Builder, old: &[Value], new: &[Value]| {
        old.iter().zip(new).for_each(|(&old, &new)| b.replace_uses(old, new));
    };
    for &op in order {
        b.set_current_location(b.location(op));
        let results = b.results(op).to_vec();
        if let Some(range) = b.cast::<Range>(op) {
            let (extent, inits) = (range.extent(b), range.inits(b).to_vec());
            let [zero, one] = [0, 1].map(|number| arith::int(b, b.ty(extent), number));
            let for_op = scf::For::create(b, zero, extent, one, &inits);
            let arguments = b.arguments(for_op.block(b)).to_vec();
            forward(b, &results, &arguments);
            open_loops.push((for_op, b.point()));
            b.set_point(InsertPoint::End(for_op.block(b)));
        } else if let Some(end) = b.cast::<End>(op) {
            let (for_op, outside) = open_loops.pop().expect("the order nests the ranges");
            let (next, finals) = (end.next(b).to_vec(), b.results(for_op).to_vec());
            scf::Yield::build(b, &next);
            forward(b, &results[1..], &finals);
            b.set_point(outside);
        } else if let Some(after) = b.cast::<After>(op) {
            let value = after.value(b);
            b.replace_uses(results[0], value);
        } else if let Some(node) = b.cast::<Do>(op) {
            let (block, point) = (node.block(b), b.point());
            let terminator = b.last_op(block).expect("a verified `loop.do` ends in a yield");
            let yielded = b.operands(terminator).to_vec();
            forward(b, &results[1..], &yielded);
            b.erase_op(terminator);
            b.move_ops(block, point);
        } else {
            let point = b.point();
            b.move_op(op, point);
        }
    }
    let values = graph.sink(b).values(b).to_vec();
    b.replace_op(graph, &values);
}

/// Whether the value is the token of a `loop.end` or `loop.do`, which has no counterpart outside the graph.
fn is_token(ir: &Ir, value: Value) -> bool {
    let is_structure = |op| ir.is::<End>(op) || ir.is::<Do>(op) || ir.is::<After>(op);
    ir.ty(value) == Type::NONE && ir.defining_op(value).is_some_and(is_structure)
}
