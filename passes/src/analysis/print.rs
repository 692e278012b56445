//! Passes that show an analysis, as a remark at the first op of each block.

use ptxir_core::{Block, Diagnostic, DominatorTree, Ir, Op, PostDominatorTree, Result, Severity, Trait, Value};
use rustc_hash::FxHashMap;

use super::{Analysis, Liveness};
use crate::{Pass, pass};

pass! {
    /// Reports the immediate dominator of each block, in regions with several.
    PrintDominance = "print-dominance" {}

    /// Reports the immediate post-dominator of each block, in regions with several.
    PrintPostDominance = "print-post-dominance" {}

    /// Reports the values that are live into and out of each block, in regions with several.
    ///
    /// Values are named v0, v1, ... in the order that the nearest isolated op defines them.
    PrintLiveness = "print-liveness" {}
}

impl Pass for PrintDominance {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        report(ir, root, |tree: &DominatorTree, block, labels| match tree.immediate_dominator(block) {
            Some(parent) => format!("is immediately dominated by ^bb{}", labels[&parent]),
            None if tree.is_reachable(block) => "is the entry".to_owned(),
            None => "is unreachable".to_owned(),
        });
        Ok(())
    }
}

impl Pass for PrintPostDominance {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        report(ir, root, |tree: &PostDominatorTree, block, labels| match tree.immediate_post_dominator(block) {
            Some(parent) => format!("is immediately post-dominated by ^bb{}", labels[&parent]),
            None if tree.reaches_exit(block) => "is post-dominated by no other block".to_owned(),
            None => "reaches no exit".to_owned(),
        });
        Ok(())
    }
}

impl Pass for PrintLiveness {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        let numbers = number_values(ir, root);
        let list = |values: &[Value]| {
            let mut sorted: Vec<Option<&usize>> = values.iter().map(|value| numbers.get(value)).collect();
            sorted.sort_unstable();
            let name =
                |number: Option<&usize>| number.map_or_else(|| "outer".to_owned(), |number| format!("v{number}"));
            sorted.into_iter().map(name).collect::<Vec<_>>().join(", ")
        };
        report(ir, root, |liveness: &Liveness, block, _| {
            format!("has live-in [{}] and live-out [{}]", list(liveness.live_in(block)), list(liveness.live_out(block)))
        });
        Ok(())
    }
}

fn report<A: Analysis>(ir: &mut Ir, root: Op, describe: impl Fn(&A, Block, &FxHashMap<Block, usize>) -> String) {
    let mut remarks = Vec::new();
    for op in ir.walk(root) {
        for &region in ir.regions(op).iter().filter(|&&region| ir.only_block(region).is_none()) {
            let (analysis, labels) = (A::compute(ir, region), ir.blocks(region).zip(0..).collect());
            for (label, block) in ir.blocks(region).enumerate() {
                let message = format!("^bb{label} {}", describe(&analysis, block, &labels));
                remarks.push(Diagnostic::new(Severity::Remark, ir.location(ir.first_op(block).unwrap_or(op)), message));
            }
        }
    }
    remarks.into_iter().for_each(|remark| ir.report(remark));
}

fn number_values(ir: &Ir, root: Op) -> FxHashMap<Value, usize> {
    let is_isolated = |op| ir.has_trait(op, Trait::Isolated);
    let defined_at = |op: Op| {
        let started = ir.parent_block(op).filter(|_| ir.previous_op(op).is_none());
        started.into_iter().flat_map(|block| ir.arguments(block)).copied().chain(ir.results(op))
    };
    let scopes = ir.walk(root).filter(|&op| op == root || is_isolated(op));
    scopes
        .flat_map(|scope| ir.walk_pruned(scope, |op| !is_isolated(op)).skip(1).flat_map(defined_at).zip(0..))
        .collect()
}
