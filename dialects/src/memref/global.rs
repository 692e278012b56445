//! Buffers that live as long as the program.

use ptxir_core::constraints::{AnyAttr, FlatSymbolRefAttr, RankedMemRef, StrAttr, SymbolNameAttr, UnitAttr};
use ptxir_core::interfaces::VerifySymbolUses;
use ptxir_core::{Ir, Op, Result, SymbolTables, View, ensure};
use ptxir_parser::{Directive, OpParser, OpPrinter, ParsedArguments, PrintedArguments};

use super::classes::{Alignment, StaticType};
use crate::declare::declare;

declare! {
    /// A named buffer. Its initial value is a shaped constant, `unit` if it has none, or absent if it is external.
    Global = "memref.global" {
        attributes: {
            sym_name: SymbolNameAttr,
            sym_visibility: Option<StrAttr>,
            memref_type as "type": StaticType,
            initial_value: Option<AnyAttr>,
            is_constant as "constant": Option<UnitAttr>,
            alignment: Option<Alignment>,
        },
        traits: [Symbol],
        syntax: "($sym_visibility^)? (`constant` $is_constant^)? $sym_name `:`
                 custom<CONTENTS>($memref_type, $initial_value) attr-dict",
        verify: verify_global,
    }

    /// The buffer of a `memref.global`.
    GetGlobal = "memref.get_global" {
        attributes: { name: FlatSymbolRefAttr },
        results: { result: RankedMemRef },
        traits: [Pure],
        syntax: "$name `:` type($result) attr-dict",
        implements: [VerifySymbolUses(verify_reference)],
    }
}

/// `memref<2xi32> = dense<[1, 2]>`
static CONTENTS: Directive = Directive::new(parse_contents, print_contents);

fn parse_contents(p: &mut OpParser, fields: &mut ParsedArguments) -> Result<()> {
    let (start, ty) = (p.here(), p.ty()?);
    let Some(shape) = ty.static_shape(p).filter(|_| ty.is_memref(p)) else {
        return Err(
            p.error_at(start, format_args!("type should be static shaped memref, but got '{}'", ty.describe(p)))
        );
    };
    let tensor = p.tensor_type(shape, ty.element_or_self(p));
    fields.set_attr(0, p.type_attr(ty));
    if p.eat("=") {
        fields.set_attr(1, if p.eat("uninitialized") { p.unit_attr() } else { p.attribute_of(tensor)? });
    }
    Ok(())
}

fn print_contents(fields: &PrintedArguments, ir: &Ir, p: &mut OpPrinter) {
    let global = Global::unchecked(fields.op());
    p.ty(global.memref_type(ir));
    match global.initial_value(ir) {
        Some(value) if value == ir.unit_attr() => _ = p.text(" = uninitialized"),
        Some(value) => _ = p.text(" = ").attribute_without_type(value),
        None => {}
    }
}

fn verify_global(op: Global, ir: &Ir) -> Result<()> {
    let Some(value) = op.initial_value(ir).filter(|&value| value != ir.unit_attr()) else { return Ok(()) };
    let wanted = op.memref_type(ir);
    let fits = value.ty(ir).is_some_and(|ty| ty.shape(ir) == wanted.shape(ir) && ty.element(ir) == wanted.element(ir));
    ensure!(ir, op, fits, "initial value must have the shape and element type of '{}'", wanted.describe(ir));
    Ok(())
}

fn verify_reference(op: Op, ir: &Ir, symbols: &mut SymbolTables) -> Result<()> {
    let name = GetGlobal::unchecked(op).name(ir);
    let global = symbols.lookup(ir, op, name).and_then(|symbol| ir.cast::<Global>(symbol));
    let global =
        global.ok_or_else(|| ir.error(op, format_args!("'{name}' does not reference a valid global memref")))?;
    let wanted = global.memref_type(ir);
    ensure!(ir, op, ir.ty(ir.result(op, 0)) == wanted, "must have type '{}', as @{name} has", wanted.describe(ir));
    Ok(())
}
