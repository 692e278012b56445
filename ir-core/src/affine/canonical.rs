//! The simplifications that MLIR makes whenever it builds an affine expression. They decide what text is printed.

use std::sync::Arc;

use super::AffineExpr::{self, Binary, Constant, Dim, Symbol};
use super::AffineOp::{self, Add, CeilDiv, FloorDiv, Mod, Mul};

pub(super) fn binary(op: AffineOp, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr {
    let is_out_of_order = match (&lhs, &rhs) {
        (Dim(a), Dim(b)) | (Symbol(a), Symbol(b)) => a > b,
        _ => false,
    };
    simplify(op, &lhs, &rhs).unwrap_or_else(|| {
        Binary(op, Arc::new(if is_out_of_order && matches!(op, Add | Mul) { (rhs, lhs) } else { (lhs, rhs) }))
    })
}

fn simplify(op: AffineOp, lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    match (op, lhs.as_constant(), rhs.as_constant()) {
        (_, Some(a), Some(b)) => op.apply(a, b).map(Constant),
        (Add | Mul, constant, None) if constant.is_some() || (lhs.is_symbolic() && !rhs.is_symbolic()) => {
            Some(binary(op, rhs.clone(), lhs.clone()))
        }
        (Add, _, Some(0)) | (Mul | FloorDiv | CeilDiv, _, Some(1)) => Some(lhs.clone()),
        (Mul, _, Some(0)) => Some(Constant(0)),
        (Add, ..) => sum(lhs, rhs),
        (Mul, ..) if rhs.is_symbolic() => gather_constants(Mul, lhs, rhs),
        (FloorDiv | CeilDiv, _, Some(divisor)) if divisor != 0 => quotient(op, lhs, divisor),
        (Mod, _, Some(divisor @ 1..)) => remainder(lhs, divisor),
        _ => None,
    }
}

fn operands(expr: &AffineExpr, wanted: AffineOp) -> Option<(&AffineExpr, &AffineExpr)> {
    match expr {
        Binary(op, both) if *op == wanted => Some((&both.0, &both.1)),
        _ => None,
    }
}

/// `e` and `c` of `e op c`.
fn with_constant(expr: &AffineExpr, op: AffineOp) -> Option<(&AffineExpr, i64)> {
    operands(expr, op).and_then(|(lhs, rhs)| Some((lhs, rhs.as_constant()?)))
}

/// `(e op a) op b` is `e op (a op b)`, and `(e op a) op f` is `(e op f) op a`.
fn gather_constants(op: AffineOp, lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    let (inner, constant) = with_constant(lhs, op)?;
    match rhs.as_constant() {
        Some(other) => Some(binary(op, inner.clone(), Constant(op.apply(constant, other)?))),
        None => Some(binary(op, binary(op, inner.clone(), rhs.clone()), Constant(constant))),
    }
}

fn sum(lhs: &AffineExpr, rhs: &AffineExpr) -> Option<AffineExpr> {
    let scaled = |expr| with_constant(expr, Mul).unwrap_or((expr, 1));
    let ((first, a), (second, b)) = (scaled(lhs), scaled(rhs));
    if first == second {
        return Some(first.clone() * a.checked_add(b)?);
    }
    if let Some(gathered) = gather_constants(Add, lhs, rhs) {
        return Some(gathered);
    }
    // e - (e floordiv q) * q is e mod q.
    let (factor, scale) = operands(rhs, Mul)?;
    if let Some((quotient, multiplier)) = operands(factor, Mul).filter(|_| *scale == Constant(-1)) {
        return (operands(quotient, FloorDiv)? == (lhs, multiplier)).then(|| lhs.clone().modulo(multiplier.clone()));
    }
    let (dividend, divisor) = operands(factor, FloorDiv)?;
    if let Constant(positive @ 1..) = *divisor
        && dividend == lhs
        && *scale == Constant(-positive)
    {
        return Some(lhs.clone().modulo(positive));
    }
    let (rest, last) = operands(lhs, Add)?;
    Some(rest.clone() + simplify(Add, last, rhs)?)
}

fn quotient(op: AffineOp, lhs: &AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if let Some((factor, scale)) = with_constant(lhs, Mul) {
        return (scale.checked_rem(divisor)? == 0).then(|| factor.clone() * (scale / divisor));
    }
    let (a, b) = operands(lhs, Add).filter(|_| op == FloorDiv)?;
    (is_multiple(a, divisor) || is_multiple(b, divisor))
        .then(|| a.clone().floor_div(divisor) + b.clone().floor_div(divisor))
}

fn remainder(lhs: &AffineExpr, divisor: i64) -> Option<AffineExpr> {
    if is_multiple(lhs, divisor) {
        return Some(Constant(0));
    }
    let kept = match (operands(lhs, Add), with_constant(lhs, Mod)) {
        (Some((a, b)), _) if is_multiple(a, divisor) => b,
        (Some((a, b)), _) if is_multiple(b, divisor) => a,
        (_, Some((inner, period @ 1..))) if period % divisor == 0 => inner,
        _ => return None,
    };
    Some(kept.clone().modulo(divisor))
}

fn is_multiple(expr: &AffineExpr, divisor: i64) -> bool {
    known_divisor(expr).is_multiple_of(divisor.unsigned_abs())
}

/// A number that divides every value of the expression.
fn known_divisor(expr: &AffineExpr) -> u64 {
    let (op, (lhs, rhs)) = match expr {
        Dim(_) | Symbol(_) => return 1,
        Constant(value) => return value.unsigned_abs(),
        Binary(op, both) => (op, &**both),
    };
    let (mut a, mut b) = (known_divisor(lhs), known_divisor(rhs));
    match op {
        Mul => a.checked_mul(b).unwrap_or(1),
        FloorDiv | CeilDiv if rhs.as_constant().is_some() && b != 0 && a.is_multiple_of(b) => a / b,
        FloorDiv | CeilDiv => 1,
        Add | Mod => {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        }
    }
}
