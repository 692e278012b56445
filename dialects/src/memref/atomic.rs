//! Updates of an element that no other access comes between.

use ptxir_core::constraints::{AnyType, Index, RankedMemRef};
use ptxir_core::interfaces::{Effect, Effects};
use ptxir_core::{Ir, Op, OpState, Result, Type, ensure};
use ptxir_parser::{Delimiter, OpParser, OpPrinter, RegionStyle, Syntax};

use super::classes::Number;
use super::{check_indices, element_of, parse_memref_type, reads, writes};
use crate::arith::AtomicKind;
use crate::declare::declare;
use crate::flow::{block_of, check_types, check_yields};

declare! {
    /// Combines an element with `value`, and gives what it was before.
    AtomicRMW = "memref.atomic_rmw" {
        operands: { value: Number, memref: RankedMemRef, indices: [Index] },
        attributes: { kind: AtomicKind },
        results: { result: Number },
        types: { value: element_of(memref), result: value },
        syntax: "$kind $value `,` $memref `[` $indices `]` attr-dict
                 `:` `(` type($value) `,` type($memref) `)` `->` type($result)",
        verify: verify_atomic,
        implements: [Effects(updates::<1>)],
    }

    /// Replaces an element by what a block without effects makes of it.
    GenericAtomicRMW = "memref.generic_atomic_rmw" {
        operands: { memref: RankedMemRef, indices: [Index] },
        results: { result: Number },
        regions: { body: Block },
        types: { result: element_of(memref) },
        terminator: "memref.atomic_yield",
        verify: verify_generic,
        implements: [Effects(updates::<0>), Syntax::new(parse_generic, print_generic)],
    }

    /// Gives the new element.
    AtomicYield = "memref.atomic_yield" {
        operands: { value: AnyType },
        traits: [Pure, ReturnLike, Terminator],
        parents: ["memref.generic_atomic_rmw"],
        syntax: "$value attr-dict `:` type($value)",
    }
}

fn updates<const OPERAND: usize>(op: Op, ir: &Ir, effects: &mut Vec<Effect>) {
    reads::<OPERAND>(op, ir, effects);
    writes::<OPERAND>(op, ir, effects);
}

fn verify_atomic(op: AtomicRMW, ir: &Ir) -> Result<()> {
    let (kind, ty) = (op.kind(ir), ir.ty(op.value(ir)));
    ensure!(ir, op, kind.accepts(ir, ty), "with kind '{}' cannot have type '{}'", kind.keyword(), ty.describe(ir));
    check_indices(ir, op, op.memref(ir), op.indices(ir))
}

fn verify_generic(op: GenericAtomicRMW, ir: &Ir) -> Result<()> {
    let block = block_of(ir, op.body(ir));
    check_types(ir, op, ("block arguments", ir.arguments(block)), ("result", &[ir.ty(op.result(ir))]))?;
    for inner in ir.ops(block) {
        ensure!(ir, inner, ir.is_effect_free(inner), "has side effects, which 'memref.generic_atomic_rmw' forbids");
    }
    check_indices(ir, op, op.memref(ir), op.indices(ir))?;
    check_yields(ir, op)
}

fn parse_generic(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (memref, indices, ty) = (p.operand()?, p.operands(Delimiter::Square)?, parse_memref_type(p)?);
    p.add_operands(state, &[memref], ty)?;
    p.add_operands(state, &indices, Type::INDEX)?;
    state.result_types.push(ty.element_or_self(p));
    p.region(state, &[])?;
    p.attr_dict(state)
}

fn print_generic(op: GenericAtomicRMW, ir: &Ir, p: &mut OpPrinter) {
    p.text(" ").operand(op.memref(ir)).text("[").operands(op.indices(ir)).text("] : ").type_of(op.memref(ir));
    p.text(" ").region(op.body(ir), RegionStyle::FULL).attr_dict(op, &[]);
}
