//! A pass that asks interfaces, and names no gate.

use std::collections::HashMap;

use ptxir_core::{Ir, Op, Result, Value, ensure, remark};
use ptxir_passes::{Pass, pass};

use super::{Circuit, Clocked, Delay};

pass! {
    /// Checks that every signal settles between two ticks.
    CheckTiming = "check-timing" on Circuit {
        /// The time between two ticks.
        period: u32 = 100,
    }
}

impl Pass for CheckTiming {
    fn run(&self, ir: &mut Ir, circuit: Op) -> Result<()> {
        let longest = longest_path(ir, circuit)?;
        ensure!(ir, circuit, longest <= self.period, "needs a period of {longest}, but has {}", self.period);
        remark!(ir, circuit, "the longest path takes {longest}");
        Ok(())
    }
}

/// Takes each gate once all the gates that feed it have settled.
fn longest_path(ir: &Ir, circuit: Op) -> Result<u32> {
    let is_gate = |&op: &Op| !ir.results(op).is_empty() && ir.interface::<Clocked>(op).is_none();
    let feeders = |gate| ir.operands(gate).iter().filter_map(|&wire: &Value| ir.defining_op(wire).filter(is_gate));
    let gates: Vec<Op> = ir.children(circuit).filter(is_gate).collect();
    let mut waiting: HashMap<Op, usize> = gates.iter().map(|&gate| (gate, feeders(gate).count())).collect();
    let mut ready: Vec<Op> = gates.iter().copied().filter(|gate| waiting[gate] == 0).collect();
    let mut settled: HashMap<Op, u32> = HashMap::new();
    while let Some(gate) = ready.pop() {
        let Delay(delay) = ir.interface(gate).ok_or_else(|| ir.error(gate, "has no known delay"))?;
        settled.insert(gate, feeders(gate).map(|feeder| settled[&feeder]).max().unwrap_or(0) + delay);
        for user in ir.results(gate).flat_map(|wire| ir.users(wire)) {
            if let Some(count) = waiting.get_mut(&user) {
                *count -= 1;
                ready.extend((*count == 0).then_some(user));
            }
        }
    }
    match gates.iter().find(|gate| !settled.contains_key(gate)) {
        Some(&gate) => Err(ir.error(gate, "never settles: it is fed by a loop that has no register")),
        None => Ok(settled.into_values().max().unwrap_or(0)),
    }
}
