//! Allocations, loads and stores. Each access is one instruction, so small elements travel packed in 32-bit registers.

use ptxir_core::{Op, Result, Trait, Type, Value, View, ensure};
use ptxir_dialects::ptx::{
    AddressOf, Comparison, Ld, MemoryAt, Or, Pack, Prmt, Read, Space, St, Unpack, Variable, Write,
};
use ptxir_dialects::{arith, memref};
use smallvec::{SmallVec, smallvec};

use super::address::{Address, memory_space};
use super::integers::Sign;
use super::kernel::{Kernel, register_type};
use super::rules::Rules;

type Values = SmallVec<[Value; 16]>;

pub(super) fn add_rules(rules: &mut Rules) {
    rules.op(allocate);
    rules.op(|k, op: AddressOf| {
        let address = k.address(op.op(), op.memref(k), &[], 0);
        ensure!(k, op, address.space == Space::Global, "expects a buffer in global memory");
        k.define_results(op.op(), &[address.base]);
        Ok(())
    });
    rules.op(|k, op: MemoryAt| {
        let address = k.get(op.address(k));
        k.define_results(op.op(), &[address]);
        Ok(())
    });
    rules.op(|k, op: memref::Load| {
        let (memref, terms) = (op.memref(k), k.row_major_terms(op.op(), op.memref(k), op.indices(k))?);
        load(k, op.op(), memref, &terms, 0);
        Ok(())
    });
    rules.op(|k, op: Read| {
        load(k, op.op(), op.memref(k), &[(op.offset(k), 1)], op.displacement(k));
        Ok(())
    });
    rules.op(|k, op: memref::Store| {
        let (memref, terms) = (op.memref(k), k.row_major_terms(op.op(), op.memref(k), op.indices(k))?);
        let (address, value) = (k.address(op.op(), memref, &terms, 0), k.get(op.value(k)));
        store(k, op.op(), memref, &address, &[value], None)
    });
    rules.op(|k, op: Write| {
        let address = k.address(op.op(), op.memref(k), &[(op.offset(k), 1)], op.displacement(k));
        let (values, guard) = (k.get_all(|ir| op.values(ir)), op.predicate(k).map(|old| k.get(old)));
        store(k, op.op(), op.memref(k), &address, &values, guard)
    });
}

fn allocate(k: &mut Kernel, op: memref::Alloca) -> Result<()> {
    let ty = k.result_type(op);
    let bytes = || ty.element_count(k)?.checked_mul(ty.element(k)?.byte_width(k)? as i64);
    let Some((mut space, bytes)) = memory_space(k, ty).zip(bytes()) else { return Err(k.unsupported_type(op, ty)) };
    if space == Space::Global {
        // Its type is a global buffer's, so its accesses must be able to see where it came from.
        for user in k.users(op.memref(k)) {
            let hides_origin = k.has_trait(user, Trait::Terminator) || k.is::<arith::Select>(user);
            ensure!(k, user, !hides_origin, "cannot pass on a thread's own buffer unless it is in memory space 5");
        }
        space = Space::Local;
    }
    let variable = Variable::build(k, space, bytes.max(1), space.address_type());
    let alignment = op.alignment(k).unwrap_or(1).max(variable.alignment(k));
    variable.set_alignment(k, alignment);
    k.define_results(op.op(), &[variable.address(k)]);
    Ok(())
}

/// The registers that carry some elements to or from memory.
struct Transfer {
    element: Type,
    element_bytes: usize,
    carrier: Type,
    carriers: usize,
    /// Whether the carrier is a single byte.
    is_byte: bool,
}

impl Transfer {
    fn new(k: &Kernel, memref: Value, count: usize) -> Self {
        let element = k.ty(memref).element_or_self(k);
        let element_bytes = element.byte_width(k).expect("the memref holds scalars");
        let bytes = element_bytes * count;
        let (carrier, carriers) = match element_bytes {
            1 if bytes < 4 => (Type::I16, 1),
            1 | 2 if bytes >= 4 => (Type::I32, bytes / 4),
            _ => (register_type(element).expect("the memref holds scalars"), count),
        };
        Self { element, element_bytes, carrier, carriers, is_byte: bytes == 1 }
    }

    fn is_packed_in_words(&self) -> bool {
        self.element_bytes < 4 && self.carrier == Type::I32
    }
}

fn load(k: &mut Kernel, op: Op, memref: Value, terms: &[(Value, i64)], displacement: i64) {
    let address = k.address(op, memref, terms, displacement);
    let transfer = Transfer::new(k, memref, k.results(op).len());
    let ld = Ld::build(k, address.base, address.space, &[transfer.carrier; 4][..transfer.carriers]);
    let is_readonly = k.readonly.contains(&memref);
    ld.set_offset(k, address.offset.into());
    ld.set_nc(k, is_readonly);
    ld.set_byte(k, transfer.is_byte);
    let mut values: Values = ld.values(k).collect();
    if transfer.is_packed_in_words() {
        let half = if transfer.element_bytes == 1 { Type::I16 } else { transfer.element };
        values = values.into_iter().flat_map(|word| Unpack::halves(k, word, half)).collect();
    }
    if transfer.element_bytes == 1 && !transfer.is_byte {
        values = values.into_iter().flat_map(|pair| split_bytes(k, pair, transfer.element)).collect();
    }
    if transfer.element == Type::I1 {
        values.iter_mut().for_each(|value| *value = k.compare_with(Comparison::Ne, *value, 0));
    }
    k.define_results(op, &values);
}

fn split_bytes(k: &mut Kernel, pair: Value, element: Type) -> [Value; 2] {
    let low = if element == Type::I1 { k.mask(pair, 0xff) } else { pair };
    [low, k.shift_right(pair, 8, Sign::Unsigned)]
}

fn store(
    k: &mut Kernel,
    op: Op,
    memref: Value,
    address: &Address,
    values: &[Value],
    guard: Option<Value>,
) -> Result<()> {
    ensure!(k, op, !k.readonly.contains(&memref), "writes to an argument that is marked 'ptx.readonly'");
    let transfer = Transfer::new(k, memref, values.len());
    let mut values = Values::from_slice(values);
    if transfer.element == Type::I1 {
        values.iter_mut().for_each(|value| *value = k.predicate_to_int(*value, Type::I16, Sign::Unsigned));
    }
    if transfer.is_packed_in_words() {
        values = values.chunks(2).map(|pair| Pack::emit(k, pair[0], pair[1], Type::I32)).collect();
        if transfer.element_bytes == 1 {
            let even_bytes = k.int(Type::I32, 0x6420);
            values = values.chunks(2).map(|pair| Prmt::emit(k, pair[0], pair[1], even_bytes)).collect();
        }
    } else if let (1, &[low, high]) = (transfer.element_bytes, &values[..]) {
        let (low, high) = (k.mask(low, 0xff), k.shift_left(high, 8));
        values = smallvec![Or::emit(k, low, high)];
    }
    let guard = guard.filter(|&guard| k.constant(guard).and_then(|attr| attr.as_bool(k)) != Some(true));
    let st = St::build(k, address.base, &values, guard, address.space);
    st.set_offset(k, address.offset.into());
    st.set_byte(k, transfer.is_byte);
    Ok(())
}
