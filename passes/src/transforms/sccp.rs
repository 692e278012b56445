//! Sparse conditional constant propagation (Wegman and Zadeck).

use ptxir_core::{Ir, Op, Result, Value};

use crate::analysis::constants::Constants;
use crate::rewrite::ConstantPool;
use crate::{Pass, pass};

pass! {
    /// Replaces values that are the same constant on every path that can run, through branches and loops.
    Sccp = "sccp" {}
}

impl Pass for Sccp {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        let (constants, mut pool) = (Constants::new(ir, root), ConstantPool::new(root));
        let ops: Vec<(Op, bool)> = ir.walk(root).skip(1).map(|op| (op, ir.previous_op(op).is_none())).collect();
        for (op, starts_block) in ops {
            if !ir.is_live(op) {
                continue;
            }
            let mut replace = |ir: &mut Ir, value: Value| -> Option<()> {
                let known = constants.get(value).filter(|_| ir.is_used(value))?;
                let constant = pool.materialize(ir, known.origin, op, known.value, ir.ty(value))?;
                ir.replace_uses(value, constant);
                Some(())
            };
            let started = ir.parent_block(op).filter(|_| starts_block);
            for argument in started.map_or_else(Vec::new, |block| ir.arguments(block).to_vec()) {
                replace(ir, argument);
            }
            if ConstantPool::is_constant(ir, op) {
                pool.adopt(ir, op);
                continue;
            }
            let replaced = ir.results(op).filter_map(|result| replace(ir, result)).count();
            if replaced > 0 && ir.is_trivially_dead(op) {
                ir.erase_op(op);
            }
        }
        Ok(())
    }
}
