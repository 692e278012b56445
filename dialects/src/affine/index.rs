//! Index arithmetic.

use ptxir_core::affine::AffineMap;
use ptxir_core::constraints::{AffineMapAttr, Index};
use ptxir_core::{Ir, Op, OpState, Result, Type, View, ensure};
use ptxir_parser::{OpParser, OpPrinter, Syntax};

use super::operands::{check_count, check_operands, parse_applied_map, print_operands};
use crate::declare::declare;

declare! {
    family {
        operands: { map_operands: [Index] },
        attributes: { map: AffineMapAttr },
        results: { result: Index },
        traits: [Pure],
        types: { result: Type::INDEX },
        implements: [Syntax::new(parse_applied, print_applied)],
    } {
        /// The one result of a map. The operands are its dimensions, then its symbols.
        Apply = "affine.apply" { verify: verify_apply }
        /// The least result of a map.
        Min = "affine.min" { verify: verify_extremum }
        /// The greatest result of a map.
        Max = "affine.max" { verify: verify_extremum }
    }
}

/// The map of any op of this family, which all declare the same fields.
fn map_of(op: Op, ir: &Ir) -> &AffineMap {
    Apply::unchecked(op).map(ir)
}

fn verify_apply(op: Apply, ir: &Ir) -> Result<()> {
    let map = op.map(ir);
    ensure!(ir, op, map.results().len() == 1, "mapping must produce one value");
    check_operands(ir, op, op.map_operands(ir), map.dims(), map.symbols())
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
