//! Sums of multiples of values, and their extremes over affine loops.

use ptxir_core::affine::{AffineExpr, AffineMap, AffineOp};
use ptxir_core::{Builder, Ir, Op, Value, View};
use ptxir_dialects::affine::{self, Apply, For};

use crate::common::lists::position_or_push;

/// How many `affine.apply` ops are looked through.
const DEPTH_LIMIT: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Linear {
    pub(super) terms: Vec<(Value, i64)>,
    pub(super) constant: i64,
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl Linear {
    pub(super) fn value(ir: &Ir, value: Value) -> Self {
        Self::value_within(ir, value, DEPTH_LIMIT)
    }

    fn value_within(ir: &Ir, value: Value, depth: usize) -> Self {
        let applied = ir.producer::<Apply>(value).filter(|_| depth > 0).and_then(|apply| {
            Self::expr_within(ir, &apply.map(ir).results()[0], apply.map(ir).dims(), apply.map_operands(ir), depth - 1)
        });
        ir.constant_int(value).map(Self::from).or(applied).unwrap_or(Self { terms: vec![(value, 1)], constant: 0 })
    }

    /// Each result of a map, if it is linear.
    pub(super) fn results(ir: &Ir, map: &AffineMap, operands: &[Value]) -> Vec<Option<Self>> {
        map.results().iter().map(|expr| Self::expr_within(ir, expr, map.dims(), operands, DEPTH_LIMIT)).collect()
    }

    fn expr_within(ir: &Ir, expr: &AffineExpr, dims: usize, operands: &[Value], depth: usize) -> Option<Self> {
        match expr {
            &AffineExpr::Dim(dim) => Some(Self::value_within(ir, operands[dim as usize], depth)),
            &AffineExpr::Symbol(symbol) => Some(Self::value_within(ir, operands[dims + symbol as usize], depth)),
            &AffineExpr::Constant(constant) => Some(constant.into()),
            AffineExpr::Binary(op, both) => {
                let [a, b] = [&both.0, &both.1].map(|side| Self::expr_within(ir, side, dims, operands, depth));
                let (a, b) = (a?, b?);
                match (op, a.known(), b.known()) {
                    (_, Some(a), Some(b)) => op.apply(a, b).map(Self::from),
                    (AffineOp::Add, ..) => a.plus(&b, 1),
                    (AffineOp::Mul, _, Some(factor)) => Self::default().plus(&a, factor),
                    _ => None,
                }
            }
        }
    }

    pub(super) fn known(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(super) fn factor_of(&self, value: Value) -> i64 {
        self.terms.iter().find(|term| term.0 == value).map_or(0, |term| term.1)
    }

    /// `self + other * factor`, unless that overflows.
    pub(super) fn plus(&self, other: &Self, factor: i64) -> Option<Self> {
        let mut sum = self.clone();
        sum.constant = sum.constant.checked_add(other.constant.checked_mul(factor)?)?;
        for &(value, own) in &other.terms {
            let total = sum.factor_of(value).checked_add(own.checked_mul(factor)?)?;
            sum.terms.retain(|term| term.0 != value);
            sum.terms.extend((total != 0).then_some((value, total)));
        }
        Some(sum)
    }

    pub(super) fn substitute(&self, value: Value, by: &Self) -> Option<Self> {
        let mut rest = self.clone();
        rest.terms.retain(|term| term.0 != value);
        rest.plus(by, self.factor_of(value))
    }

    pub(super) fn renamed(&self, rename: impl Fn(Value) -> Value) -> Self {
        Self {
            terms: self.terms.iter().map(|&(value, factor)| (rename(value), factor)).collect(),
            constant: self.constant,
        }
    }

    /// A bound from above that holds in all trips of `loops`, which are given innermost first.
    pub(super) fn most(mut self, ir: &Ir, loops: impl IntoIterator<Item = Op>) -> Option<Self> {
        for op in loops {
            let Some(&counter) = ir.regions(op).first().and_then(|&body| ir.arguments(ir.entry_block(body)?).first())
            else {
                continue;
            };
            if self.factor_of(counter) != 0 {
                let [lower, upper] = bounds(ir, ir.cast::<For>(op)?);
                let side = if self.factor_of(counter) > 0 { upper } else { lower };
                let last = -i64::from(self.factor_of(counter) > 0);
                let options = side
                    .into_iter()
                    .flatten()
                    .filter_map(|bound| self.substitute(counter, &bound.plus(&last.into(), 1)?));
                self = tightest(options)?;
            }
        }
        Some(self)
    }

    pub(super) fn least(&self, ir: &Ir, loops: impl IntoIterator<Item = Op>) -> Option<Self> {
        Self::default().plus(&Self::default().plus(self, -1)?.most(ir, loops)?, -1)
    }

    /// The sum as an expression whose dimensions are `operands`, which it adds to.
    pub(super) fn to_expr(&self, operands: &mut Vec<Value>) -> AffineExpr {
        let terms = self
            .terms
            .iter()
            .map(|&(value, factor)| AffineExpr::Dim(position_or_push(operands, value) as u32) * factor);
        terms.fold(AffineExpr::Constant(0), |sum, term| sum + term) + self.constant
    }

    pub(super) fn emit(&self, b: &mut Builder) -> Value {
        let mut operands = Vec::new();
        let expr = self.to_expr(&mut operands);
        affine::expand(b, &expr, &operands, &[])
    }
}

/// Of several bounds from above, the simplest and then the least.
pub(super) fn tightest(bounds: impl IntoIterator<Item = Linear>) -> Option<Linear> {
    bounds.into_iter().min_by_key(|bound| (bound.terms.len(), bound.constant))
}

/// The lower and the upper bounds of a loop, with `None` for one that is not linear.
pub(super) fn bounds(ir: &Ir, op: For) -> [Vec<Option<Linear>>; 2] {
    [(op.lower_map(ir), op.lower_operands(ir)), (op.upper_map(ir), op.upper_operands(ir))]
        .map(|(map, operands)| Linear::results(ir, map, operands))
}

/// A bound on the distance from a loop's start to its end, in all trips of `outer`, which are given innermost first.
pub(super) fn longest_span(ir: &Ir, op: For, outer: &[Op]) -> Option<Linear> {
    let [lower, upper] = bounds(ir, op);
    let spans = upper.iter().flatten().flat_map(|end| lower.iter().flatten().filter_map(|start| end.plus(start, -1)));
    tightest(spans.filter_map(|span| span.most(ir, outer.iter().copied())))
}

/// The loops around an op, innermost first.
pub(super) fn affine_loops_around(ir: &Ir, op: impl View) -> Vec<Op> {
    ir.ancestors(op.op()).skip(1).filter(|&outer| ir.is::<For>(outer)).collect()
}
