//! Puts the nodes of `loop` graphs in order, and writes them as `scf` loops.

mod graph;
mod order;
mod scopes;

use ptxir_core::{Builder, InsertPoint, Ir, Op, Result, Type, Value};
use ptxir_dialects::loops::{After, Do, End, Graph, Range};
use ptxir_dialects::{arith, scf};

use self::graph::Nodes;
use self::scopes::Scopes;
use crate::{Pass, pass};

pass! {
    /// Orders each `loop.graph` and turns its ranges into `scf.for` loops.
    Linearize = "linearize" {}
}

impl Pass for Linearize {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        let graphs: Vec<Graph> = ir.post_order(root).into_iter().filter_map(|op| ir.cast(op)).collect();
        for graph in graphs {
            let nodes = Nodes::of(ir, graph)?;
            let order = order::schedule(ir, &nodes, &Scopes::of(ir, &nodes)?);
            write_loops(ir, graph, &order);
        }
        Ok(())
    }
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
