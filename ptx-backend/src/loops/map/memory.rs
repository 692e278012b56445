//! Finds memory for the buffers that a kernel allocates: the thread's own, a buffer from the host, or the arena.

use ptxir_core::interfaces::Loop;
use ptxir_core::{Block, Builder, InsertPoint, Ir, Op, Trait, Type, Value};
use ptxir_dialects::arith::{self, AddI, AndI, CmpI, IndexCast, IntPredicate, MaxSI, MulI, Select, SubI};
use ptxir_dialects::func::Call;
use ptxir_dialects::memref::{self, Alloc, Alloca, Load, Store};
use ptxir_dialects::{cf, ptx};
use rustc_hash::FxHashSet;

use crate::common::views;
use crate::loops::nest::allocations;

/// The most bytes of one buffer in a thread's own memory.
const LARGEST_LOCAL: i64 = 4096;
/// The most bytes of all of them, well within what a kernel may have.
const MOST_LOCAL: i64 = 64 << 10;
const ALIGNMENT: i64 = 16;

/// The ops that use a buffer or a view of it, unless one may hand it on. If none does, only the latest run of the
/// allocation can be in use, so all of its runs can share their memory.
fn contained_users(ir: &Ir, allocation: Op) -> Option<Vec<Op>> {
    let (mut users, mut pending) = (Vec::new(), vec![ir.result(allocation, 0)]);
    while let Some(memref) = pending.pop() {
        for user in ir.users(memref) {
            let memrefs: Vec<Value> = ir.results(user).filter(|&result| ir.ty(result).is_memref(ir)).collect();
            let is_view = ir.is_effect_free(user) && ir.regions(user).is_empty() && !ir.is::<Select>(user);
            if ir.has_trait(user, Trait::Terminator) || !(is_view || memrefs.is_empty()) || !ir.regions(user).is_empty()
            {
                return None;
            }
            users.push(user);
            pending.extend(memrefs);
        }
    }
    Some(users)
}

/// The allocations in `scope` that fit in a thread's own memory, and the others.
pub(super) fn split_local(ir: &Ir, scope: &[Op]) -> (Vec<Op>, Vec<Op>) {
    let has_calls = scope.iter().flat_map(|&op| ir.walk(op)).any(|op| ir.is::<Call>(op));
    let needs_address = |&user: &Op| ir.is::<memref::View>(user) || ir.name(user).starts_with("memref.extract");
    let mut room = if has_calls { -1 } else { MOST_LOCAL };
    allocations(ir, scope).into_iter().partition(|&op| {
        let ty = ir.ty(ir.result(op, 0));
        let bytes =
            ty.element_count(ir).and_then(|count| count.checked_mul(ty.element_or_self(ir).byte_width(ir)? as i64));
        let stays = contained_users(ir, op).is_some_and(|users| !users.iter().any(needs_address));
        bytes
            .filter(|&bytes| stays && bytes <= LARGEST_LOCAL.min(room))
            .map(|bytes| room -= bytes + ALIGNMENT)
            .is_some()
    })
}

pub(super) fn make_local(ir: &mut Ir, allocation: Op) {
    let ty = ir.ty(ir.result(allocation, 0));
    let local = Alloca::emit(&mut Builder::before(ir, allocation), &[], &[], ty);
    ir.replace_op(allocation, &[local]);
}

/// Moves an allocation of a one-thread kernel to the host, before `place`, if one buffer serves all of its runs.
pub(super) fn hoist(ir: &mut Ir, allocation: Op, place: Op) -> bool {
    let block = ir.parent_block(place);
    let around: Vec<Op> = ir.ancestors(allocation).take_while(|&op| ir.parent_block(op) != block).collect();
    let may_repeat = |&op: &Op| {
        let is_in_loop = ir.parent_op(op).is_some_and(|outer| ir.interface::<Loop>(outer).is_some());
        is_in_loop || ir.parent_region(op).is_some_and(|region| ir.only_block(region).is_none())
    };
    if around.iter().any(may_repeat) && contained_users(ir, allocation).is_none() {
        return false;
    }
    let (ty, sizes) = (ir.ty(ir.result(allocation, 0)), ir.operands(allocation).to_vec());
    let location = ir.location(allocation);
    let b = &mut Builder::new(ir, InsertPoint::Before(place), location);
    let zero = arith::index(b, 0);
    // A size may make no sense where the allocation does not run.
    let sizes: Vec<Value> = sizes.into_iter().map(|size| MaxSI::emit(b, size, zero)).collect();
    let buffer = Alloc::emit(b, &sizes, &[], ty);
    b.replace_op(allocation, &[buffer]);
    true
}

/// A buffer from the host in which one thread keeps a stack, from its start up, and a heap, from its end down. Nothing
/// on the heap is freed before the kernel ends.
#[derive(Clone, Copy)]
pub(super) struct Arena {
    pub(super) words: Value,
}

/// The addresses at the start of an arena.
#[derive(Clone, Copy)]
pub(super) enum Pointer {
    Stack,
    Heap,
    Frame,
}

impl Arena {
    pub(super) fn ty(ir: &Ir, mebibytes: usize) -> Type {
        ir.memref_type(&[(mebibytes as i64) << 17], Type::I64, None)
    }

    fn bytes(self, ir: &Ir) -> i64 {
        ir.ty(self.words).element_count(ir).unwrap_or(0) * 8
    }

    pub(super) fn get(self, b: &mut Builder, pointer: Pointer) -> Value {
        let index = arith::index(b, pointer as i64);
        Load::emit(b, self.words, &[index])
    }

    pub(super) fn set(self, b: &mut Builder, pointer: Pointer, address: Value) {
        let index = arith::index(b, pointer as i64);
        Store::build(b, address, self.words, &[index]);
    }

    pub(super) fn start(self, b: &mut Builder) {
        let base = ptx::AddressOf::emit(b, self.words);
        for (pointer, offset) in [(Pointer::Stack, 2 * ALIGNMENT), (Pointer::Heap, self.bytes(b)), (Pointer::Frame, 0)]
        {
            let offset = arith::int(b, Type::I64, offset);
            let address = AddI::emit(b, base, offset);
            self.set(b, pointer, address);
        }
    }

    /// The address of new memory at one end.
    pub(super) fn reserve(self, b: &mut Builder, end: Pointer, bytes: Value) -> Value {
        let [slack, mask] = [ALIGNMENT - 1, -ALIGNMENT].map(|number| arith::int(b, Type::I64, number));
        let padded = AddI::emit(b, bytes, slack);
        let bytes = AndI::emit(b, padded, mask);
        let (stack, heap) = (self.get(b, Pointer::Stack), self.get(b, Pointer::Heap));
        let free = SubI::emit(b, heap, stack);
        let fits = CmpI::emit(b, bytes, free, IntPredicate::Ule);
        let limit = self.bytes(b) >> 20;
        let message =
            format!("the calls and allocations of one thread take more than {limit} MiB, map-loops' arena-mib");
        cf::Assert::build(b, fits, &message);
        let is_stack = matches!(end, Pointer::Stack);
        let moved = if is_stack { AddI::emit(b, stack, bytes) } else { SubI::emit(b, heap, bytes) };
        self.set(b, end, moved);
        if is_stack { stack } else { moved }
    }

    /// Puts each buffer that stays within its block on the stack, and any other on the heap.
    pub(super) fn place(self, ir: &mut Ir, allocations: &[Op]) {
        let mut scopes = FxHashSet::<Block>::default();
        for &op in allocations {
            let block = ir.parent_block(op).expect("the op is in a function");
            let is_within = |&user: &Op| ir.ancestors(user).any(|outer| ir.parent_block(outer) == Some(block));
            let is_scoped = contained_users(ir, op).is_some_and(|users| users.iter().all(is_within));
            let (ty, sizes) = (ir.ty(ir.result(op, 0)), ir.operands(op).to_vec());
            let (shape, width) =
                (ty.shape(ir).unwrap_or(&[]).to_vec(), ty.element_or_self(ir).byte_width(ir).unwrap_or(8));
            let b = &mut Builder::before(ir, op);
            let (extents, width) = (arith::mixed_indices(b, &shape, &sizes), arith::index(b, width as i64));
            let bytes = extents.iter().fold(width, |bytes, &extent| MulI::emit(b, bytes, extent));
            let bytes = IndexCast::emit(b, bytes, Type::I64);
            let address = self.reserve(b, if is_scoped { Pointer::Stack } else { Pointer::Heap }, bytes);
            let base = views::memory_at(b, address, ty);
            let buffer = views::row_major(b, base, ty, &extents);
            b.replace_op(op, &[buffer]);
            if is_scoped && scopes.insert(block) {
                let end = ir.last_op(block).expect("a verified block has a terminator");
                self.set(&mut Builder::before(ir, end), Pointer::Stack, address);
            }
        }
    }
}
