//! The assertions that keep ops inside their tensors.

use ptxir_core::{Builder, Ir, Op, Result, Type, ensure};
use ptxir_dialects::arith::{self, AndI, CmpI, IntPredicate, OrI};
use ptxir_dialects::cf::Assert;

use super::Sizes;
use super::polynomial::Polynomial;

/// What an op needs of its sizes.
#[derive(Default)]
pub(super) struct Needs {
    pub(super) equal: Vec<(Polynomial, Polynomial)>,
    /// Indices, each with the size of its axis. They count only if the op has points.
    pub(super) within: Vec<(Polynomial, Polynomial)>,
    /// The extents of its points.
    pub(super) loops: Vec<Polynomial>,
}

impl Needs {
    pub(super) fn same(&mut self, lhs: &[Polynomial], rhs: &[Polynomial]) {
        self.equal.extend(lhs.iter().cloned().zip(rhs.iter().cloned()));
    }
}

impl Sizes {
    /// Asserts whatever is not known yet.
    pub(super) fn require(&mut self, ir: &mut Ir, op: Op, needs: &Needs) -> Result<()> {
        needs.equal.iter().try_for_each(|(lhs, rhs)| self.require_equal(ir, op, lhs, rhs))?;
        self.require_within(ir, op, needs);
        Ok(())
    }

    fn require_equal(&mut self, ir: &mut Ir, op: Op, lhs: &Polynomial, rhs: &Polynomial) -> Result<()> {
        let (lhs, rhs) = (self.facts.simplify(lhs), self.facts.simplify(rhs));
        if let Some((lhs, rhs)) = lhs.as_constant().zip(rhs.as_constant()) {
            ensure!(ir, op, lhs == rhs, "needs two sizes to be equal that are always {lhs} and {rhs}");
        }
        if lhs != rhs {
            let message = format!("the sizes of the operands of '{}' do not match", ir.name(op));
            let b = &mut self.before_boundary(ir, op);
            let [left, right] = [&lhs, &rhs].map(|side| self.facts.build(b, side, Type::INDEX));
            let are_equal = CmpI::emit(b, left, right, IntPredicate::Eq);
            Assert::build(b, are_equal, &message);
            lhs.plus(&rhs, -1).iter().for_each(|difference| self.facts.add_zero(difference));
        }
        Ok(())
    }

    fn require_within(&mut self, ir: &mut Ir, op: Op, needs: &Needs) {
        let message = format!("'{}' reaches outside a tensor", ir.name(op));
        let (facts, b) = (&mut self.facts, &mut Builder::before(ir, self.boundary));
        b.set_current_location(b.location(op));
        let mut inside = None;
        for (index, size) in &needs.within {
            let (index, size) = (facts.simplify(index), facts.simplify(size));
            if facts.compare(&index, &size, IntPredicate::Ult) != Some(true) {
                let [index, size] = [&index, &size].map(|number| facts.build(b, number, Type::INDEX));
                let test = CmpI::emit(b, index, size, IntPredicate::Ult);
                inside = Some(inside.map_or(test, |others| AndI::emit(b, others, test)));
            }
        }
        let Some(mut holds) = inside else { return };
        for extent in &needs.loops {
            let (extent, zero) = (facts.build(b, &facts.simplify(extent), Type::INDEX), arith::index(b, 0));
            let is_empty = CmpI::emit(b, extent, zero, IntPredicate::Eq);
            holds = OrI::emit(b, holds, is_empty);
        }
        Assert::build(b, holds, &message);
    }
}
