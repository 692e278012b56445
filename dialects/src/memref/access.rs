//! Reading and writing buffers.

use ptxir_core::constraints::{AnyMemRef, AnyType, BoolAttr, I64Attr, Index, RankedMemRef};
use ptxir_core::interfaces::{Effect, EffectKind, Effects};
use ptxir_core::{Context, Ir, Op, Type};

use crate::declare::declare;

declare! {
    /// Reads an element.
    Load = "memref.load" {
        operands: { memref: RankedMemRef, indices: [Index] },
        attributes: { nontemporal: Option<BoolAttr>, alignment: Option<I64Attr> },
        results: { result: AnyType },
        types: { result: element_of(memref) },
        syntax: "$memref `[` $indices `]` attr-dict `:` type($memref)",
        implements: [Effects(reads::<0>)],
    }

    /// Writes an element.
    Store = "memref.store" {
        operands: { value: AnyType, memref: RankedMemRef, indices: [Index] },
        attributes: { nontemporal: Option<BoolAttr>, alignment: Option<I64Attr> },
        types: { value: element_of(memref) },
        syntax: "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)",
        implements: [Effects(writes::<1>)],
    }

    /// Copies all elements to a buffer of the same shape.
    Copy = "memref.copy" {
        operands: { source: AnyMemRef, target: AnyMemRef },
        syntax: "$source `,` $target attr-dict `:` type($source) `to` type($target)",
        implements: [Effects(|op, ir, effects| {
            reads::<0>(op, ir, effects);
            writes::<1>(op, ir, effects);
        })],
    }

    /// The extent of one dimension.
    Dim = "memref.dim" {
        operands: { source: AnyMemRef, index: Index },
        results: { result: Index },
        traits: [NoEffects],
        types: { result: Type::INDEX },
        syntax: "attr-dict $source `,` $index `:` type($source)",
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
