//! Finds the values that share a register, because a `wgmma` updates its accumulators in place and nothing may copy
//! one that is in flight.

use ptxir_core::{Block, Ir, Op, Result, Value, ValueDef, View, ensure};
use ptxir_dialects::ptx::{Bra, BraIf, Entry, Wgmma, WgmmaFence, WgmmaWait};
use rustc_hash::FxHashMap;

/// For each accumulator, the one value that names its register.
#[derive(Default)]
pub(super) struct Accumulators(FxHashMap<Value, Value>);

/// Which value each shared register holds at some point. One that is missing holds none that is known.
type Holders = FxHashMap<Value, Value>;

/// A branch's targets, each with the values for its arguments.
fn edges(ir: &Ir, op: Op) -> Vec<(Block, &[Value])> {
    match (ir.cast::<Bra>(op), ir.cast::<BraIf>(op)) {
        (Some(op), _) => vec![(op.target(ir), op.arguments(ir))],
        (_, Some(op)) => vec![(op.taken(ir), op.taken_arguments(ir)), (op.otherwise(ir), op.otherwise_arguments(ir))],
        _ => Vec::new(),
    }
}

impl Accumulators {
    pub(super) fn of(ir: &Ir, entry: Entry) -> Result<Self> {
        let mut accumulators = Self::default();
        for op in ir.children(entry) {
            let sums = ir.cast::<Wgmma>(op).map(|op| op.sums(ir)).or(ir.cast::<WgmmaWait>(op).map(|op| op.sums(ir)));
            for (&sum, result) in sums.unwrap_or_default().iter().zip(ir.results(op)) {
                accumulators.trace(ir, op, if ir.is::<Wgmma>(op) { result } else { sum })?;
            }
        }
        if !accumulators.0.is_empty() {
            accumulators.check(ir, entry)?;
        }
        Ok(accumulators)
    }

    /// The value that names the register of this one.
    pub(super) fn leader(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(&value).filter(|&&next| next != value) {
            value = next;
        }
        value
    }

    /// Gives an accumulator the register of all that it comes from, back to their fences.
    fn trace(&mut self, ir: &Ir, user: Op, start: Value) -> Result<()> {
        let mut pending = vec![start];
        while let Some(value) = pending.pop() {
            let is_known = self.0.contains_key(&value);
            let (own, other) = (self.leader(start), self.leader(value));
            self.0.insert(own, other);
            self.0.insert(other, other);
            match ir.value_def(value) {
                _ if is_known => {}
                ValueDef::Result(op, index) if ir.is::<Wgmma>(op) => {
                    pending.push(Wgmma::unchecked(op).sums(ir)[index as usize])
                }
                ValueDef::Result(op, _) if ir.is::<WgmmaFence>(op) => {}
                ValueDef::Argument(block, index) if ir.predecessors(block).next().is_some() => {
                    let incoming = ir.predecessors(block).flat_map(|edge| edges(ir, edge.user));
                    pending.extend(
                        incoming.filter(|&(target, _)| target == block).map(|(_, values)| values[index as usize]),
                    );
                }
                _ => return Err(ir.error(user, "expects sums that come from 'ptx.wgmma.fence' or 'ptx.wgmma'")),
            }
        }
        Ok(())
    }

    /// Checks that each accumulator is still in its register wherever it is used.
    fn check(&self, ir: &Ir, entry: Entry) -> Result<()> {
        let first = ir.entry_block(entry.body(ir)).expect("a kernel has a body");
        let (mut starts, mut pending) = (FxHashMap::from_iter([(first, Holders::default())]), vec![first]);
        while let Some(block) = pending.pop() {
            let mut holders = starts[&block].clone();
            self.define(&mut holders, ir.arguments(block).iter().copied());
            for op in ir.ops(block) {
                let passes_sums = ir.is::<Wgmma>(op) || ir.is::<WgmmaWait>(op) || ir.last_op(block) == Some(op);
                let is_early = !passes_sums && ir.operands(op).iter().any(|value| self.0.contains_key(value));
                ensure!(ir, op, !is_early, "uses a sum that has not come through 'ptx.wgmma.wait_group'");
                let is_held =
                    |value: &Value| !self.0.contains_key(value) || holders.get(&self.leader(*value)) == Some(value);
                ensure!(ir, op, ir.operands(op).iter().all(is_held), "uses a sum whose register has been overwritten");
                self.define(&mut holders, ir.results(op));
                for (target, _) in edges(ir, op) {
                    let before = starts.get(&target).map(Holders::len);
                    let start = starts.entry(target).or_insert_with(|| holders.clone());
                    start.retain(|register, value| holders.get(register) == Some(value));
                    if before != Some(start.len()) {
                        pending.push(target);
                    }
                }
            }
        }
        Ok(())
    }

    fn define(&self, holders: &mut Holders, values: impl Iterator<Item = Value>) {
        holders.extend(values.filter(|value| self.0.contains_key(value)).map(|value| (self.leader(value), value)));
    }
}
