//! What crosses the boundaries of functions: callees, globals, and the arguments and results of the host.

use std::collections::hash_map::Entry;

use ptxir_core::{Builder, InsertPoint, Ir, Mapping, Op, Result, SymbolTable, Type, Value, View, ensure};
use ptxir_dialects::func::{self, Call, CallIndirect, Func};
use ptxir_dialects::memref::{self, GetGlobal, Global, Layout, Store};
use ptxir_dialects::{arith, scf};
use ptxir_passes::utils::{DefsAndUses, substitute};
use rustc_hash::{FxHashMap, FxHashSet};

use super::buffer_type;
use crate::common::functions::{hosts, update_signature};
use crate::common::host::{is_row_major, returned_allocation};
use crate::common::lists::position_or_push;
use crate::common::zero;
use crate::loops::arrays::{allocate, copy, duplicate, extents, generate};

fn ops_of<T: ptxir_core::Declared>(ir: &Ir, root: impl View) -> Vec<T> {
    ir.walk(root).filter_map(|op| ir.cast(op)).collect()
}

/// If the host is also called, its callers get a private copy.
pub(super) fn separate_entry(ir: &mut Ir, module: Op, host: Func) {
    let own = ir.symbol_ref_attr(host.sym_name(ir));
    let key_of = |ir: &Ir, op: Op| ["callee", "value"].into_iter().find(|key| ir.attr(op, key) == Some(own));
    if ir.walk(module).all(|op| key_of(ir, op).is_none()) {
        return;
    }
    let mut symbols = SymbolTable::new(ir, module);
    let copy = Func::unchecked(Builder::before(ir, host).insert_clone(host, &mut Mapping::new()));
    copy.set_sym_visibility(ir, Some("private"));
    let name = symbols.insert(ir, copy);
    for op in ir.walk(module).collect::<Vec<_>>() {
        if let Some(key) = key_of(ir, op) {
            ir.set_attr(op, key, Some(ir.symbol_ref_attr(&name)));
        }
    }
}

/// Numbers the functions that are used as values, and makes each indirect call a switch over them.
pub(super) fn make_calls_direct(ir: &mut Ir, module: Op) {
    let constants: Vec<func::Constant> = ops_of(ir, module);
    if constants.is_empty() {
        return;
    }
    let mut targets: Vec<(String, Type)> = Vec::new();
    let number = |constant: &func::Constant| {
        position_or_push(&mut targets, (constant.value(ir).to_owned(), ir.ty(constant.result(ir)))) as i64
    };
    let numbers: Vec<i64> = constants.iter().map(number).collect();
    for call in ops_of::<CallIndirect>(ir, module) {
        let b = &mut Builder::before(ir, call);
        let (callee, arguments, types) = (call.callee(b), call.arguments(b).to_vec(), b.types(b.results(call)));
        let mut candidates = (0..).zip(&targets).filter(|(_, (_, ty))| *ty == b.ty(callee)).collect::<Vec<_>>();
        let Some((_, (last, _))) = candidates.pop() else { continue };
        let mut results = None;
        for (number, (name, _)) in candidates {
            let number = arith::index(b, number);
            let is_it = arith::CmpI::emit(b, number, callee, arith::IntPredicate::Eq);
            let branch = scf::If::create(b, is_it, &types, true);
            finish_branch(b, branch.op(), &mut results);
            let then = branch.then_block(b);
            let direct = Call::build(&mut b.inside(then), &arguments, name, &types);
            finish_branch(&mut b.inside(then), direct.op(), &mut results);
            b.set_point(InsertPoint::End(branch.else_block(b).expect("it was asked for")));
        }
        let direct = Call::build(b, &arguments, last, &types);
        finish_branch(b, direct.op(), &mut results);
        ir.replace_op(call, &results.unwrap_or_default());
    }
    for (constant, number) in constants.into_iter().zip(numbers) {
        let number = arith::index(&mut Builder::before(ir, constant), number);
        ir.set_type(constant.result(ir), Type::INDEX);
        ir.replace_op(constant, &[number]);
    }
    for func in hosts(ir, module) {
        for value in DefsAndUses::of_region(ir, func.body(ir)).defs {
            if ir.ty(value).signature(ir).is_some() {
                ir.set_type(value, Type::INDEX);
            }
        }
        update_signature(ir, func);
    }
}

/// The results of the outermost op are the call's. Those of any other are yielded.
fn finish_branch(b: &mut Builder, op: Op, outermost: &mut Option<Vec<Value>>) {
    let values = b.results(op).to_vec();
    match outermost {
        Some(_) => drop(scf::Yield::build(b, &values)),
        None => *outermost = Some(values),
    }
}

/// Makes each global a buffer of the host, which passes it to the other functions. A variable one starts afresh in each run.
pub(super) fn pass_globals(ir: &mut Ir, host: Func, all: &[Func], symbols: &mut SymbolTable) -> Result<()> {
    let start = InsertPoint::start(ir, host.entry(ir).expect("the host has a body"));
    let (mut buffers, mut passed) = (FxHashMap::<String, Value>::default(), Vec::new());
    let users: Vec<GetGlobal> = all.iter().flat_map(|&func| ops_of(ir, func)).collect();
    for &user in &users {
        if let Entry::Vacant(place) = buffers.entry(user.name(ir).to_owned()) {
            let global = symbols.get(ir, place.key()).and_then(|op| ir.cast::<Global>(op));
            let global = global.ok_or_else(|| ir.error(user, "names no global"))?;
            place.insert(instantiate(&mut Builder::new(ir, start, ir.location(user)), global)?);
        }
    }
    let (mut is_passed, has_body) = (FxHashSet::default(), FxHashSet::from_iter(all.iter().map(|func| func.op())));
    for user in users {
        let buffer = buffers[user.name(ir)];
        passed.extend((!ir.encloses(host, user.op()) && is_passed.insert(buffer)).then_some(buffer));
        ir.replace_op(user, &[buffer]);
    }
    for &func in all {
        let mut own = passed.clone();
        if func != host {
            let (entry, location) = (func.entry(ir).expect("the function has a body"), ir.location(func));
            let mut mapping = Mapping::new();
            own.iter_mut().for_each(|buffer| *buffer = ir.add_argument(entry, ir.ty(*buffer), location));
            mapping.insert_all(passed.iter().copied(), own.iter().copied());
            substitute(ir, &[func.op()], &mapping)?;
            func.set_arg_attrs(ir, None);
            update_signature(ir, func);
        }
        for call in ops_of::<Call>(ir, func) {
            let is_defined = symbols.get(ir, call.callee(ir)).is_some_and(|callee| has_body.contains(&callee));
            ensure!(ir, call, is_defined, "cannot be lowered to PTX: the callee has no body");
            ir.set_operands(call, &[call.arguments(ir), &own].concat());
            call.set_arg_attrs(ir, None);
        }
    }
    Ok(())
}

fn instantiate(b: &mut Builder, global: Global) -> Result<Value> {
    let (name, ty) = (global.sym_name(b).to_owned(), buffer_type(b, global.memref_type(b)));
    let contents = global.initial_value(b).ok_or_else(|| b.error(global, "has no contents in this file"))?;
    let is_constant = global.is_constant(b);
    let splat = contents.splat_value(b);
    if contents.ty(b).is_none() || splat.is_some() {
        let shape = ty.shape(b).unwrap_or(&[]).to_vec();
        let extents = arith::mixed_indices(b, &shape, &[]);
        let element = splat.map_or(zero(b, ty.element_or_self(b)), |scalar| arith::Constant::emit(b, scalar));
        return Ok(generate(b, ty, &extents, |_, _| element));
    }
    global.set_memref_type(b, ty);
    global.set_is_constant(b, true);
    let first = GetGlobal::emit(b, &name, ty);
    Ok(if is_constant { first } else { duplicate(b, first) })
}

/// Makes the host take row-major buffers, and return only ones that it allocates.
pub(super) fn fit_boundary(ir: &mut Ir, host: Func) -> Result<()> {
    let entry = host.entry(ir).expect("the host has a body");
    let end = ir.last_op(entry).expect("a verified block has a terminator");
    for value in [ir.arguments(entry), ir.operands(end)].concat() {
        let is_ranked = !ir.ty(value).is_memref(ir) || ir.ty(value).shape(ir).is_some();
        ensure!(ir, host, is_ranked, "cannot be lowered to PTX: the rank of an argument or result is unknown");
    }
    let mut returned = FxHashSet::default();
    for (index, value) in ir.operands(end).to_vec().into_iter().enumerate() {
        let (ty, b) = (ir.ty(value), &mut Builder::before(ir, end));
        let is_own = |root: Value| (root == value || ty.static_shape(b).is_some()) && is_row_major(b, root);
        let buffer = match returned_allocation(b, value) {
            Some(root) if is_own(root) && returned.insert(root) => value,
            _ if ty.is_memref(b) => duplicate(b, value),
            _ => {
                let cell = allocate(b, ty, &[]);
                Store::build(b, value, cell, &[]);
                cell
            }
        };
        ir.set_operand(end, index, buffer);
    }
    let start = InsertPoint::start(ir, entry);
    for argument in ir.arguments(entry).to_vec() {
        if ir.ty(argument).is_memref(ir) && !is_row_major(ir, argument) {
            lay_out(&mut Builder::new(ir, start, ir.value_location(argument)), argument, end);
        }
    }
    update_signature(ir, host);
    Ok(())
}

/// Makes an argument with a layout row-major, and gives its users a view or a copy that has the layout.
fn lay_out(b: &mut Builder, argument: Value, end: Op) {
    let (ty, uses) = (b.ty(argument), b.uses(argument).collect::<Vec<_>>());
    let dense = b.memref_type(ty.shape(b).unwrap_or(&[]), ty.element_or_self(b), None);
    b.set_type(argument, dense);
    let [given, wanted] = [dense, ty].map(|ty| Layout::of(b, ty).expect("other layouts are gone"));
    let allows = |(&given, &wanted): (&i64, &i64)| wanted == ptxir_core::DYNAMIC || wanted == given;
    let view = if given.strides.iter().zip(&wanted.strides).chain([(&0, &wanted.offset)]).all(allows) {
        memref::Cast::emit(b, argument, ty)
    } else {
        let extents = extents(b, argument);
        let staged = super::memrefs::allocate_strided(b, ty, &extents, &[]);
        copy(b, argument, staged, true);
        copy(&mut Builder::before(b, end), staged, argument, true);
        staged
    };
    uses.into_iter().for_each(|used| b.set_operand(used.user, used.index, view));
}
