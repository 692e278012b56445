//! Inlining.
//!
//! Callers are expanded before their callees, from bodies that are still as they were written. So a callee that goes
//! away is never expanded itself, and the work is linear in the size of the outcome.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use ptxir_core::definition::RegionShape;
use ptxir_core::interfaces::{Callable, Callee, InlineGuard};
use ptxir_core::{
    Block, Builder, InsertPoint, Ir, Location, LocationKind, Mapping, NESTING_LIMIT, Op, Result, Trait, ensure,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbol_dce::is_discardable;
use crate::analysis::symbol_uses::SymbolUses;
use crate::{Pass, canonicalize, pass};

/// How many calls a location lists, well within the limit on the nesting of locations.
const CALL_STACK_LIMIT: usize = 32;

pass! {
    /// Replaces calls by their callees' bodies, and removes the private functions that are then unused.
    ///
    /// Recursive functions, and calls or functions marked `no_inline`, are left alone.
    Inline = "inline" {
        /// What then runs on each function: canonicalize, or nothing if it is empty.
        default_pipeline: String = "canonicalize".to_owned(),
        /// Fail rather than add more ops than this.
        max_growth: usize = 2_000_000,
    }
}

impl Pass for Inline {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        let simplify = self.default_pipeline == "canonicalize";
        ensure!(
            ir,
            root,
            simplify || self.default_pipeline.is_empty(),
            "inline's default-pipeline is 'canonicalize' or ''"
        );
        let mut inliner = Inliner::default();
        let order = inliner.survey(ir, root);
        // The input's own size is allowed on top, since a callee with one call only moves.
        let mut allowance = self.max_growth.saturating_add(ir.walk(root).count());
        let mut unused = Vec::new();
        for holder in order {
            if holder != root && is_discardable(ir, holder) && !inliner.needed.contains(&holder) {
                unused.push(holder);
                continue;
            }
            let (growth, limit) = (inliner.summaries[&holder].growth, self.max_growth);
            ensure!(
                ir,
                holder,
                growth <= allowance,
                "would grow past the limit of {limit} ops by inlining (max-growth)"
            );
            allowance -= growth;
            inliner.expand(ir, holder)?;
        }
        for callable in unused {
            if ir.is_live(callable) {
                ir.erase_op(callable);
            }
        }
        if simplify {
            let outermost = ir.walk_pruned(root, |op| !is_defined_callable(ir, op));
            for callable in outermost.filter(|&op| is_defined_callable(ir, op)).collect::<Vec<_>>() {
                canonicalize(ir, callable);
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Inliner {
    symbols: SymbolUses,
    /// One for each holder of calls: the root and every callable with a body.
    summaries: FxHashMap<Op, Summary>,
    /// The callables that something other than an inlined call refers to.
    needed: FxHashSet<Op>,
}

struct Summary {
    size: usize,
    /// At least as many ops as inlining into it copies.
    growth: usize,
    is_inlinable: bool,
    /// Its ops that have an [`InlineGuard`].
    guarded: Vec<Op>,
}

impl Inliner {
    /// Summarises the holders, and returns them with callers before their callees.
    fn survey(&mut self, ir: &Ir, root: Op) -> Vec<Op> {
        let mut graph = DiGraph::<Op, ()>::new();
        let holders = ir.walk(root).filter(|&op| op == root || is_defined_callable(ir, op));
        let nodes: FxHashMap<Op, NodeIndex> = holders.map(|op| (op, graph.add_node(op))).collect();
        for node in graph.node_indices() {
            for op in own_ops(ir, graph[node]) {
                let mut named = self.symbols.named_by(ir, op);
                if let Some(callee) = self.callee(ir, op).filter(|callee| nodes.contains_key(callee)) {
                    graph.add_edge(node, nodes[&callee], ());
                    named.iter().position(|&symbol| symbol == callee).map(|index| named.swap_remove(index));
                }
                self.needed.extend(named);
            }
        }
        let components = kosaraju_scc(&graph);
        for component in &components {
            for &node in component {
                let holder = graph[node];
                let is_recursive = component.len() > 1 || graph.contains_edge(node, node);
                if is_recursive {
                    self.needed.insert(holder);
                }
                let callees = graph.neighbors(node).filter_map(|callee| self.summaries.get(&graph[callee]));
                let copies =
                    callees.filter(|callee| callee.is_inlinable).flat_map(|callee| [callee.size, callee.growth]);
                let summary = Summary {
                    size: own_ops(ir, holder).count(),
                    growth: copies.fold(0, usize::saturating_add),
                    is_inlinable: !is_recursive && holder != root && can_be_copied(ir, holder),
                    guarded: own_ops(ir, holder).filter(|&op| ir.interface::<InlineGuard>(op).is_some()).collect(),
                };
                self.summaries.insert(holder, summary);
            }
        }
        components.into_iter().rev().flatten().map(|node| graph[node]).collect()
    }

    /// The symbol that the op calls, if it is a call that allows inlining.
    fn callee(&mut self, ir: &Ir, op: Op) -> Option<Op> {
        let reference = ir.interface::<Callee>(op)?.0(op, ir).filter(|_| ir.attr(op, "no_inline").is_none())?;
        self.symbols.resolve_flat(ir, op, reference)
    }

    /// Takes the calls from last to first, so that splitting a block at each moves every op once.
    fn expand(&mut self, ir: &mut Ir, holder: Op) -> Result<()> {
        let is_call = |ir: &Ir, op| ir.interface::<Callee>(op).is_some();
        let mut pending: Vec<(Op, usize)> =
            own_ops(ir, holder).filter(|&op| is_call(ir, op)).map(|op| (op, 0)).collect();
        while let Some((call, depth)) = pending.pop() {
            let Some(callee) = self.callee(ir, call) else { continue };
            if !self.fits(ir, call, callee) {
                self.needed.insert(callee);
                continue;
            }
            let nesting = ir.ancestors(call).count();
            ensure!(ir, call, nesting < NESTING_LIMIT, "cannot be inlined within the nesting limit of {NESTING_LIMIT}");
            let copies = inline(ir, call, callee, depth < CALL_STACK_LIMIT);
            pending.extend(copies.into_iter().filter(|&op| is_call(ir, op)).map(|op| (op, depth + 1)));
        }
        Ok(())
    }

    /// Whether the callee's body keeps its meaning in the place of this call.
    fn fits(&self, ir: &Ir, call: Op, callee: Op) -> bool {
        let Some(summary) = self.summaries.get(&callee).filter(|summary| summary.is_inlinable) else { return false };
        let Some((parent, region)) = ir.parent_op(call).zip(ir.parent_region(call)) else { return false };
        let index = ir.regions(parent).iter().position(|&other| other == region);
        let has_room = match index.and_then(|index| ir.def(parent).region(index)).map(|declared| declared.shape) {
            Some(RegionShape::Cfg) => true,
            Some(RegionShape::Block | RegionShape::OptionalBlock) => straight_body(ir, callee).is_some(),
            _ => false,
        };
        has_room
            && !ir.operands(call).iter().any(|&argument| ir.defining_op(argument) == Some(call))
            && summary
                .guarded
                .iter()
                .all(|&op| ir.interface::<InlineGuard>(op).is_none_or(|guard| guard.0(op, call, ir)))
    }
}

fn is_defined_callable(ir: &Ir, op: Op) -> bool {
    ir.regions(op).first().is_some_and(|&body| ir.entry_block(body).is_some()) && ir.interface::<Callable>(op).is_some()
}

/// The holder and the ops inside it, without the callables that it holds.
fn own_ops(ir: &Ir, holder: Op) -> impl Iterator<Item = Op> {
    let is_own = move |op| op == holder || !is_defined_callable(ir, op);
    ir.walk_pruned(holder, is_own).filter(move |&op| is_own(op))
}

fn can_be_copied(ir: &Ir, callable: Op) -> bool {
    let needs_parent = |op| !ir.def(op).parents.is_empty() && !ir.has_trait(op, Trait::ReturnLike);
    ir.attr(callable, "no_inline").is_none()
        && ir.walk(callable).skip(1).all(|op| ir.is_registered(op) && !ir.has_trait(op, Trait::Symbol))
        && !ir.children(callable).any(needs_parent)
}

/// The callable's block, if it has just one and that ends in a return.
fn straight_body(ir: &Ir, callable: Op) -> Option<Block> {
    ir.only_block(ir.regions(callable)[0]).filter(|&block| return_of(ir, block).is_some())
}

fn return_of(ir: &Ir, block: Block) -> Option<Op> {
    ir.last_op(block).filter(|&op| ir.has_trait(op, Trait::ReturnLike))
}

/// Replaces the call by a copy of the callee's body. Returns the copied ops that are left, in the order of the text.
fn inline(ir: &mut Ir, call: Op, callee: Op, note_caller: bool) -> Vec<Op> {
    let body = ir.new_region();
    ir.clone_region(ir.regions(callee)[0], body, &mut Mapping::new());
    let blocks: Vec<Block> = ir.blocks(body).collect();
    let mut copies: Vec<Op> = blocks.iter().flat_map(|&block| ir.ops(block)).flat_map(|op| ir.walk(op)).collect();
    let caller = ir.location(call);
    if note_caller && caller != Location::UNKNOWN {
        for &op in &copies {
            ir.set_location(op, Location::new(ir, LocationKind::CallSite { callee: ir.location(op), caller }));
        }
    }
    for (parameter, argument) in ir.arguments(blocks[0]).to_vec().into_iter().zip(ir.operands(call).to_vec()) {
        ir.replace_uses(parameter, argument);
    }
    if let Some(end) = straight_body(ir, callee).and(ir.last_op(blocks[0])) {
        ir.move_ops(blocks[0], InsertPoint::Before(call));
        let results = ir.operands(end).to_vec();
        ir.erase_op(end);
        ir.replace_op(call, &results);
    } else {
        splice_blocks(ir, call, callee, &blocks);
    }
    copies.retain(|&op| ir.is_live(op));
    copies
}

/// Splits the call's block, and puts `blocks` between the halves. Returns become jumps to the second half.
fn splice_blocks(ir: &mut Ir, call: Op, callee: Op, blocks: &[Block]) {
    let &Callable(jump) = ir.interface(callee).expect("only callables are inlined");
    let (before, after) = (InsertPoint::Before(call).block(ir), ir.split_block(call));
    let location = ir.location(call);
    let results: Vec<_> =
        ir.types(ir.results(call)).into_iter().map(|ty| ir.add_argument(after, ty, location)).collect();
    ir.replace_op(call, &results);
    for &block in blocks {
        if let Some(end) = return_of(ir, block) {
            let values = ir.operands(end).to_vec();
            jump(&mut Builder::before(ir, end), after, &values);
            ir.erase_op(end);
        }
    }
    ir.move_ops(blocks[0], InsertPoint::End(before));
    blocks[1..].iter().for_each(|&block| ir.move_block_before(block, after));
}
