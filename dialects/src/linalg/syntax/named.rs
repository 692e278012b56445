//! `linalg.NAME kind=... indexing_maps = [...] {attributes} ins(...) outs(...) -> types`

use ptxir_core::affine::AffineMap;
use ptxir_core::constraints::AttrClass;
use ptxir_core::{Attr, Ir, OpState, Result, Value};
use ptxir_parser::{OpParser, OpPrinter};

use super::{parse_assignment, parse_operands, print_operands, print_results};
use crate::linalg::body::add_body;
use crate::linalg::named::MEMOIZED_MAPS;
use crate::linalg::structured::Kind;
use crate::linalg::table::{Formula, Properties, Row};
use crate::linalg::{ElementwiseKind, Structured, TypeFn};

pub(in crate::linalg) fn parse(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let Some(&Kind::Named(row)) = p.interfaces_of(state.name).next() else { unreachable!("only rows have this form") };
    let mut formula = row.formula;
    if formula == Formula::ApplyKind {
        let (location, kind) = (p.here(), parse_assignment(p, "kind")?);
        let function = ElementwiseKind::read(p, kind);
        formula = Formula::Apply(function.ok_or_else(|| p.error_at(location, "expected #linalg.elementwise_kind"))?);
        p.set_attr(state, "kind", kind);
    }
    if row.properties == Properties::Contraction || (row.takes_maps() && p.at("indexing_maps")) {
        let maps = parse_assignment(p, "indexing_maps")?;
        p.set_attr(state, "indexing_maps", maps);
    }
    let counts = parse_operands(p, state)?;
    p.set_segment_sizes(state, &counts);
    p.attr_dict(state)?;
    state.result_types = p.optional_arrow_types()?;

    if counts != [formula.inputs(), 1] {
        let message = format!("'{}' takes {} inputs and one output", row.name, formula.inputs());
        return Err(p.error_at(state.location, message));
    }
    let name = if row.takes_maps() { "indexing_maps" } else { MEMOIZED_MAPS };
    if (row.takes_maps() || !row.loops.is_empty()) && p.attr(state, name).is_none() {
        let maps = default_maps(row, p, &state.operands, &|name| p.attr(state, name));
        p.set_attr(state, name, maps);
    }
    let cast = p.attr(state, "cast").filter(|_| row.takes_cast()).and_then(|cast| TypeFn::read(p, cast));
    add_body(p, state, |b, elements| formula.compute(b, elements, cast.unwrap_or(TypeFn::Signed)))
}

fn default_maps(row: &Row, ir: &Ir, operands: &[Value], attr: &dyn Fn(&str) -> Option<Attr>) -> Attr {
    ir.array_attr(row.maps(ir, operands, attr).into_iter().map(|map: AffineMap| ir.map_attr(map)))
}

pub(in crate::linalg) fn print(op: Structured, ir: &Ir, p: &mut OpPrinter) {
    let Kind::Named(row) = op.kind(ir) else { unreachable!("only rows have this form") };
    let mut elided = vec![MEMOIZED_MAPS];
    if let (Formula::ApplyKind, Some(kind)) = (row.formula, ir.attr(op, "kind")) {
        p.text(" kind=").attribute(kind);
        elided.push("kind");
    }
    if let Some(maps) = ir.attr(op, "indexing_maps").filter(|_| row.takes_maps()) {
        if row.properties == Properties::Contraction || maps != default_maps(row, ir, ir.operands(op), &|_| None) {
            p.text(" indexing_maps = ").attribute(maps);
        }
        elided.push("indexing_maps");
    }
    p.attr_dict(op, &elided);
    print_operands(op, ir, p);
    print_results(op, ir, p);
}
