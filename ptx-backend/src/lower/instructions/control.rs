//! Branches, assertions and selection.

use ptxir_core::{InsertPoint, Result, Type, View};
use ptxir_dialects::ptx::{And, AssertFail, Bra, BraIf, Comparison, Not, Or, Ret, Selp};
use ptxir_dialects::{arith, cf, func};

use super::integers::Sign;
use super::kernel::Kernel;
use super::rules::Rules;

pub(super) fn add_rules(rules: &mut Rules) {
    rules.op(|k, _: func::Return| {
        Ret::build(k);
        Ok(())
    });
    rules.op(branch);
    rules.op(conditional_branch);
    rules.op(switch);
    rules.op(assert);
    rules.op(select);
}

fn branch(k: &mut Kernel, op: cf::Br) -> Result<()> {
    let (arguments, target) = (k.get_all(|ir| op.arguments(ir)), k.block(op.dest(k)));
    Bra::build(k, &arguments, target);
    Ok(())
}

fn conditional_branch(k: &mut Kernel, op: cf::CondBr) -> Result<()> {
    let [condition] = k.inputs(op);
    let (on_true, on_false) = (k.get_all(|ir| op.true_arguments(ir)), k.get_all(|ir| op.false_arguments(ir)));
    let (taken, otherwise) = (k.block(op.true_dest(k)), k.block(op.false_dest(k)));
    BraIf::build(k, condition, &on_true, &on_false, taken, otherwise);
    Ok(())
}

/// Tests the cases one after another.
fn switch(k: &mut Kernel, op: cf::Switch) -> Result<()> {
    let old_flag = op.flag(k);
    let (flag, arguments) = (k.extended(old_flag, Sign::Signed), k.get_all(|ir| op.case_arguments(ir)));
    let mut rest = &arguments[..];
    for case in 0..op.case_dests(k).len() {
        let value = op.case_values(k).and_then(|values| values.dense_element(k, case)?.as_int(k));
        let matches = k.compare_with(Comparison::Eq, flag, value.expect("each case has a value"));
        let passed = rest.split_off(..op.case_sizes(k)[case] as usize).expect("each case has its operands");
        let (target, next) = (k.block(op.case_dests(k)[case]), k.following_block(&[]));
        BraIf::build(k, matches, passed, &[], target, next);
        k.set_point(InsertPoint::End(next));
    }
    let (arguments, target) = (k.get_all(|ir| op.default_arguments(ir)), k.block(op.default_dest(k)));
    Bra::build(k, &arguments, target);
    Ok(())
}

fn assert(k: &mut Kernel, op: cf::Assert) -> Result<()> {
    let [condition] = k.inputs(op);
    let message = op.message(k).to_owned();
    let (file, line) = match k.location(op).position(k) {
        Some((file, line, _)) => (file.as_str(k).to_owned(), line),
        None => ("<unknown>".to_owned(), 0),
    };
    let (rest, failure) = (k.following_block(&[]), k.cold_block(&[]));
    BraIf::build(k, condition, &[], &[], failure, rest).set_negated(k, true);
    AssertFail::build(&mut k.inside(failure), &message, &file, line.into());
    k.set_point(InsertPoint::End(rest));
    Ok(())
}

fn select(k: &mut Kernel, op: arith::Select) -> Result<()> {
    let ty = k.result_type(op);
    let held = k.held_type(ty).ok_or_else(|| k.unsupported_type(op, ty))?;
    let [condition, on_true, on_false] = k.inputs(op);
    let chosen = if held == Type::I1 {
        let negation = Not::emit(k, condition);
        let (when_true, when_false) = (And::emit(k, condition, on_true), And::emit(k, negation, on_false));
        Or::emit(k, when_true, when_false)
    } else {
        Selp::emit(k, on_true, on_false, condition)
    };
    k.define_results(op.op(), &[chosen]);
    Ok(())
}
