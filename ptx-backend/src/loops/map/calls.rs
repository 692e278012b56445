//! Turns the calls that inlining has left, such as recursive ones, into branches within one kernel.
//!
//! Each call has a frame on the arena's stack, which holds every value that is used outside its own block. Were calls
//! left to PTX, the driver's stack of 1 KiB would limit their depth.

use ptxir_core::{Block, Builder, InsertPoint, Ir, Mapping, Op, Result, SymbolTable, Trait, Type, Value, View};
use ptxir_dialects::arith::{self, AddI, CmpI, IntPredicate};
use ptxir_dialects::cf::{Br, CondBr};
use ptxir_dialects::func::{Call, Func, Return};
use ptxir_dialects::memref::{Load, Store};
use ptxir_passes::Pass;
use ptxir_passes::conversions::{ConvertScfToCf, LowerAffine};
use ptxir_passes::utils::DefsAndUses;
use rustc_hash::FxHashMap;

use super::memory::{Arena, Pointer};
use crate::common::views;
use crate::loops::nest::allocations;

/// The first slots of a frame: the caller's frame, and the number of the call.
const CALLER: i64 = 0;
const SITE: i64 = 1;

/// A function whose blocks go into the kernel.
struct Routine {
    func: Func,
    /// For each call of it: the branch's place, the arguments, and where the results go.
    calls: Vec<(Call, Block)>,
}

pub(super) fn merge_callees(ir: &mut Ir, kernel: Func, arena: Arena, symbols: &SymbolTable) -> Result<()> {
    let mut routines = vec![Routine { func: kernel, calls: Vec::new() }];
    let (mut numbers, mut next) = (FxHashMap::<String, usize>::default(), 0);
    while let Some(func) = routines.get(next).map(|routine| routine.func) {
        LowerAffine::default().run(ir, func.op())?;
        ConvertScfToCf::default().run(ir, func.op())?;
        for call in ir.children(func).filter_map(|op| ir.cast::<Call>(op)).collect::<Vec<_>>() {
            let name = call.callee(ir).to_owned();
            let number = *numbers.entry(name.clone()).or_insert(routines.len());
            if number == routines.len() {
                let callee = symbols.get(ir, &name).ok_or_else(|| ir.error(call, "names no function"))?;
                let copy = Builder::before(ir, kernel).insert_clone(callee, &mut Mapping::new());
                arena.place(ir, &allocations(ir, &[copy]));
                routines.push(Routine { func: Func::unchecked(copy), calls: Vec::new() });
            }
            routines[number].calls.push((call, split_after(ir, call)));
        }
        next += 1;
    }
    let sizes: Vec<i64> =
        routines.iter().map(|routine| demote(ir, routine.func, arena, kernel)).collect::<Result<_>>()?;

    let region = kernel.body(ir);
    for (routine, &slots) in routines.iter().zip(&sizes).skip(1) {
        link(ir, routine, arena, slots);
    }
    for routine in &routines[1..] {
        ir.move_blocks(routine.func.body(ir), region);
        ir.erase_op(routine.func);
    }
    let (start, location) =
        (InsertPoint::start(ir, kernel.entry(ir).expect("a kernel has a body")), ir.location(kernel));
    let b = &mut Builder::new(ir, start, location);
    arena.start(b);
    push_frame(b, arena, sizes[0]);
    Ok(())
}

/// Moves what follows a call to a block that takes its results.
fn split_after(ir: &mut Ir, call: Call) -> Block {
    let rest = ir.split_block(ir.next_op(call).expect("a verified block has a terminator"));
    for result in ir.results(call).to_vec() {
        let argument = ir.add_argument(rest, ir.ty(result), ir.location(call));
        ir.replace_uses(result, argument);
    }
    rest
}

fn slot(b: &mut Builder, frame: Value, number: i64, ty: Type) -> Value {
    let offset = arith::int(b, Type::I64, 8 * number);
    let address = AddI::emit(b, frame, offset);
    views::memory_at(b, address, ty)
}

fn store(b: &mut Builder, frame: Value, number: i64, value: Value) {
    let cell = slot(b, frame, number, b.ty(value));
    Store::build(b, value, cell, &[]);
}

fn load(b: &mut Builder, frame: Value, number: i64, ty: Type) -> Value {
    let cell = slot(b, frame, number, ty);
    Load::emit(b, cell, &[])
}

/// Passes each value that is used outside its block through the frame. Returns the number of slots.
fn demote(ir: &mut Ir, func: Func, arena: Arena, kernel: Func) -> Result<i64> {
    let mut slots = SITE + 1;
    for value in DefsAndUses::of_region(ir, func.body(ir)).defs {
        let (block, ty, maker) = (ir.defining_block(value), ir.ty(value), ir.defining_op(value));
        let distant: Vec<_> = ir.uses(value).filter(|used| ir.parent_block(used.user) != block).collect();
        if distant.is_empty() || (maker.is_none() && block == kernel.entry(ir)) {
            continue;
        }
        if let Some(constant) = maker.filter(|&op| ir.has_trait(op, Trait::Constant)) {
            for used in distant {
                let copy = Builder::before(ir, used.user).insert_clone(constant, &mut Mapping::new());
                ir.set_operand(used.user, used.index, ir.result(copy, 0));
            }
            continue;
        }
        let start = || InsertPoint::start(ir, block.expect("a value has a block"));
        let (place, location) = (maker.map_or_else(start, |op| InsertPoint::after(ir, op)), ir.value_location(value));
        let b = &mut Builder::new(ir, place, location);
        let types = views::scalar_types(b, ty)
            .ok_or_else(|| b.error(func, "cannot keep a memref of unknown rank across a call"))?;
        let frame = arena.get(b, Pointer::Frame);
        (slots..).zip(views::to_scalars(b, value)).for_each(|(number, scalar)| store(b, frame, number, scalar));
        for used in distant {
            let b = &mut Builder::before(ir, used.user);
            let frame = arena.get(b, Pointer::Frame);
            let scalars: Vec<Value> = (slots..).zip(&types).map(|(number, &ty)| load(b, frame, number, ty)).collect();
            let reloaded = views::from_scalars(b, ty, &scalars);
            b.set_operand(used.user, used.index, reloaded);
        }
        slots += types.len() as i64;
    }
    Ok(slots)
}

fn push_frame(b: &mut Builder, arena: Arena, slots: i64) -> Value {
    let (caller, bytes) = (arena.get(b, Pointer::Frame), arith::int(b, Type::I64, 8 * slots));
    let frame = arena.reserve(b, Pointer::Stack, bytes);
    store(b, frame, CALLER, caller);
    arena.set(b, Pointer::Frame, frame);
    frame
}

/// Makes each call of a routine a branch to it, and each return a branch to what follows the call.
fn link(ir: &mut Ir, routine: &Routine, arena: Arena, slots: i64) {
    let (region, entry) = (routine.func.body(ir), routine.func.entry(ir).expect("a callee has a body"));
    for (site, &(call, _)) in (0..).zip(&routine.calls) {
        let (arguments, b) = (call.arguments(ir).to_vec(), &mut Builder::before(ir, call));
        let (frame, site) = (push_frame(b, arena, slots), arith::int(b, Type::I64, site));
        store(b, frame, SITE, site);
        Br::build(b, &arguments, entry);
        b.erase_op(call);
    }
    for end in ir.children(routine.func).filter(|&op| ir.is::<Return>(op)).collect::<Vec<Op>>() {
        let (results, b) = (ir.operands(end).to_vec(), &mut Builder::before(ir, end));
        let frame = arena.get(b, Pointer::Frame);
        let [caller, site] = [CALLER, SITE].map(|number| load(b, frame, number, Type::I64));
        arena.set(b, Pointer::Frame, caller);
        arena.set(b, Pointer::Stack, frame);
        let (&(_, last), others) = routine.calls.split_last().expect("a routine is called");
        for (number, &(_, rest)) in (0..).zip(others) {
            let (number, otherwise) = (arith::int(b, Type::I64, number), b.add_block(region, &[]));
            let is_it = CmpI::emit(b, site, number, IntPredicate::Eq);
            CondBr::build(b, is_it, &results, &[], rest, otherwise);
            b.set_point(InsertPoint::End(otherwise));
        }
        Br::build(b, &results, last);
        b.erase_op(end);
    }
}
