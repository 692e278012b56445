//! How the ops run.

use ptxir_core::{Ir, Registry};

use super::{Assert, Br, CondBr, Switch};
use crate::arith::Scalar;
use crate::interpreter::{Machine, Run, Semantics, require};

pub(super) fn attach(registry: &mut Registry) {
    registry.attach::<Assert>(Semantics::effect(|op: Assert, ir, m| {
        require!(m.int(op.condition(ir))? != 0, Assertion, "failed: {}", op.message(ir));
        Ok(())
    }));
    registry.attach::<Br>(Semantics::effect(|op: Br, _, m| {
        m.branch(op, 0);
        Ok(())
    }));
    registry.attach::<CondBr>(Semantics::effect(|op: CondBr, ir, m| {
        m.int(op.condition(ir)).map(|condition| m.branch(op, usize::from(condition == 0)))
    }));
    registry.attach::<Switch>(Semantics::effect(switch));
}

fn switch(op: Switch, ir: &Ir, m: &mut Machine) -> Run<()> {
    let flag = m.get(op.flag(ir)).scalar()?;
    let value = |case| Scalar::from_attr(ir, op.case_values(ir)?.dense_element(ir, case)?);
    let case = (0..op.case_dests(ir).len()).find(|&case| value(case) == Some(flag));
    m.branch(op, case.map_or(0, |case| case + 1));
    Ok(())
}
