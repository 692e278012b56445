//! Index arithmetic.

use ptxir_core::affine::{AffineExpr, AffineMap, AffineOp};
use ptxir_core::constraints::{AffineMapAttr, Index};
use ptxir_core::interfaces::{Folded, Speculatable};
use ptxir_core::{Ir, Op, OpState, Result, Type, Value, View, ensure};
use ptxir_parser::{OpParser, OpPrinter, Syntax};

use super::operands::{check_applied_symbols, check_count, parse_applied_map, print_operands};
use crate::declare::declare;

declare! {
    family {
        operands: { map_operands: [Index] },
        attributes: { map: AffineMapAttr },
        results: { result: Index },
        traits: [NoEffects],
        types: { result: Type::INDEX },
        implements: [Speculatable(is_total), Syntax::new(parse_applied, print_applied)],
    } {
        /// The one result of a map. The operands are its dimensions, then its symbols.
        Apply = "affine.apply" { verify: verify_apply, fold: |op: Op, ir: &Ir| fold_results(op, ir, i64::min) }
        /// The least result of a map.
        Min = "affine.min" { verify: verify_extremum, fold: |op: Op, ir: &Ir| fold_results(op, ir, i64::min) }
        /// The greatest result of a map.
        Max = "affine.max" { verify: verify_extremum, fold: |op: Op, ir: &Ir| fold_results(op, ir, i64::max) }
    }
}

/// The map of any op of this family, which all declare the same fields.
fn map_of(op: Op, ir: &Ir) -> &AffineMap {
    Apply::unchecked(op).map(ir)
}

/// Whether every divisor is a positive constant. Any other may be zero where the op would not have run.
fn is_total(op: Op, ir: &Ir) -> bool {
    let may_fault = |expr: &AffineExpr| match expr {
        AffineExpr::Binary(AffineOp::Add | AffineOp::Mul, _) => false,
        AffineExpr::Binary(_, both) => both.1.as_constant() <= Some(0),
        _ => false,
    };
    !map_of(op, ir).results().iter().any(|result| result.any(&may_fault))
}

/// The results of a map, if its operands are all constants.
pub(super) fn constant_results(ir: &Ir, map: &AffineMap, operands: &[Value]) -> Option<Vec<i64>> {
    let point: Vec<i64> = operands.iter().map(|&operand| ir.constant_int(operand)).collect::<Option<_>>()?;
    map.evaluate(&point[..map.dims()], &point[map.dims()..])
}

fn fold_results(op: Op, ir: &Ir, combine: fn(i64, i64) -> i64) -> Option<Folded> {
    let (map, operands) = (map_of(op, ir), ir.operands(op));
    Some(match *map.results() {
        [AffineExpr::Dim(position)] => operands[position as usize].into(),
        [AffineExpr::Symbol(position)] => operands[map.dims() + position as usize].into(),
        _ => ir.int_attr(Type::INDEX, constant_results(ir, map, operands)?.into_iter().reduce(combine)?).into(),
    })
}

fn verify_apply(op: Apply, ir: &Ir) -> Result<()> {
    let map = op.map(ir);
    ensure!(ir, op, map.results().len() == 1, "mapping must produce one value");
    check_count(ir, op, op.map_operands(ir), map.dims() + map.symbols())?;
    check_applied_symbols(ir, op, &op.map_operands(ir)[map.dims()..])
}

fn verify_extremum(op: Op, ir: &Ir) -> Result<()> {
    let map = map_of(op, ir);
    ensure!(ir, op, !map.results().is_empty(), "affine map expect at least one result");
    check_count(ir, op, ir.operands(op), map.dims() + map.symbols())
}

fn parse_applied(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    state.result_types.push(Type::INDEX);
    parse_applied_map(p, state, "map")?;
    p.attr_dict(state)
}

fn print_applied(op: Op, ir: &Ir, p: &mut OpPrinter) {
    p.text(" ").attribute(ir.attr(op, "map").expect("the op declares it"));
    print_operands(p, ir.operands(op), map_of(op, ir).dims());
    p.attr_dict(op, &["map"]);
}
