//! Sizes that a kernel gets at run time: as code, and as typical numbers to choose a schedule by.

use ptxir_core::affine::IndexExpr;
use ptxir_core::{Builder, Ir, Type, Value};
use ptxir_dialects::arith::{self, DivUI, IndexCast, MulI, ShRSI, SubI};
use rustc_hash::FxHashMap;

use super::indices::Indices;
use crate::outline::group::Group;
use crate::outline::group::access::{Access, COLUMN, ROW};
use crate::outline::group::digits::Arithmetic;

/// What has been computed from a kernel's sizes.
#[derive(Clone, Default)]
pub(super) struct Sizes {
    /// A power of two that divides a size, in a kernel that is launched only then.
    pub(super) multiples: FxHashMap<Value, i64>,
    /// Each size, over its multiple.
    reduced: FxHashMap<Value, Value>,
    /// Products with reduced sizes.
    products: FxHashMap<(IndexExpr, Value), IndexExpr>,
    /// Quotients and remainders by reduced sizes.
    divisions: FxHashMap<(IndexExpr, Value), (IndexExpr, IndexExpr)>,
}

/// Computes with sizes by ops, whose results become variables. What a size is a multiple of stays a factor, so that wide
/// accesses can be proved.
pub(super) struct AtRunTime<'a, 'b> {
    pub(super) b: &'a mut Builder<'b>,
    pub(super) indices: &'a mut Indices,
    pub(super) sizes: &'a mut Sizes,
}

impl AtRunTime<'_, '_> {
    fn reduced(&mut self, size: Value) -> (Value, i64) {
        let multiple = self.sizes.multiples.get(&size).copied().unwrap_or(1);
        let reduced = self.sizes.reduced.entry(size).or_insert_with(|| {
            let (size, shift) = (IndexCast::emit(self.b, size, Type::I64), multiple.trailing_zeros());
            let shift = arith::int(self.b, Type::I64, shift.into());
            ShRSI::emit(self.b, size, shift)
        });
        (*reduced, multiple)
    }
}

impl Arithmetic for AtRunTime<'_, '_> {
    fn multiply(&mut self, factor: &IndexExpr, size: Value) -> IndexExpr {
        if factor.as_constant() == Some(0) {
            return 0.into();
        }
        let (reduced, multiple) = self.reduced(size);
        let product = self.sizes.products.entry((factor.clone(), size)).or_insert_with(|| {
            let factor = self.indices.value_as(self.b, factor, Type::I64);
            self.indices.variable(MulI::emit(self.b, factor, reduced), IndexExpr::LARGEST_EXTENT / multiple + 1)
        });
        product.clone() * multiple
    }

    fn divide(&mut self, dividend: &IndexExpr, size: Value, most: i64) -> (IndexExpr, IndexExpr) {
        if dividend.as_constant() == Some(0) {
            return (0.into(), 0.into());
        }
        let (reduced, multiple) = self.reduced(size);
        let Self { b, indices, sizes: Sizes { products, divisions, .. } } = self;
        let whole = dividend.floor_div(multiple);
        let (quotient, remainder) = divisions.entry((whole.clone(), size)).or_insert_with(|| {
            let value = indices.value_as(b, &whole, Type::I64);
            let quotient = DivUI::emit(b, value, reduced);
            let product = MulI::emit(b, quotient, reduced);
            let remainder = indices.variable(SubI::emit(b, value, product), IndexExpr::LARGEST_EXTENT / multiple);
            let quotient = indices.variable(quotient, most);
            // So a tensor that is laid out like the loops is reached without the division.
            products.insert((quotient.clone(), size), whole - &remainder);
            (quotient, remainder)
        });
        (quotient.clone(), remainder.clone() * multiple + &dividend.modulo(multiple))
    }
}

/// Takes each size to be a large number: a power of two where it is `aligned`, and otherwise an odd one.
pub(super) struct Typical<'a> {
    pub(super) size: i64,
    pub(super) aligned: &'a [Value],
}

impl Typical<'_> {
    fn number(&self, size: Value) -> i64 {
        if self.aligned.contains(&size) { self.size } else { self.size - 1 }
    }
}

impl Arithmetic for Typical<'_> {
    fn multiply(&mut self, factor: &IndexExpr, size: Value) -> IndexExpr {
        factor.clone() * self.number(size)
    }

    fn divide(&mut self, dividend: &IndexExpr, size: Value, _: i64) -> (IndexExpr, IndexExpr) {
        (dividend.floor_div(self.number(size)), dividend.modulo(self.number(size)))
    }
}

/// The sizes of the last axes of the group's tensors, on which wide accesses depend.
pub(super) fn innermost_sizes(ir: &Ir, group: &Group) -> Vec<Value> {
    let mut sizes = Vec::new();
    for size in accesses(group).filter_map(|access| group.digits_of(ir, access).innermost()) {
        sizes.extend((!sizes.contains(&size)).then_some(size));
    }
    sizes
}

fn accesses(group: &Group) -> impl Iterator<Item = &Access> {
    group.members.iter().flat_map(|member| member.accesses.reads().chain(&member.accesses.results))
}

/// The group with a number for each size. It guides choices, and no code is written from it.
pub(super) fn typical(ir: &Ir, group: &Group, aligned: &[Value]) -> Group {
    let most_columns = group.members.iter().map(|member| member.columns).max().unwrap_or(1);
    let fixed = accesses(group).map(|access| *access.position.range().end()).fold(group.rows * most_columns, i64::max);
    let loops = group.dynamic_rows.sizes().len()
        + group.with_dynamic_columns().map_or(0, |it| it.dynamic_columns.sizes().len());
    let rank = accesses(group).map(|access| access.dynamic.len()).fold(loops, usize::max);
    let bits = (56 - fixed.max(1).ilog2()) / rank.max(1) as u32;
    let numbers = &mut Typical { size: 1 << bits.clamp(1, 10), aligned };

    let mut typical = group.clone();
    typical.rows = group.dynamic_rows.count(numbers, group.rows).offset();
    for member in &mut typical.members {
        member.columns = member.dynamic_columns.count(numbers, member.columns).offset();
        let flat = [IndexExpr::var(ROW, typical.rows), IndexExpr::var(COLUMN, member.columns)];
        let point = group.locate(numbers, &flat);
        member.accesses = member.accesses.map(|access| {
            Access::fixed(access.source, access.position_at(numbers, &group.digits_of(ir, access), &point))
        });
    }
    typical
}
