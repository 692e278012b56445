//! A mistake in a pass panics with its cause, and leaves the IR as it was.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ptxir_core::{InsertPoint, Ir, Location, Type};

use crate::{append, branch, setup};

#[track_caller]
fn assert_refused(ir: &mut Ir, cause: &str, edit: impl FnOnce(&mut Ir)) {
    let revision = ir.revision();
    let panic = catch_unwind(AssertUnwindSafe(|| edit(ir))).expect_err("the edit should panic");
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied()).unwrap();
    assert!(message.contains(cause), "{message}");
    assert_eq!(ir.revision(), revision);
}

#[test]
fn what_is_still_used_cannot_be_erased() {
    let (mut ir, root, block) = setup();
    let argument = ir.add_argument(block, Type::I32, Location::UNKNOWN);
    let (op, result) = append(&mut ir, block, &[argument]);
    append(&mut ir, block, &[result]);
    let target = ir.add_block(ir.regions(root)[0], &[]);
    branch(&mut ir, block, &[target]);
    assert_refused(&mut ir, "still uses its result", |ir| ir.erase_op(op));
    assert_refused(&mut ir, "still uses one of their results", |ir| ir.erase_ops(&[op]));
    assert_refused(&mut ir, "used argument", |ir| ir.erase_arguments(block, |_| true));
    assert_refused(&mut ir, "a block cannot be erased", |ir| ir.erase_blocks(&[target]));
}

#[test]
fn an_erased_op_cannot_be_touched() {
    let (mut ir, _, block) = setup();
    let (op, _) = append(&mut ir, block, &[]);
    ir.erase_op(op);
    append(&mut ir, block, &[]);
    assert_refused(&mut ir, "was erased", |ir| ir.erase_op(op));
    assert_refused(&mut ir, "was erased", |ir| ir.move_op(op, InsertPoint::End(block)));
}

#[test]
fn an_erased_value_cannot_be_used() {
    let (mut ir, _, block) = setup();
    let (op, stale) = append(&mut ir, block, &[]);
    let placeholder = ir.placeholder(Type::I32);
    let (user, result) = append(&mut ir, block, &[placeholder]);
    ir.erase_op(op);
    assert_refused(&mut ir, "was erased", |ir| _ = append(ir, block, &[stale]));
    assert_refused(&mut ir, "was erased", |ir| ir.set_operand(user, 0, stale));
    assert_refused(&mut ir, "was erased", |ir| ir.replace_uses(placeholder, stale));
    assert_refused(&mut ir, "was erased", |ir| ir.replace_op(user, &[stale]));
    assert_eq!((ir.operands(user), ir.defining_op(result)), (&[placeholder][..], Some(user)));
}

#[test]
fn malformed_edits_are_refused() {
    let (mut ir, root, block) = setup();
    let (op, result) = append(&mut ir, block, &[]);
    assert_refused(&mut ir, "has no operand #0", |ir| ir.set_operand(op, 0, result));
    assert_refused(&mut ir, "one value for each result", |ir| ir.replace_op(op, &[]));
    assert_refused(&mut ir, "its own result", |ir| ir.replace_op(op, &[result]));
    assert_refused(&mut ir, "cannot move into itself", |ir| ir.move_op(root, InsertPoint::End(block)));
    let (foreign, foreign_root, _) = setup();
    assert_refused(&mut ir, "one context", |ir| _ = ir.import(&foreign, foreign_root));
}
