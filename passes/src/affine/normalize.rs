//! Making loops count from 0 by 1.

use ptxir_core::{Ir, Op, Result, View, remark};
use ptxir_dialects::affine::{For, Parallel};

use super::domain::{domain, ranges};
use super::edit::redefine;
use super::index::{Reader, variable};
use super::obstacle::Obstacle;
use super::parallelize::assign_ranges;
use super::range::Range;
use super::unroll::unroll_fully;
use crate::{Pass, pass};

pass! {
    /// Makes `affine.for` and `affine.parallel` count from 0 by 1.
    AffineLoopNormalize = "affine-loop-normalize" {
        /// Replaces each `affine.for` with exactly one trip by its body.
        promote_single_iter: bool = false,
    }
}

impl Pass for AffineLoopNormalize {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        for op in ir.post_order(root) {
            let outcome = match (ir.cast::<For>(op), ir.cast::<Parallel>(op)) {
                (Some(op), _) => self.normalize(ir, op),
                (_, Some(op)) => normalize_parallel(ir, op),
                _ => continue,
            };
            if let Err(obstacle) = outcome {
                remark!(ir, op, "not normalized: {obstacle}");
            }
        }
        Ok(())
    }
}

impl AffineLoopNormalize {
    fn normalize(&self, ir: &mut Ir, op: For) -> Result<(), Obstacle> {
        let (range, counter) = (Range::of(ir, op)?.simplified(&domain(ir, op.op())), op.induction(ir));
        let (normal, value) = range.normalized(&variable(counter))?;
        if self.promote_single_iter && range.trips() == Some(1) {
            unroll_fully(ir, op, &range, 1);
        } else if value != variable(counter) {
            normal.assign(ir, op);
            redefine(ir, counter, &value);
        }
        Ok(())
    }
}

fn normalize_parallel(ir: &mut Ir, op: Parallel) -> Result<(), Obstacle> {
    let (counters, known) = (ir.arguments(op.block(ir)).to_vec(), domain(ir, op.op()));
    let normal = ranges(Reader::rewriting(ir), ir, op.op())
        .into_iter()
        .map(|(counter, range)| range.checked()?.simplified(&known).normalized(&variable(counter)));
    let (ranges, values): (Vec<_>, Vec<_>) = normal.collect::<Result<_, _>>()?;
    if counters.iter().zip(&values).any(|(&counter, value)| *value != variable(counter)) {
        assign_ranges(ir, op, &ranges);
        counters.into_iter().zip(values).rev().for_each(|(counter, value)| redefine(ir, counter, &value));
    }
    Ok(())
}
