//! Leaves only direct calls, and none of the host.

use ptxir_core::{Builder, InsertPoint, Ir, Mapping, Op, SymbolTable, Type, Value, View};
use ptxir_dialects::func::{self, Call, CallIndirect, Func};
use ptxir_dialects::{arith, scf};
use ptxir_passes::utils::DefsAndUses;

use super::ops_of;
use crate::common::functions::{hosts, update_signature};
use crate::common::lists::position_or_push;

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
