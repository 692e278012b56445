//! Affine expressions as `arith` ops.

use ptxir_core::affine::{AffineExpr, AffineMap, AffineOp};
use ptxir_core::{Builder, Type, Value};

use crate::arith::{self, AddI, CeilDivSI, CmpI, FloorDivSI, IntPredicate, MulI, RemSI, Select};

/// Computes `expr` for dimensions and symbols of any sign. They share one integer or index type, which is the
/// result's; without any, it is `index`.
pub fn expand(b: &mut Builder, expr: &AffineExpr, dims: &[Value], symbols: &[Value]) -> Value {
    let ty = dims.first().or(symbols.first()).map_or(Type::INDEX, |&value| b.ty(value));
    let (op, operands) = match expr {
        AffineExpr::Dim(position) => return dims[*position as usize],
        AffineExpr::Symbol(position) => return symbols[*position as usize],
        AffineExpr::Constant(value) => return arith::int(b, ty, *value),
        AffineExpr::Binary(op, operands) => (op, operands),
    };
    let (lhs, rhs) = (expand(b, &operands.0, dims, symbols), expand(b, &operands.1, dims, symbols));
    match op {
        AffineOp::Add => AddI::emit(b, lhs, rhs),
        AffineOp::Mul => MulI::emit(b, lhs, rhs),
        AffineOp::FloorDiv => FloorDivSI::emit(b, lhs, rhs),
        AffineOp::CeilDiv => CeilDivSI::emit(b, lhs, rhs),
        AffineOp::Mod => modulo(b, lhs, rhs),
    }
}

/// Computes each result of `map`. The operands are its dimensions, then its symbols.
pub fn expand_map(b: &mut Builder, map: &AffineMap, operands: &[Value]) -> Vec<Value> {
    let (dims, symbols) = operands.split_at(map.dims());
    map.results().iter().map(|expr| expand(b, expr, dims, symbols)).collect()
}

/// The remainder in `0..divisor`, for a positive divisor.
fn modulo(b: &mut Builder, value: Value, divisor: Value) -> Value {
    let remainder = RemSI::emit(b, value, divisor);
    let zero = arith::int(b, b.ty(value), 0);
    let is_negative = CmpI::emit(b, remainder, zero, IntPredicate::Slt);
    let raised = AddI::emit(b, remainder, divisor);
    Select::emit(b, is_negative, raised, remainder)
}
