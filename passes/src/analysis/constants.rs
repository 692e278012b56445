//! Which values are constant, assuming that no block runs and no value varies until shown otherwise.

use ptxir_core::interfaces::{Branch, Choice, Fold, Folded};
use ptxir_core::{Attr, Block, Builder, Ident, Ir, Location, Op, OpState, Trait, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::slots::region_slots;
use crate::rewrite::materialize;

/// How many ops the scratch IR holds before it is thrown away.
const SCRATCH_OPS: usize = 4096;

/// A constant, and the name of an op whose dialect can build it.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    pub(crate) value: Attr,
    pub(crate) origin: Ident,
}

#[derive(Clone, Copy)]
enum Fact {
    Constant(Known),
    Varies,
}

/// The constant values inside an op.
pub(crate) struct Constants {
    /// A value that is not listed was not computed on any path so far.
    facts: FxHashMap<Value, Fact>,
    running: FxHashSet<Block>,
    /// The successors and regions that control has passed to, by op and position.
    taken: FxHashSet<(Op, usize)>,
    entered: FxHashSet<(Op, usize)>,
    /// Operands that are only handed on, and to which values.
    forwards: FxHashMap<Use, SmallVec<[Value; 2]>>,
    handed_to: FxHashSet<Value>,
    pending_blocks: Vec<Block>,
    pending_values: Vec<Value>,
    /// Where ops are rebuilt on constant operands, since a fold reads its operands from the IR.
    scratch: Ir,
}

impl Constants {
    pub(crate) fn new(ir: &Ir, root: Op) -> Self {
        let mut this = Self {
            facts: ir.captures(root).into_iter().map(|value| (value, Fact::Varies)).collect(),
            running: FxHashSet::default(),
            taken: FxHashSet::default(),
            entered: FxHashSet::default(),
            forwards: FxHashMap::default(),
            handed_to: FxHashSet::default(),
            pending_blocks: Vec::new(),
            pending_values: Vec::new(),
            scratch: Ir::new(ir.context().clone()),
        };
        for slot in ir.walk(root).skip(1).flat_map(|op| region_slots(ir, op)) {
            this.handed_to.extend(&slot.targets);
            slot.sources
                .iter()
                .for_each(|&source| this.forwards.entry(source).or_default().extend(slot.targets.clone()));
        }
        (0..ir.regions(root).len()).for_each(|index| this.enter(ir, root, index));
        this.solve(ir);
        this
    }

    pub(crate) fn get(&self, value: Value) -> Option<Known> {
        if let Some(&Fact::Constant(known)) = self.facts.get(&value) { Some(known) } else { None }
    }

    fn solve(&mut self, ir: &Ir) {
        loop {
            if let Some(value) = self.pending_values.pop() {
                for used in ir.uses(value) {
                    if ir.parent_block(used.user).is_some_and(|block| self.running.contains(&block)) {
                        self.forward(ir, used);
                        if used.index == 0 || !directs_control(ir, used.user) {
                            self.visit(ir, used.user);
                        }
                    }
                }
            } else if let Some(block) = self.pending_blocks.pop() {
                for op in ir.ops(block) {
                    (0..ir.operands(op).len()).for_each(|index| self.forward(ir, Use { user: op, index }));
                    self.visit(ir, op);
                }
            } else {
                return;
            }
        }
    }

    fn visit(&mut self, ir: &Ir, op: Op) {
        if !directs_control(ir, op) {
            return self.evaluate(ir, op);
        }
        self.give_up_unless_handed(ir.results(op));
        let chosen = match (ir.interface::<Choice>(op), ir.operands(op).first().map(|first| self.facts.get(first))) {
            (Some(_), Some(None)) => return,
            (Some(choice), Some(Some(Fact::Constant(known)))) => choice.0(op, ir, known.value),
            _ => None,
        };
        let is_possible = |index: &usize| chosen.is_none_or(|chosen| chosen == *index);
        (0..ir.successors(op).len()).filter(is_possible).for_each(|index| self.take(ir, op, index));
        (0..ir.regions(op).len()).filter(is_possible).for_each(|index| self.enter(ir, op, index));
    }

    fn take(&mut self, ir: &Ir, branch: Op, index: usize) {
        if !self.taken.insert((branch, index)) {
            return;
        }
        let block = ir.successors(branch)[index];
        match ir.interface::<Branch>(branch) {
            Some(passed) => {
                for (index, &argument) in passed.0(branch, ir, index).zip(ir.arguments(block)) {
                    self.forwards.entry(Use { user: branch, index }).or_default().push(argument);
                    self.forward(ir, Use { user: branch, index });
                }
            }
            None => self.give_up_unless_handed(ir.arguments(block).iter().copied()),
        }
        self.run(block);
    }

    fn enter(&mut self, ir: &Ir, op: Op, index: usize) {
        let region = ir.regions(op)[index];
        let Some(entry) = ir.entry_block(region).filter(|_| self.entered.insert((op, index))) else { return };
        self.give_up_unless_handed(ir.arguments(entry).iter().copied());
        if ir.is_graph_region(region) {
            // The values of a cycle would wait for each other for ever.
            let computed = ir.ops(entry).filter(|&op| !ir.has_trait(op, Trait::Constant));
            computed.flat_map(|op| ir.results(op)).for_each(|result| self.join(result, Fact::Varies));
        }
        self.run(entry);
    }

    fn run(&mut self, block: Block) {
        if self.running.insert(block) {
            self.pending_blocks.push(block);
        }
    }

    fn forward(&mut self, ir: &Ir, used: Use) {
        if let Some(targets) = self.forwards.get(&used)
            && let Some(&fact) = self.facts.get(&ir.operands(used.user)[used.index])
        {
            targets.clone().into_iter().for_each(|target| self.join(target, fact));
        }
    }

    fn give_up_unless_handed(&mut self, values: impl Iterator<Item = Value>) {
        for value in values {
            if !self.handed_to.contains(&value) {
                self.join(value, Fact::Varies);
            }
        }
    }

    fn join(&mut self, value: Value, fact: Fact) {
        let joined = match (self.facts.get(&value), fact) {
            (None, fact) => fact,
            (Some(Fact::Varies), _) => return,
            (Some(Fact::Constant(old)), Fact::Constant(new)) if old.value == new.value => return,
            _ => Fact::Varies,
        };
        self.facts.insert(value, joined);
        self.pending_values.push(value);
    }

    fn evaluate(&mut self, ir: &Ir, op: Op) {
        if ir.results(op).all(|result| matches!(self.facts.get(&result), Some(Fact::Varies))) {
            return;
        }
        if let Some(value) = ir.constant(ir.result(op, 0)) {
            return self.join(ir.result(op, 0), Fact::Constant(Known { value, origin: ir.name_id(op) }));
        }
        let can_fold = ir.interface::<Fold>(op).is_some();
        if can_fold && !ir.operands(op).iter().all(|operand| self.facts.contains_key(operand)) {
            return;
        }
        let folded = if can_fold { self.fold(ir, op).unwrap_or_default() } else { Vec::new() };
        for (index, result) in ir.results(op).enumerate() {
            self.join(result, folded.get(index).copied().unwrap_or(Fact::Varies));
        }
    }

    fn fold(&mut self, ir: &Ir, op: Op) -> Option<Vec<Fact>> {
        if self.scratch.op_capacity() > SCRATCH_OPS {
            self.scratch = Ir::new(ir.context().clone());
        }
        let block = self.scratch.new_block();
        let b = &mut Builder::at_end(&mut self.scratch, block, Location::UNKNOWN);
        let (mut state, mut stand_ins) = (OpState::like(ir, op), FxHashMap::default());
        for operand in &mut state.operands {
            let (ty, fact) = (ir.ty(*operand), self.facts[operand]);
            *operand = *stand_ins.entry(*operand).or_insert_with(|| {
                let constant =
                    if let Fact::Constant(known) = fact { materialize(b, known.origin, known.value, ty) } else { None };
                constant.unwrap_or_else(|| b.add_argument(block, ty, Location::UNKNOWN))
            });
        }
        let copy = b.create(&state);
        let fact = |folded| match folded {
            Folded::Constant(value) => Fact::Constant(Known { value, origin: state.name }),
            Folded::Value(value) => {
                let index = state.operands.iter().position(|&operand| operand == value);
                index.map_or(Fact::Varies, |index| self.facts[&ir.operands(op)[index]])
            }
        };
        Some(b.fold(copy)?.into_iter().map(fact).collect())
    }
}

fn directs_control(ir: &Ir, op: Op) -> bool {
    !ir.regions(op).is_empty() || !ir.successors(op).is_empty()
}
