//! The nodes that a graph's sink reaches, in topological order.

use ptxir_core::{Ir, Op, Result, Type, View, ensure};
use ptxir_dialects::loops::{After, Do, End, EndAll, Graph, Range, Sink};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::is_token;

pub(super) struct Node {
    pub(super) op: Op,
    /// Where it stands in the graph's block.
    pub(super) position: usize,
    /// The nodes whose results it or the ops inside it use.
    pub(super) inputs: SmallVec<[usize; 4]>,
}

/// Every node comes after those whose results it uses, so the sink is last.
pub(super) struct Nodes(pub(super) Vec<Node>);

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done(usize),
}

impl Nodes {
    pub(super) fn of(ir: &Ir, graph: Graph) -> Result<Self> {
        let ops: Vec<Op> = ir.ops(graph.block(ir)).collect();
        let positions: FxHashMap<Op, usize> = ops.iter().copied().zip(0..).collect();
        let inputs_of = |op: Op| -> SmallVec<[usize; 4]> {
            let used = ir.walk(op).flat_map(|inner| ir.operands(inner));
            used.filter_map(|&value| positions.get(&ir.defining_op(value)?).copied()).collect()
        };

        let (mut nodes, mut visits) = (Vec::new(), vec![Visit::New; ops.len()]);
        let sink = ops.len() - 1;
        let mut path = vec![(sink, inputs_of(ops[sink]), 0)];
        while let Some((position, inputs, next)) = path.last_mut() {
            if let Some(&input) = inputs.get(*next) {
                match visits[input] {
                    Visit::Done(node) => (inputs[*next], *next) = (node, *next + 1),
                    Visit::Open => return Err(ir.error(ops[input], "depends on itself, but a graph has no cycles")),
                    Visit::New => {
                        visits[input] = Visit::Open;
                        path.push((input, inputs_of(ops[input]), 0));
                    }
                }
            } else {
                ensure!(
                    ir,
                    ops[*position],
                    !ir.is::<EndAll>(ops[*position]),
                    "must be split by 'loop-split-ends' first"
                );
                check_tokens(ir, ops[*position])?;
                visits[*position] = Visit::Done(nodes.len());
                nodes.push(Node { op: ops[*position], position: *position, inputs: std::mem::take(inputs) });
                path.pop();
            }
        }

        for (&op, _) in ops.iter().zip(&visits).filter(|(_, visit)| **visit == Visit::New) {
            let is_harmless = ir.is::<Range>(op) || ir.is::<End>(op) || ir.is::<EndAll>(op) || ir.is_removable(op);
            ensure!(ir, op, is_harmless, "has effects, but the graph's sink does not depend on it");
        }
        Ok(Self(nodes))
    }
}

/// Tokens vanish with the graph, so only `after` lists may hold them.
fn check_tokens(ir: &Ir, op: Op) -> Result<()> {
    for result in ir.results(op).filter(|&result| ir.ty(result) == Type::NONE && is_token(ir, result)) {
        for used in ir.uses(result) {
            let user = used.user;
            let is_node = ir.is::<Range>(user) || ir.is::<End>(user) || ir.is::<Do>(user) || ir.is::<Sink>(user);
            let is_listed = is_node && ir.operand_range(user, ir.def(user).operands.len() - 1).contains(&used.index);
            let in_same_graph = ir.parent_block(user) == ir.parent_block(op.op());
            ensure!(ir, user, in_same_graph && (is_listed || ir.is::<After>(user)), "uses a token as a value");
        }
    }
    Ok(())
}
