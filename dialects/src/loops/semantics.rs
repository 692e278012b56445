//! How a graph runs: on demand, from its sink. It shares nothing with `linearize`, and so can check it.

use ptxir_core::{Ir, Op, Registry, Value, View};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{After, Do, End, EndAll, Graph, Range};
use crate::interpreter::{Datum, Fault, FaultKind, Machine, Run, Semantics};

pub(super) fn attach(registry: &mut Registry) {
    registry.attach::<Graph>(Semantics::nested(run_graph));
    registry.attach::<After>(Semantics::new(|op: After, ir, m| Ok(m.get(op.value(ir)).clone())));
    registry.attach::<Do>(Semantics::nested(async |op: Do, ir: &Ir, m: &mut Machine| {
        Ok([vec![Datum::Poison], m.run_once(op.body(ir)).await?].concat())
    }));
}

struct Node {
    op: Op,
    /// The nodes whose results it or the ops inside it use. Those of an end start with its range.
    inputs: Vec<usize>,
    kind: Kind,
}

enum Kind {
    Plain,
    Range,
    End(Loop),
}

#[derive(Default)]
struct Loop {
    /// What a trip hands to the next.
    next: Vec<Value>,
    /// The nodes that depend on the range, and so run again in each trip.
    members: Vec<usize>,
    /// The nodes with effects that the loop needs, but that run even if it has no trips.
    outer_effects: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    Started,
    Done,
}

fn malformed(ir: &Ir, op: Op, message: &str) -> Fault {
    Fault::new(FaultKind::Undefined, message).at(ir, op)
}

/// A node for each op, and then one for each inner loop of a `loop.end_all`.
fn list_nodes(graph: Graph, ir: &Ir) -> Vec<Node> {
    let numbers: FxHashMap<Op, usize> = ir.ops(graph.block(ir)).zip(0..).collect();
    let (mut nodes, mut inner_ends) = (Vec::new(), Vec::new());
    for op in ir.ops(graph.block(ir)) {
        let used = ir.walk(op).flat_map(|inner| ir.operands(inner));
        let mut inputs: Vec<usize> = used.filter_map(|&value| numbers.get(&ir.defining_op(value)?).copied()).collect();
        let mut kind = if ir.is::<Range>(op) { Kind::Range } else { Kind::Plain };
        if ir.is::<End>(op) || ir.is::<EndAll>(op) {
            let mut ranges: Vec<usize> = inputs.drain(..ir.operand_group(op, 0).len()).collect();
            let mut next = ir.operand_group(op, 1).to_vec();
            while let Some(range) = ranges.pop() {
                inputs.insert(0, range);
                kind = Kind::End(Loop { next, ..Loop::default() });
                next = ir.result_group(op, 1).to_vec();
                if !ranges.is_empty() {
                    let inner = std::mem::replace(&mut inputs, vec![numbers.len() + inner_ends.len()]);
                    inner_ends.push(Node { op, inputs: inner, kind: std::mem::replace(&mut kind, Kind::Plain) });
                }
            }
        }
        nodes.push(Node { op, inputs, kind });
    }
    nodes.extend(inner_ends);
    nodes
}

/// The nodes, and the number of the sink.
fn nodes_of(graph: Graph, ir: &Ir) -> Run<(Vec<Node>, usize)> {
    let mut nodes = list_nodes(graph, ir);
    let open = open_ranges(ir, &nodes)?;
    let mut members: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    for (member, ranges) in open.iter().enumerate() {
        ranges.iter().for_each(|&range| members.entry(range).or_default().push(member));
    }
    for end in 0..nodes.len() {
        let Kind::End(found) = &mut nodes[end].kind else { continue };
        let mut found = std::mem::take(found);
        let twice = || malformed(ir, nodes[end].op, "closes a range that another 'loop.end' closes too");
        found.members = members.remove(&nodes[end].inputs[0]).ok_or_else(twice)?;
        let (mut pending, mut seen) = (nodes[end].inputs.clone(), FxHashSet::default());
        while let Some(node) = pending.pop() {
            let is_outer = open[node].iter().all(|range| open[end].contains(range));
            match seen.insert(node) {
                true if is_outer && !ir.is_removable(nodes[node].op) => found.outer_effects.push(node),
                true => pending.extend(&nodes[node].inputs),
                false => {}
            }
        }
        nodes[end].kind = Kind::End(found);
    }
    Ok((nodes, ir.ops(graph.block(ir)).count() - 1))
}

/// For each node, the ranges that it depends on and that are not closed on the way.
fn open_ranges(ir: &Ir, nodes: &[Node]) -> Run<Vec<Vec<usize>>> {
    let (mut open, mut progress) = (vec![Vec::new(); nodes.len()], vec![Progress::Waiting; nodes.len()]);
    let mut pending: Vec<(usize, bool)> = (0..nodes.len()).map(|node| (node, false)).collect();
    while let Some((node, has_inputs)) = pending.pop() {
        let Node { op, inputs, kind } = &nodes[node];
        if has_inputs {
            let mut ranges: Vec<usize> = inputs.iter().flat_map(|&input| &open[input]).copied().collect();
            ranges.extend(matches!(kind, Kind::Range).then_some(node));
            ranges.retain(|&range| !matches!(kind, Kind::End(_)) || range != inputs[0]);
            ranges.sort_unstable();
            ranges.dedup();
            (open[node], progress[node]) = (ranges, Progress::Done);
        } else if progress[node] == Progress::Started {
            return Err(malformed(ir, *op, "depends on itself, but a graph has no cycles"));
        } else if progress[node] == Progress::Waiting {
            progress[node] = Progress::Started;
            pending.push((node, true));
            pending.extend(inputs.iter().map(|&input| (input, false)));
        }
    }
    Ok(open)
}

async fn run_graph(graph: Graph, ir: &Ir, m: &mut Machine<'_>) -> Run<Vec<Datum>> {
    let (nodes, sink) = &*m.once(graph, || nodes_of(graph, ir))?;
    let mut evaluation = Evaluation { ir, nodes, is_done: vec![false; nodes.len()].into(), depth: 0 };
    evaluation.demand(m, &nodes[*sink].inputs).await?;
    Ok(m.get_all(graph.sink(ir).values(ir)))
}

struct Evaluation<'a> {
    ir: &'a Ir,
    nodes: &'a [Node],
    is_done: Box<[bool]>,
    /// How many loops are running.
    depth: usize,
}

impl Evaluation<'_> {
    /// Runs those of `wanted` that have not run yet, each after its inputs.
    async fn demand(&mut self, m: &mut Machine<'_>, wanted: &[usize]) -> Run<()> {
        let (nodes, mut path, mut rest) = (self.nodes, Vec::new(), wanted);
        loop {
            if let [first, later @ ..] = rest {
                rest = later;
                if !self.is_done[*first] {
                    path.push((*first, later));
                    let Node { op, inputs, kind } = &nodes[*first];
                    rest = match kind {
                        Kind::Plain => inputs,
                        Kind::End(_) => &nodes[inputs[0]].inputs,
                        Kind::Range => return Err(malformed(self.ir, *op, "is used outside its loop")),
                    };
                }
                continue;
            }
            let Some((ready, later)) = path.pop() else { return Ok(()) };
            let node = &nodes[ready];
            match &node.kind {
                Kind::End(found) => {
                    Box::pin(self.run_loop(m, node, found)).await.map_err(|f| f.at(self.ir, node.op))?
                }
                _ => m.execute(node.op).await?,
            }
            (self.is_done[ready], rest) = (true, later);
        }
    }

    async fn run_loop(&mut self, m: &mut Machine<'_>, node: &Node, found: &Loop) -> Run<()> {
        let ir = self.ir;
        let range = Range::unchecked(self.nodes[node.inputs[0]].op);
        let (extent, mut carried) = (m.get(range.extent(ir)).scalar()?, m.get_all(range.inits(ir)));
        if self.depth == ptxir_core::NESTING_LIMIT {
            return Err(Fault::new(FaultKind::Limit, "nests loops too deeply"));
        }
        self.depth += 1;
        if extent.signed() <= 0 {
            self.demand(m, &found.outer_effects).await?;
        }
        for index in 0..extent.signed() {
            m.charge(1)?;
            m.set(range.index(ir), extent.with_bits(index).into());
            range.carried(ir).zip(carried).for_each(|(value, datum)| m.set(value, datum));
            self.is_done[node.inputs[0]] = true;
            self.demand(m, &node.inputs).await?;
            carried = m.get_all(&found.next);
            found.members.iter().for_each(|&member| self.is_done[member] = false);
        }
        self.depth -= 1;
        ir.result_group(node.op, 1).zip(carried).for_each(|(value, datum)| m.set(value, datum));
        Ok(())
    }
}
