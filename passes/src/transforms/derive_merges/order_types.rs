//! The few ways in which an accumulator and a candidate can compare, and tables of decisions over them.

use std::cmp::Ordering;

use ptxir_core::{Builder, Type, Value};
use ptxir_dialects::arith::{self, AndI, CmpF, CmpI, FloatPredicate, IntPredicate, OrI};

/// A number's place among a few others, or NaN. Three places show every way in which three numbers can compare.
pub(super) type Rank = Option<u8>;

/// How a key's values compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Float,
    Signed,
    Unsigned,
}

/// The ranks of an accumulator and a candidate for each order type: less, equal, greater, then those with a NaN.
const ORDER_TYPES: [(Rank, Rank); 6] =
    [(Some(0), Some(1)), (Some(0), Some(0)), (Some(1), Some(0)), (None, Some(0)), (Some(0), None), (None, None)];

impl Order {
    pub(super) fn order_types(self) -> &'static [(Rank, Rank)] {
        &ORDER_TYPES[..if self == Self::Float { 6 } else { 3 }]
    }

    pub(super) fn ranks(self) -> &'static [Rank] {
        &[Some(0), Some(1), Some(2), None][..if self == Self::Float { 4 } else { 3 }]
    }
}

pub(super) fn compare(a: Rank, b: Rank) -> Option<Ordering> {
    Some(a?.cmp(&b?))
}

/// Every way to pick one item from each list, with the last list running fastest.
pub(super) fn combinations<'a, T: Copy + 'a>(lists: impl Iterator<Item = &'a [T]>) -> Vec<Vec<T>> {
    lists.fold(vec![Vec::new()], |starts, list| {
        starts.iter().flat_map(|start| list.iter().map(|&item| [&start[..], &[item]].concat())).collect()
    })
}

/// The place of a pair of key tuples in the [`combinations`] of the keys' order types.
pub(super) fn row(orders: &[Order], held: &[Rank], offered: &[Rank]) -> usize {
    orders.iter().zip(held.iter().zip(offered)).fold(0, |row, (order, (&held, &offered))| {
        let order_type = match (compare(held, offered), held, offered) {
            (Some(ordering), ..) => (ordering as i8 + 1) as usize,
            (None, None, Some(_)) => 3,
            (None, Some(_), _) => 4,
            (None, None, None) => 5,
        };
        row * order.order_types().len() + order_type
    })
}

/// The float predicates, by the set of outcomes that meet them: less 1, equal 2, greater 4, unordered 8.
const FLOAT_PREDICATES: [FloatPredicate; 16] = {
    use FloatPredicate::*;
    [False, Olt, Oeq, Ole, Ogt, One, Oge, Ord, Uno, Ult, Ueq, Ule, Ugt, Une, Uge, True]
};

/// Computes the entry of a table, which has a row for each combination of order types, for keys at run time.
pub(super) fn emit_lookup(
    b: &mut Builder,
    table: &[bool],
    orders: &[Order],
    held: &[Value],
    offered: &[Value],
) -> Value {
    if table.iter().all(|&entry| entry == table[0]) {
        return arith::int(b, Type::I1, table[0].into());
    }
    let parts: Vec<&[bool]> = table.chunks(table.len() / orders[0].order_types().len()).collect();
    let mut cases = Vec::new();
    for (first, part) in parts.iter().enumerate() {
        if part.contains(&true) && !parts[..first].contains(part) {
            let types = parts.iter().enumerate().map(|(bit, other)| usize::from(other == part) << bit).sum();
            let mut case = emit_is_among(b, types, orders[0], held[0], offered[0]);
            if part.contains(&false) {
                let rest = emit_lookup(b, part, &orders[1..], &held[1..], &offered[1..]);
                case = AndI::emit(b, case, rest);
            }
            cases.push(case);
        }
    }
    any(b, cases)
}

/// Whether the order type of two values is one of a set, which has a bit for each and is not empty.
fn emit_is_among(b: &mut Builder, types: usize, order: Order, held: Value, offered: Value) -> Value {
    use IntPredicate::*;
    let (ordered, unordered) = (types & 7, types >> 3);
    let predicates = match order {
        Order::Float => None,
        _ if ordered == 7 => return arith::int(b, Type::I1, 1),
        Order::Signed => Some([Slt, Eq, Sle, Sgt, Ne, Sge]),
        Order::Unsigned => Some([Ult, Eq, Ule, Ugt, Ne, Uge]),
    };
    if let Some(predicates) = predicates {
        return CmpI::emit(b, held, offered, predicates[ordered - 1]);
    }
    if matches!(unordered, 0 | 7) {
        return CmpF::emit(b, held, offered, FLOAT_PREDICATES[ordered | unordered << 1 & 8]);
    }
    let test = |b: &mut Builder, value, is_nan| {
        CmpF::emit(b, value, value, if is_nan { FloatPredicate::Uno } else { FloatPredicate::Ord })
    };
    let mut cases = Vec::from_iter((ordered != 0).then(|| CmpF::emit(b, held, offered, FLOAT_PREDICATES[ordered])));
    match unordered {
        0b101 => cases.push(test(b, held, true)),
        0b110 => cases.push(test(b, offered, true)),
        _ => {
            for (_, (a, c)) in ORDER_TYPES[3..].iter().enumerate().filter(|(bit, _)| unordered >> bit & 1 == 1) {
                let (first, second) = (test(b, held, a.is_none()), test(b, offered, c.is_none()));
                cases.push(AndI::emit(b, first, second));
            }
        }
    }
    any(b, cases)
}

fn any(b: &mut Builder, cases: Vec<Value>) -> Value {
    cases.into_iter().reduce(|earlier, case| OrI::emit(b, earlier, case)).expect("some entry is true")
}
