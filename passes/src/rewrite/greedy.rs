//! Applying patterns and folds until nothing changes.

use ptxir_core::interfaces::{Folded, Pattern};
use ptxir_core::{Change, Context, Ir, Op, Rewriter, Trait, Value, View};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{ConstantPool, PatternSet, REWRITE_DEPTH_LIMIT, is_unit};
use crate::id_set::IdSet;
use crate::transforms::{erase_dead, erase_unreachable_blocks};

/// The greedy driver and its settings.
///
/// A round visits every op, and again whenever an edit touches it. A visit erases the op if it is dead, or else folds it,
/// or else applies the first pattern that matches. Rounds repeat until one changes nothing. An isolated symbol, such as a
/// function, has rounds of its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Greedy {
    /// Whether the patterns attached to ops are tried too, after the given ones.
    pub canonicalize: bool,
    /// Whether ops are folded, and constants are uniqued and hoisted to the start of the nearest isolated op.
    pub fold: bool,
    /// Whether each round ends with [`dce`](crate::dce), which also removes blocks, arguments and cycles.
    pub simplify_regions: bool,
    /// Whether a round starts from the first op rather than from the last.
    pub top_down: bool,
    /// The most rounds.
    pub max_rounds: usize,
    /// The most pattern applications in one round.
    pub max_rewrites: usize,
}

impl Default for Greedy {
    fn default() -> Self {
        Self {
            canonicalize: false,
            fold: true,
            simplify_regions: true,
            top_down: true,
            max_rounds: 10,
            max_rewrites: usize::MAX,
        }
    }
}

impl Greedy {
    /// Rewrites the ops inside `root`. Returns whether it reached a state that no pattern changes.
    pub fn run(&self, ir: &mut Ir, root: impl View, patterns: &PatternSet) -> bool {
        self.converge(ir, &ir.context().clone(), root.op(), patterns).has_converged
    }

    fn converge(&self, ir: &mut Ir, context: &Context, root: Op, patterns: &PatternSet) -> Ending {
        let mut ending = Ending { has_converged: false, has_edited_outside: false };
        if self.simplify_regions {
            erase_unreachable_blocks(ir, root);
        }
        for number in 0..self.max_rounds {
            let mut round = Round::new(self, patterns, context, root);
            round.run(ir);
            ending.has_edited_outside |= round.has_edited_outside;
            let before = ir.revision();
            if self.simplify_regions && (number == 0 || round.has_changed) {
                erase_unreachable_blocks(ir, root);
                erase_dead(ir, root);
            }
            let was_cut_short = round.was_cut_short || round.depths.values().any(|&depth| depth >= REWRITE_DEPTH_LIMIT);
            if was_cut_short || (!round.has_changed && ir.revision() == before) {
                return Ending { has_converged: !was_cut_short, ..ending };
            }
        }
        ending
    }
}

/// How the rounds over one op ended.
struct Ending {
    has_converged: bool,
    has_edited_outside: bool,
}

struct Round<'a> {
    settings: &'a Greedy,
    patterns: &'a PatternSet<'a>,
    context: &'a Context,
    root: Op,
    constants: ConstantPool,
    pending: Vec<Op>,
    is_pending: IdSet,
    /// How many rewrites in a row led to an op; none, if it is not listed.
    depths: FxHashMap<Op, u32>,
    rewrites: usize,
    changes: Vec<Change>,
    /// Apart from what the root's units did inside themselves.
    has_changed: bool,
    has_edited_outside: bool,
    /// Whether a unit did not converge.
    was_cut_short: bool,
}

impl<'a> Round<'a> {
    fn new(settings: &'a Greedy, patterns: &'a PatternSet<'a>, context: &'a Context, root: Op) -> Self {
        Self {
            settings,
            patterns,
            context,
            root,
            constants: ConstantPool::new(root),
            pending: Vec::new(),
            is_pending: IdSet::default(),
            depths: FxHashMap::default(),
            rewrites: 0,
            changes: Vec::new(),
            has_changed: false,
            has_edited_outside: false,
            was_cut_short: false,
        }
    }

    fn run(&mut self, ir: &mut Ir) {
        let before = ir.revision();
        let (constants, units) = self.list(ir);
        for op in constants {
            self.constants.adopt(ir, op);
        }
        self.has_changed = ir.revision() != before;
        for unit in units {
            if ir.is_live(unit) {
                let ending = self.settings.converge(ir, self.context, unit, self.patterns);
                self.was_cut_short |= !ending.has_converged;
                self.has_edited_outside |= ending.has_edited_outside;
                self.has_changed |= ending.has_edited_outside;
            }
        }
        let (before, was_recording) = (ir.revision(), ir.record_changes(true));
        while let Some(op) = self.pending.pop() {
            self.is_pending.remove(op.index());
            let before = ir.revision();
            if ir.is_live(op) && ir.parent_block(op).is_some() {
                let (first_new, rewrote) = (ir.op_capacity(), self.visit(ir, op));
                if ir.revision() != before {
                    self.follow_changes(ir, rewrote.then_some(op), first_new);
                }
            }
        }
        ir.record_changes(was_recording);
        self.has_changed |= ir.revision() != before;
    }

    /// Enqueues the ops inside the root but outside its units. Returns the constants and the units among them.
    fn list(&mut self, ir: &Ir) -> (Vec<Op>, Vec<Op>) {
        let (root, top_down, mut constants, mut units) = (self.root, self.settings.top_down, Vec::new(), Vec::new());
        let list = |op| {
            if op == root {
                return;
            }
            if self.settings.fold && ConstantPool::is_constant(ir, op) {
                constants.push(op);
            } else if is_unit(ir, op) {
                units.push(op);
            }
            self.enqueue(op);
        };
        if top_down {
            ir.walk_pruned(root, |op| !is_unit(ir, op)).for_each(list);
            self.pending.reverse();
        } else {
            ir.post_order_pruned(root, |op| !is_unit(ir, op)).into_iter().for_each(list);
        }
        (constants, units)
    }

    /// Says whether a pattern applied.
    fn visit(&mut self, ir: &mut Ir, op: Op) -> bool {
        if ir.is_trivially_dead(op) {
            if self.settings.fold && ConstantPool::is_constant(ir, op) {
                self.constants.forget(ir, op);
            }
            ir.erase_op(op);
            return false;
        }
        if self.settings.fold {
            if ConstantPool::is_constant(ir, op) {
                self.constants.adopt(ir, op);
            } else {
                self.fold(ir, op);
            }
        }
        if !ir.is_live(op) || self.rewrites >= self.settings.max_rewrites || self.depth(op) >= REWRITE_DEPTH_LIMIT {
            return false;
        }
        let mut attached = self.context.interfaces_of::<Pattern>(ir.name_id(op));
        self.patterns.apply(ir, op) == Ok(true)
            || self.settings.canonicalize
                && attached.any(|pattern| pattern.apply(op, &mut Rewriter::before(ir, op)).is_some())
    }

    fn fold(&mut self, ir: &mut Ir, op: Op) -> Option<()> {
        let folded = ir.fold(op)?;
        let mut values: SmallVec<[Value; 2]> = SmallVec::new();
        for (folded, result) in folded.into_iter().zip(ir.results(op)) {
            let ty = ir.ty(result);
            let value = match folded {
                Folded::Value(value) => Some(value).filter(|&value| ir.ty(value) == ty),
                Folded::Constant(attr) => self.constants.materialize(ir, ir.name_id(op), op, attr, ty),
            };
            values.push(value?);
        }
        ir.replace_op(op, &values);
        Some(())
    }

    fn depth(&self, op: Op) -> u32 {
        self.depths.get(&op).copied().unwrap_or(0)
    }

    /// Enqueues the ops that the last visit may have made dead, foldable or matchable.
    fn follow_changes(&mut self, ir: &mut Ir, rewritten: Option<Op>, first_new: usize) {
        let depth = rewritten.map(|op| self.depth(op) + 1);
        let mut changes = std::mem::take(&mut self.changes);
        ir.take_changes(&mut changes);
        changes.extend(rewritten.map(Change::Modified));
        self.rewrites += usize::from(rewritten.is_some());
        // The worklist is a stack, so this visits the ops in the order they were edited.
        for change in changes.drain(..).rev() {
            let touched = match change {
                Change::Inserted(op) | Change::Modified(op) => Some(op),
                // A pattern may ask whether a value has one use, but seldom whether it has two.
                Change::LostUse(value) => ir.defining_op(value).filter(|_| ir.users(value).nth(1).is_none()),
                _ => None,
            };
            let Some(op) = touched else { continue };
            if let Some(depth) = depth.filter(|_| op.index() >= first_new || rewritten == Some(op)) {
                self.depths.insert(op, depth);
            }
            if self.is_pending.contains(op.index()) || !ir.is_live(op) || op == self.root {
                continue;
            }
            // The constants that folds make and use are in the pool already.
            if rewritten.is_none() && ir.has_trait(op, Trait::Constant) && ir.has_used_results(op) {
                continue;
            }
            if ir.encloses(self.root, op) { self.enqueue(op) } else { self.has_edited_outside = true }
        }
        self.changes = changes;
    }

    fn enqueue(&mut self, op: Op) {
        self.is_pending.insert(op.index());
        self.pending.push(op);
    }
}
