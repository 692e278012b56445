//! Works out addresses, so that accesses which differ by a constant share one register.

use ptxir_core::{Block, Context, Op, Result, Type, TypeKind, Value};
use ptxir_dialects::ptx::{Add, Mad, MadWide, Space};
use ptxir_dialects::{arith, memref};
use rustc_hash::FxHashMap;

use super::integers::Sign;
use super::kernel::{Kernel, register_type};

/// For a base register, an old index and a scale: the register with `base + index * scale`, and the old block it is in.
pub(super) type KnownAddresses = FxHashMap<(Value, Value, i64), (Value, Block)>;

/// Where a row-major memref of scalars lies, by the numbers that NVIDIA's tools give to memory spaces.
pub(super) fn memory_space(ctx: &Context, ty: Type) -> Option<Space> {
    let TypeKind::MemRef { element, layout: None, space, .. } = *ty.kind(ctx) else { return None };
    register_type(element)?;
    match space.map_or(Some(1), |space| space.as_int(ctx))? {
        1 => Some(Space::Global),
        3 => Some(Space::Shared),
        5 => Some(Space::Local),
        _ => None,
    }
}

/// The operand of an `ld` or `st`.
pub(super) struct Address {
    pub(super) space: Space,
    pub(super) base: Value,
    pub(super) offset: i32,
}

impl Kernel<'_> {
    /// The address of the element of an old memref whose number is `displacement` plus each old index times its stride.
    pub(super) fn address(&mut self, op: Op, memref: Value, terms: &[(Value, i64)], displacement: i64) -> Address {
        let ty = self.ty(memref);
        let space = match memory_space(self, ty).expect("the memref's type was checked") {
            Space::Global if self.producer::<memref::Alloca>(memref).is_some() => Space::Local,
            space => space,
        };
        let size = ty.element_or_self(self).byte_width(self).expect("the memref holds scalars") as i64;
        let block = self.parent_block(op).expect("the op is in the kernel");
        // Addresses wrap, and so may the sums that lead to them.
        let (mut base, mut offset) = (self.get(memref), displacement.wrapping_mul(size));
        for &(index, stride) in terms {
            let (scale, (variable, constant)) = (stride.wrapping_mul(size), self.split_constant(index));
            offset = offset.wrapping_add(constant.wrapping_mul(scale));
            if let Some(index) = variable {
                base = self.shared_address(block, base, index, scale);
            }
        }
        if let Ok(offset) = i32::try_from(offset) {
            return Address { space, base, offset };
        }
        let offset = self.int_like(base, offset);
        Address { space, base: Add::emit(self, base, offset), offset: 0 }
    }

    /// The terms for the indices of a `memref.load` or `memref.store`.
    pub(super) fn row_major_terms(&self, op: Op, memref: Value, indices: &[Value]) -> Result<Vec<(Value, i64)>> {
        let ty = self.ty(memref);
        let shape = ty.shape(self).expect("the memref's type was checked");
        // No stride depends on the first extent.
        if shape.iter().skip(1).any(|&extent| extent < 0) {
            return Err(self.unsupported_type(op, ty));
        }
        let mut terms: Vec<_> = indices.iter().map(|&index| (index, 1_i64)).collect();
        for axis in (1..terms.len()).rev() {
            terms[axis - 1].1 = terms[axis].1.wrapping_mul(shape[axis]);
        }
        Ok(terms)
    }

    /// An old index as a variable part plus a constant. A 32-bit sum is split only if it cannot wrap.
    fn split_constant(&self, index: Value) -> (Option<Value>, i64) {
        if let Some(constant) = self.constant_int(index) {
            return (None, constant);
        }
        let sum = self.producer::<arith::AddI>(index);
        let sum = sum.filter(|sum| self.ty(index) != Type::I32 || sum.overflow(self).contains(arith::Overflow::NSW));
        sum.and_then(|sum| Some((Some(sum.lhs(self)), self.constant_int(sum.rhs(self))?))).unwrap_or((Some(index), 0))
    }

    fn shared_address(&mut self, block: Block, base: Value, index: Value, scale: i64) -> Value {
        if let Some(&(address, known_in)) = self.addresses.get(&(base, index, scale))
            && self.dominators.dominates(known_in, block)
        {
            return address;
        }
        let address = self.scale_and_add(base, index, scale);
        self.addresses.insert((base, index, scale), (address, block));
        address
    }

    fn scale_and_add(&mut self, base: Value, index: Value, scale: i64) -> Value {
        let (index, sign) = self.before_widening(index);
        let (index, ty) = (self.get(index), self.ty(base));
        if ty == Type::I64 && self.ty(index) == Type::I32 && i32::try_from(scale).is_ok_and(|scale| scale >= 0) {
            let scale = self.int(Type::I32, scale);
            let address = MadWide::build(self, index, scale, base);
            address.set_unsigned(self, sign == Sign::Unsigned);
            return address.result(self);
        }
        let (index, scale) = (self.resize(index, ty, sign), self.int(ty, scale));
        Mad::emit(self, index, scale, base)
    }

    /// The `i32` that an old index was widened from, or else the index itself.
    fn before_widening(&self, index: Value) -> (Value, Sign) {
        let cast = self.defining_op(index).and_then(|op| {
            let is_signed = self.is::<arith::IndexCast>(op) || self.is::<arith::ExtSI>(op);
            let is_unsigned = self.is::<arith::IndexCastUI>(op) || self.is::<arith::ExtUI>(op);
            (is_signed || is_unsigned)
                .then(|| (self.operands(op)[0], if is_signed { Sign::Signed } else { Sign::Unsigned }))
        });
        cast.filter(|&(source, _)| self.ty(source) == Type::I32).unwrap_or((index, Sign::Signed))
    }
}
