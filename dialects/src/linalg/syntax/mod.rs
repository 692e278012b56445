//! The custom forms of the structured ops.

pub(super) mod generic;
pub(super) mod named;
pub(super) mod short;

use ptxir_core::{Attr, Ir, OpState, Result};
use ptxir_parser::{ArgumentNames, OpParser, OpPrinter};

use super::Structured;
use super::structured::Kind;

/// `{attributes} ins(%a : type) outs(%b : type)`, each part optional. Returns the numbers of inputs and outputs.
fn parse_operands(p: &mut OpParser, state: &mut OpState) -> Result<[usize; 2]> {
    if p.eat("<") {
        parse_attributes(p, state)?;
        p.expect(">")?;
    }
    p.attr_dict(state)?;
    let mut counts = [0; 2];
    for (keyword, count) in ["ins", "outs"].into_iter().zip(&mut counts) {
        if p.eat(keyword) {
            p.expect("(")?;
            *count = p.operands_with_types(state)?;
            p.expect(")")?;
        }
    }
    Ok(counts)
}

/// A dictionary, or an alias of one, into the op's attributes.
fn parse_attributes(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    if p.at("{") {
        return p.attr_dict(state);
    }
    let location = p.here();
    let dictionary = p.attribute()?;
    let entries = dictionary.as_dictionary(p).ok_or_else(|| p.error_at(location, "expected a dictionary"))?;
    for &(name, attr) in entries {
        p.set_attr(state, name.as_str(p), attr);
    }
    Ok(())
}

/// `name = attribute`
fn parse_assignment(p: &mut OpParser, name: &str) -> Result<Attr> {
    p.expect(name)?;
    p.expect("=")?;
    p.attribute()
}

fn print_operands(op: Structured, ir: &Ir, p: &mut OpPrinter) {
    for (keyword, values) in [(" ins(", op.inputs(ir)), (" outs(", op.outputs(ir))] {
        if !values.is_empty() {
            p.text(keyword).operands_with_types(values).text(")");
        }
    }
}

fn print_results(op: Structured, ir: &Ir, p: &mut OpPrinter) {
    p.optional_arrow_types(&ir.types(ir.results(op)));
}

/// Names a body's arguments `%in`, then `%out` or `%init`.
pub(super) fn argument_names() -> ArgumentNames {
    ArgumentNames::new(|op: Structured, ir, _, position, name| {
        name.push_str(match op.kind(ir) {
            Kind::Transpose | Kind::Broadcast => "",
            _ if position < op.inputs(ir).len() => "in",
            Kind::Generic => "out",
            _ => "init",
        })
    })
}
