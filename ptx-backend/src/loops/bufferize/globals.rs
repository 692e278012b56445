//! Globals, as buffers of the host.

use ptxir_core::{Builder, InsertPoint, Ir, Mapping, Result, SymbolTable, Value, View, ensure};
use ptxir_dialects::arith;
use ptxir_dialects::func::{Call, Func};
use ptxir_dialects::memref::{GetGlobal, Global};
use ptxir_passes::utils::substitute;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;

use super::{buffer_type, ops_of};
use crate::common::functions::update_signature;
use crate::common::zero;
use crate::loops::arrays::{duplicate, generate};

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
            ensure!(ir, call, is_defined, "cannot be lowered to PTX: the callee has no body, or is a kernel");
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
