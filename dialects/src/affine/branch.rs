//! The test of whether a point is in a set.

use ptxir_core::constraints::{AnyType, Index, IntegerSetAttr};
use ptxir_core::interfaces::RegionFlow;
use ptxir_core::{Ir, OpState, Result};
use ptxir_parser::{OpParser, OpPrinter, Syntax};

use super::operands::{check_operands, parse_operands, print_operands};
use crate::declare::declare;
use crate::flow::{check_branches, parse_branches, print_branches};

declare! {
    /// Runs the first region if the operands meet every constraint, and otherwise the second, which may be empty.
    If = "affine.if" {
        operands: { point: [Index] },
        attributes: { condition: IntegerSetAttr },
        results: { results: [AnyType] },
        regions: { then_region: Block, else_region: OptionalBlock },
        traits: [RecursiveEffects, NoRegionArguments],
        terminator: "affine.yield",
        verify: verify_if,
        implements: [RegionFlow::YIELDED, Syntax::new(parse_if, print_if)],
    }
}

fn verify_if(op: If, ir: &Ir) -> Result<()> {
    let set = op.condition(ir);
    check_operands(ir, op, op.point(ir), set.dims(), set.symbols())?;
    check_branches(ir, op)
}

fn parse_if(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (start, attr) = (p.here(), p.attribute()?);
    let set = attr.as_set(p).ok_or_else(|| p.error_at(start, "expected an integer set"))?;
    let (dims, symbols) = (set.dims(), set.symbols());
    p.set_attr(state, "condition", attr);
    parse_operands(p, state, dims, symbols)?;
    parse_branches(p, state)
}

fn print_if(op: If, ir: &Ir, p: &mut OpPrinter) {
    p.text(" ").attribute(ir.attr(op, "condition").expect("the op declares it"));
    print_operands(p, op.point(ir), op.condition(ir).dims());
    p.optional_arrow_types(&ir.types(op.results(ir)));
    print_branches(op, ir, p);
    p.attr_dict(op, &["condition"]);
}
