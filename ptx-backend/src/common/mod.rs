//! What several stages need: the kinds of function, the ops that the host and the tensor schedules take, and views.

pub(crate) mod functions;
pub(crate) mod host;
pub(crate) mod supported;
pub(crate) mod views;

use std::cmp::Ordering;

use ptxir_core::{Builder, Ir, Type, Value, View};
use ptxir_dialects::arith;

/// The position of an item in a short list, to which it is added if it is new.
pub(crate) fn position_or_push<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// The order of two ops of one block.
pub(crate) fn block_order(ir: &Ir, a: impl View, b: impl View) -> Ordering {
    ir.is_before(b.op(), a.op()).cmp(&ir.is_before(a.op(), b.op()))
}

pub(crate) fn zero(b: &mut Builder, ty: Type) -> Value {
    if ty.is_float(b) { arith::float(b, ty, 0.0) } else { arith::int(b, ty, 0) }
}
