//! `linalg.generic {indexing_maps = ..., iterator_types = ...} ins(...) outs(...) attrs = {...} {body} -> types`

use ptxir_core::constraints::AttrClass;
use ptxir_core::{Attr, Ir, OpState, Result, View};
use ptxir_parser::{OpParser, OpPrinter, RegionStyle};

use super::{parse_attributes, parse_operands, print_operands, print_results};
use crate::linalg::{Generic, IteratorType, Structured};

pub(in crate::linalg) fn parse(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let location = p.here();
    parse_attributes(p, state)?;
    let Some(spelled) = p.attr(state, "iterator_types").and_then(|attr| attr.as_array(p)) else {
        return Err(p.error_at(location, "expected an array named 'iterator_types'"));
    };
    let iterator = |&attr: &Attr| {
        let Some(keyword) = attr.as_str(p) else { return Ok(attr) };
        let kind = IteratorType::ALL.iter().find(|kind| kind.keyword() == keyword);
        let unknown = || p.error_at(location, format_args!("unexpected iterator_type ({keyword})"));
        Ok(IteratorType::make(p, *kind.ok_or_else(unknown)?))
    };
    let iterators = spelled.iter().map(iterator).collect::<Result<Vec<_>>>()?;
    p.set_attr(state, "iterator_types", p.array_attr(iterators));
    let counts = parse_operands(p, state)?;
    p.set_segment_sizes(state, &counts);
    if p.eat("attrs") {
        p.expect("=")?;
        p.attr_dict(state)?;
    }
    p.region(state, &[])?;
    state.result_types = p.optional_arrow_types()?;
    Ok(())
}

pub(in crate::linalg) fn print(op: Structured, ir: &Ir, p: &mut OpPrinter) {
    let attr = |name| ir.attr(op, name);
    p.text(" {");
    if let Some(doc) = attr("doc") {
        p.text("doc = ").attribute(doc).text(", ");
    }
    let generic = Generic::unchecked(op.op());
    p.text("indexing_maps = [").list(generic.indexing_maps(ir), |p, &map| p.attribute(map));
    p.text("], iterator_types = [").list(op.iterators(ir), |p, kind| p.string(kind.keyword())).text("]");
    if let Some(function) = attr("library_call") {
        p.text(", library_call = ").attribute(function);
    }
    p.text("}");
    print_operands(op, ir, p);
    if !ir.discardable_attrs(op).is_empty() {
        p.text(" attrs = ").optional_dictionary(ir.discardable_attrs(op));
    }
    p.text(" ").region(generic.body(ir), RegionStyle::FULL);
    print_results(op, ir, p);
}
