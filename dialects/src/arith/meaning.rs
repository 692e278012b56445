//! What an element-wise op computes from numbers, and constant folding by it.

use ptxir_core::interfaces::{Fold, Folded, FoldedResults};
use ptxir_core::{Ir, Op, View};
use smallvec::SmallVec;

use super::Scalar;

type Compute = dyn Fn(Op, &Ir, &[Scalar], usize, Scalar) -> Option<Scalar> + Send + Sync;

/// The interface of ops that compute numbers from numbers, one element at a time.
pub struct Meaning {
    /// Is given the operands, the number of a result, and the zero of that result's type.
    compute: Box<Compute>,
    is_exact: bool,
}

impl Meaning {
    /// Result number `result` of a verified `op` for these operands, or `None` if it is undefined or poison, or has a
    /// type that a [`Scalar`] cannot.
    pub fn evaluate(&self, op: Op, ir: &Ir, operands: &[Scalar], result: usize) -> Option<Scalar> {
        self.evaluate_as(op, ir, operands, result, Scalar::zero(ir, ir.ty(ir.result(op, result)))?)
    }

    /// The same, for a caller that has the zero of the result's type.
    pub(crate) fn evaluate_as(
        &self,
        op: Op,
        ir: &Ir,
        operands: &[Scalar],
        result: usize,
        zero: Scalar,
    ) -> Option<Scalar> {
        (self.compute)(op, ir, operands, result, zero)
    }

    /// Whether every target computes just what [`evaluate`](Self::evaluate) does. If not, that is a close reference.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// The meaning of an op with one result, from the op, its operands and the zero of its result's type.
    pub fn new<V: View>(compute: impl Fn(V, &Ir, &[Scalar], Scalar) -> Option<Scalar> + Send + Sync + 'static) -> Self {
        Self::exact(move |op, ir, operands, _, zero| compute(V::unchecked(op), ir, operands, zero))
    }

    fn exact(compute: impl Fn(Op, &Ir, &[Scalar], usize, Scalar) -> Option<Scalar> + Send + Sync + 'static) -> Self {
        Self { compute: Box::new(compute), is_exact: true }
    }

    /// The result has the low bits of `bits(operand)`.
    pub(crate) fn unary(bits: fn(Scalar) -> i128) -> Self {
        Self::exact(move |_, _, x, _, zero| Some(zero.with_bits(bits(x[0]))))
    }

    /// The result has the low bits of `bits(lhs, rhs)`.
    pub(crate) fn binary(bits: fn(Scalar, Scalar) -> i128) -> Self {
        Self::exact(move |_, _, x, _, zero| Some(zero.with_bits(bits(x[0], x[1]))))
    }

    /// The same for an op that some operands leave undefined.
    pub(crate) fn partial(bits: fn(Scalar, Scalar) -> Option<i128>) -> Self {
        Self::exact(move |_, _, x, _, zero| Some(zero.with_bits(bits(x[0], x[1])?)))
    }

    /// The two results have the low bits of `bits(lhs, rhs)` and the bits above those.
    pub(super) fn extended(bits: fn(Scalar, Scalar) -> i128) -> Self {
        Self::exact(move |_, _, x, half, zero| Some(zero.with_bits(bits(x[0], x[1]) >> (half as u32 * x[0].width()))))
    }

    /// Result number N is the float nearest to `functions[N](operand)`.
    pub(crate) fn floats<const N: usize>(functions: [fn(f64) -> f64; N]) -> Self {
        Self::exact(move |_, _, x, result, zero| Some(zero.with_float(functions[result](x[0].float()))))
    }

    /// The result is the float nearest to `function(operand)`.
    pub(crate) fn float(function: fn(f64) -> f64) -> Self {
        Self::floats([function])
    }

    /// The result is the float nearest to `function(lhs, rhs)`.
    ///
    /// An `f64` has over twice the digits of the narrower formats, so rounding a sum, product, quotient or square root
    /// to it first changes no result.
    pub(crate) fn float2(function: fn(f64, f64) -> f64) -> Self {
        Self::exact(move |_, _, x, _, zero| Some(zero.with_float(function(x[0].float(), x[1].float()))))
    }

    /// Marks a function that targets only approximate, so that it is never folded.
    pub(crate) fn approximate(self) -> Self {
        Self { is_exact: false, ..self }
    }
}

/// The fold of any op with an exact [`Meaning`] whose operands are all numbers or splats.
pub(crate) fn constant_fold() -> Fold {
    Fold::all(fold_constants)
}

fn fold_constants(op: Op, ir: &Ir) -> Option<FoldedResults> {
    let (mut operands, mut results) = (SmallVec::<[Scalar; 3]>::new(), FoldedResults::new());
    for &value in ir.operands(op) {
        operands.push(Scalar::of(ir, value)?);
    }
    let meaning = ir.interface::<Meaning>(op).filter(|meaning| meaning.is_exact)?;
    for (index, result) in ir.results(op).enumerate() {
        results.push(Folded::Constant(meaning.evaluate(op, ir, &operands, index)?.to_attr(ir, ir.ty(result))?));
    }
    Some(results)
}
