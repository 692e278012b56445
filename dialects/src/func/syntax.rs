//! The custom form of a function.

use ptxir_core::{Attr, Ir, OpState, Result, Type};
use ptxir_parser::{Argument, Delimiter, OpParser, OpPrinter, RegionStyle};

use super::Func;

/// The attributes that the signature spells.
const SPELLED: &[&str] = &["sym_name", "function_type", "sym_visibility", "arg_attrs", "res_attrs"];

/// An argument's or result's type and attributes.
type Slot = (Type, Option<Attr>);

pub(super) fn parse_func(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let visibility = ["public", "private", "nested"].into_iter().find(|keyword| p.eat(keyword));
    let name = p.symbol_name()?;
    let (inputs, arguments) = parse_inputs(p)?;
    let results = match p.eat("->") {
        false => Vec::new(),
        true if p.at("(") => p.list(Delimiter::Paren, parse_slot)?,
        true => vec![(p.ty()?, None)],
    };
    let dictionary = p.here();
    p.attr_dict_with_keyword(state)?;
    if let Some(name) = SPELLED[..3].iter().find(|name| p.attr(state, name).is_some()) {
        return Err(p.error_at(dictionary, format_args!("'{name}' is given by the signature, not by the dictionary")));
    }
    p.set_attr(state, "sym_name", name);
    if let Some(visibility) = visibility {
        p.set_attr(state, "sym_visibility", p.string_attr(visibility));
    }
    let types = |slots: &[Slot]| slots.iter().map(|slot| slot.0).collect::<Vec<_>>();
    p.set_attr(state, "function_type", p.type_attr(p.function_type(&types(&inputs), &types(&results))));
    set_dictionaries(p, state, "arg_attrs", &inputs);
    set_dictionaries(p, state, "res_attrs", &results);

    if !p.at("{") {
        p.empty_region(state);
        return Ok(());
    }
    let start = p.here();
    let body = p.region(state, &arguments)?;
    p.entry_block(body).map(drop).ok_or_else(|| p.error_at(start, "expected non-empty function body"))
}

/// The inputs, and their names if they have any. The first one decides that for all.
fn parse_inputs(p: &mut OpParser) -> Result<(Vec<Slot>, Vec<Argument>)> {
    let (mut arguments, mut are_named) = (Vec::new(), None);
    let inputs = p.list(Delimiter::Paren, |p| match (*are_named.get_or_insert(p.at_operand()), p.at_operand()) {
        (true, false) => Err(p.error("expected SSA identifier")),
        (false, true) => Err(p.error("expected type instead of SSA identifier")),
        (true, true) => {
            let argument = p.argument(true)?;
            arguments.push(argument);
            Ok((argument.ty, argument.attrs))
        }
        (false, false) => {
            let slot = parse_slot(p)?;
            p.optional_location()?;
            Ok(slot)
        }
    })?;
    Ok((inputs, arguments))
}

fn parse_slot(p: &mut OpParser) -> Result<Slot> {
    Ok((p.ty()?, p.optional_dictionary()?))
}

fn set_dictionaries(p: &OpParser, state: &mut OpState, name: &str, slots: &[Slot]) {
    let empty = p.dictionary_attr([]);
    let dictionaries = slots.iter().map(|slot| slot.1.unwrap_or(empty));
    if dictionaries.clone().any(|attrs| attrs != empty) {
        p.set_attr(state, name, p.array_attr(dictionaries));
    }
}

pub(super) fn print_func(func: Func, ir: &Ir, p: &mut OpPrinter) {
    let (inputs, results) = func.signature(ir);
    let entries = |all: Option<&[Attr]>, index: usize| all.and_then(|all| all[index].as_dictionary(ir)).unwrap_or(&[]);
    let (arg_attrs, res_attrs) = (func.arg_attrs(ir), func.res_attrs(ir));
    if let Some(visibility) = func.sym_visibility(ir) {
        p.text(" ").text(visibility);
    }
    p.text(" ").symbol_name(func.sym_name(ir)).text("(");
    p.list(0..inputs.len(), |p, index| match func.entry(ir) {
        Some(entry) => p.argument(ir.arguments(entry)[index], arg_attrs.map(|all| all[index])),
        None => p.ty(inputs[index]).optional_dictionary(entries(arg_attrs, index)),
    });
    p.text(")");
    if (0..results.len()).all(|index| entries(res_attrs, index).is_empty()) {
        p.optional_arrow_types(results);
    } else {
        p.text(" -> (");
        p.list(0..results.len(), |p, index| p.ty(results[index]).optional_dictionary(entries(res_attrs, index)));
        p.text(")");
    }
    p.attr_dict_with_keyword(func, SPELLED);
    if func.entry(ir).is_some() {
        p.text(" ").region(func.body(ir), RegionStyle::BODY);
    }
}
