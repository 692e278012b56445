//! Reading and writing buffers.

use ptxir_core::constraints::{AnyMemRef, AnyType, BoolAttr, Index, RankedMemRef};
use ptxir_core::interfaces::{Effect, EffectKind, Effects};
use ptxir_core::{Context, Ir, Op, OpState, Result, Rewriter, Type, TypeKind, Value, View, ensure};
use ptxir_parser::{Delimiter, OpParser, OpPrinter, Syntax};

use super::classes::{Alignment, Locality};
use crate::declare::declare;
use crate::shaped::shape_of;

/// The attributes that [`parse_hints`] reads.
pub(crate) const HINTS: [&str; 3] = ["isWrite", "localityHint", "isDataCache"];

declare! {
    /// Reads an element.
    Load = "memref.load" {
        operands: { memref: RankedMemRef, indices: [Index] },
        attributes: { nontemporal: Option<BoolAttr>, alignment: Option<Alignment> },
        results: { result: AnyType },
        types: { result: element_of(memref) },
        syntax: "$memref `[` $indices `]` attr-dict `:` type($memref)",
        verify: |op: Load, ir| check_indices(ir, op, op.memref(ir), op.indices(ir)),
        implements: [Effects(reads::<0>)],
    }

    /// Writes an element.
    Store = "memref.store" {
        operands: { value: AnyType, memref: RankedMemRef, indices: [Index] },
        attributes: { nontemporal: Option<BoolAttr>, alignment: Option<Alignment> },
        types: { value: element_of(memref) },
        syntax: "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)",
        verify: |op: Store, ir| check_indices(ir, op, op.memref(ir), op.indices(ir)),
        implements: [Effects(writes::<1>)],
    }

    /// Copies all elements to a buffer of the same shape.
    Copy = "memref.copy" {
        operands: { source: AnyMemRef, target: AnyMemRef },
        syntax: "$source `,` $target attr-dict `:` type($source) `to` type($target)",
        verify: verify_copy,
        implements: [Effects(|op, ir, effects| {
            reads::<0>(op, ir, effects);
            writes::<1>(op, ir, effects);
        })],
        patterns: [|op: Copy, rw: &mut Rewriter| (op.source(rw) == op.target(rw)).then(|| rw.erase_op(op))],
    }

    /// Hints that an element will be used soon.
    Prefetch = "memref.prefetch" {
        operands: { memref: RankedMemRef, indices: [Index] },
        attributes: {
            is_write as "isWrite": BoolAttr,
            locality as "localityHint": Locality,
            is_data as "isDataCache": BoolAttr,
        },
        verify: |op: Prefetch, ir| check_indices(ir, op, op.memref(ir), op.indices(ir)),
        implements: [Effects(writes::<0>), Syntax::new(parse_prefetch, print_prefetch)],
    }
}

pub(crate) fn element_of(ctx: &Context, ty: Type) -> Option<Type> {
    ty.element(ctx)
}

pub(crate) fn reads<const OPERAND: usize>(op: Op, ir: &Ir, effects: &mut Vec<Effect>) {
    effects.push(Effect::new(EffectKind::Read, ir.operands(op)[OPERAND]));
}

pub(crate) fn writes<const OPERAND: usize>(op: Op, ir: &Ir, effects: &mut Vec<Effect>) {
    effects.push(Effect::new(EffectKind::Write, ir.operands(op)[OPERAND]));
}

pub(super) fn check_indices(ir: &Ir, op: impl View, memref: Value, indices: &[Value]) -> Result<()> {
    let (rank, found) = (shape_of(ir, memref).len(), indices.len());
    ensure!(ir, op, rank == found, "incorrect number of indices, expected {rank} but got {found}");
    Ok(())
}

fn verify_copy(op: Copy, ir: &Ir) -> Result<()> {
    let (source, target) = (ir.ty(op.source(ir)), ir.ty(op.target(ir)));
    ensure!(ir, op, source.element(ir) == target.element(ir), "requires the same element type for all operands");
    ensure!(ir, op, source.has_compatible_shape(ir, target), "requires the same shape for all operands");
    Ok(())
}

/// Reads `: memref<...>`.
pub(crate) fn parse_memref_type(p: &mut OpParser) -> Result<Type> {
    let (start, ty) = (p.here(), p.colon_type()?);
    match ty.kind(p) {
        TypeKind::MemRef { .. } => Ok(ty),
        _ => Err(p.error_at(start, format_args!("expected a ranked memref type, but found '{}'", ty.describe(p)))),
    }
}

/// Reads `, read, locality<3>, data`.
pub(crate) fn parse_hints(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let either = |p: &mut OpParser, yes, no| {
        p.expect(",")?;
        let is_yes = p.eat(yes);
        (is_yes || p.eat(no)).then(|| p.bool_attr(is_yes)).ok_or_else(|| p.error(format!("expected '{yes}' or '{no}'")))
    };
    let is_write = either(p, "write", "read")?;
    [",", "locality", "<"].into_iter().try_for_each(|token| p.expect(token))?;
    let locality = p.attribute_of(Type::I32)?;
    p.expect(">")?;
    let is_data = either(p, "data", "instr")?;
    HINTS.into_iter().zip([is_write, locality, is_data]).for_each(|(name, attr)| p.set_attr(state, name, attr));
    Ok(())
}

pub(crate) fn print_hints(p: &mut OpPrinter, is_write: bool, locality: i64, is_data: bool) {
    p.text(if is_write { ", write" } else { ", read" }).text(", locality<").integer(locality);
    p.text(if is_data { ">, data" } else { ">, instr" });
}

fn parse_prefetch(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (memref, indices) = (p.operand()?, p.operands(Delimiter::Square)?);
    parse_hints(p, state)?;
    p.attr_dict(state)?;
    let ty = parse_memref_type(p)?;
    p.add_operands(state, &[memref], ty)?;
    p.add_operands(state, &indices, Type::INDEX)
}

fn print_prefetch(op: Prefetch, ir: &Ir, p: &mut OpPrinter) {
    p.text(" ").operand(op.memref(ir)).text("[").operands(op.indices(ir)).text("]");
    print_hints(p, op.is_write(ir), op.locality(ir), op.is_data(ir));
    p.attr_dict(op, &HINTS).text(" : ").type_of(op.memref(ir));
}
