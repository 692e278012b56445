//! The branch with many ways.

use std::ops::Range;

use ptxir_core::constraints::{AnyInteger, AnyType, DenseI32Array, TypedAttr};
use ptxir_core::interfaces::{Branch, Choice};
use ptxir_core::{Attr, AttrKind, Ir, Op, OpState, Result, Type, TypeKind, View, ensure};
use ptxir_parser::{OpParser, OpPrinter, Syntax};

use super::simplify::has_one_way;
use crate::declare::declare;

declare! {
    /// Goes to the block of the first case that equals `flag`, or to the default one.
    Switch = "cf.switch" {
        operands: { flag: AnyInteger, default_arguments: [AnyType], case_arguments: [AnyType] },
        attributes: { case_values: Option<TypedAttr>, case_sizes as "case_operand_segments": DenseI32Array },
        successors: { default_dest: Block, case_dests: [Block] },
        traits: [Pure, Terminator],
        verify: verify_switch,
        implements: [Branch(passed_operands), Choice(choose), Syntax::new(parse_switch, print_switch)],
        patterns: [has_one_way],
    }
}

fn passed_operands(op: Op, ir: &Ir, successor: usize) -> Range<usize> {
    let Some(case) = successor.checked_sub(1) else { return ir.operand_range(op, 1) };
    let sizes = Switch::unchecked(op).case_sizes(ir).iter().map(|&size| size.max(0) as usize);
    let start = ir.operand_range(op, 2).start + sizes.clone().take(case).sum::<usize>();
    start..start + { sizes }.nth(case).unwrap_or(0)
}

fn choose(op: Op, ir: &Ir, flag: Attr) -> Option<usize> {
    let op = Switch::unchecked(op);
    let matches = |case: &usize| op.case_values(ir).and_then(|values| values.dense_element(ir, *case)) == Some(flag);
    Some((0..op.case_dests(ir).len()).find(matches).map_or(0, |case| case + 1))
}

fn verify_switch(op: Switch, ir: &Ir) -> Result<()> {
    let (sizes, cases) = (op.case_sizes(ir), op.case_dests(ir).len());
    let covers = sizes.iter().all(|&size| size >= 0) && sizes.iter().sum::<i64>() == op.case_arguments(ir).len() as i64;
    ensure!(ir, op, covers && sizes.len() == cases, "expects 'case_operand_segments' to give each case its operands");
    let Some(values) = op.case_values(ir) else {
        ensure!(ir, op, cases == 0, "has {cases} case destinations, but no case values");
        return Ok(());
    };
    let AttrKind::Dense { ty, .. } = *values.kind(ir) else {
        return Err(ir.error(op, "expects 'case_values' to be dense integer elements"));
    };
    ensure!(ir, op, ty.element(ir) == Some(ir.ty(op.flag(ir))), "'flag' type should match case value type");
    let is_paired = ty.element_count(ir) == Some(cases as i64);
    ensure!(ir, op, is_paired, "number of case values should match number of case destinations ({cases})");
    Ok(())
}

fn parse_switch(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (flag, ty) = (p.operand()?, p.colon_type()?);
    if !ty.is_integer(p) {
        return Err(p.error_at(state.location, "expected the flag to be an integer"));
    }
    p.add_operands(state, &[flag], ty)?;
    [",", "[", "default"].into_iter().try_for_each(|token| p.expect(token))?;
    let default_size = parse_destination(p, state)?;
    let (mut bytes, mut sizes) = (Vec::new(), Vec::new());
    while p.eat(",") {
        let value = p.integer()?;
        bytes.extend(p.int_attr(ty, value).scalar_bytes(p).expect("an integer has bytes"));
        sizes.push(parse_destination(p, state)? as i64);
    }
    p.expect("]")?;
    if !sizes.is_empty() {
        let kind = TypeKind::Vector { shape: [sizes.len() as i64].into(), scalable: [false].into(), element: ty };
        p.set_attr(state, "case_values", p.dense_attr(p.intern_type(kind), bytes));
    }
    p.set_attr(state, "case_operand_segments", p.dense_array_attr(Type::I32, &sizes));
    p.set_segment_sizes(state, &[1, default_size, state.operands.len() - 1 - default_size]);
    p.attr_dict(state)
}

/// Reads `: ^bb(%a : i32)`, and returns the number of operands.
fn parse_destination(p: &mut OpParser, state: &mut OpState) -> Result<usize> {
    p.expect(":")?;
    let (block, values) = p.successor_with_operands()?;
    state.successors.push(block);
    state.operands.extend_from_slice(&values);
    Ok(values.len())
}

fn print_switch(op: Switch, ir: &Ir, p: &mut OpPrinter) {
    p.text(" ").operand(op.flag(ir)).text(" : ").type_of(op.flag(ir)).text(", [").newline();
    p.text("  default: ").successor_with_operands(op.default_dest(ir), op.default_arguments(ir));
    if let Some(values) = op.case_values(ir) {
        let mut rest = op.case_arguments(ir);
        for (case, (&dest, &size)) in op.case_dests(ir).iter().zip(op.case_sizes(ir)).enumerate() {
            let bytes = values.dense_element(ir, case).and_then(|value| value.scalar_bytes(ir)).unwrap_or_default();
            let value = bytes.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte));
            let arguments = rest.split_off(..size as usize).unwrap_or_default();
            p.text(",").newline().text("  ").integer(value).text(": ").successor_with_operands(dest, arguments);
        }
        p.newline();
    }
    p.text("]").attr_dict(op, &["case_values", "case_operand_segments"]);
}
