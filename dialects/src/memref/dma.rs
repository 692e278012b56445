//! Copies that run beside the program.

use ptxir_core::constraints::{AnyType, Index, RankedMemRef};
use ptxir_core::{Ir, OpState, Result, Type, Value, ensure};
use ptxir_parser::{Delimiter, OpParser, OpPrinter, Syntax};

use super::check_indices;
use crate::declare::declare;

declare! {
    /// Starts a copy. The operands are the source and the target, each with its indices, the number of elements, the
    /// tag with its indices, and perhaps a stride with the number of elements in each.
    DmaStart = "memref.dma_start" {
        operands: { all_operands: [AnyType] },
        verify: verify_start,
        implements: [Syntax::new(parse_start, print_start)],
    }

    /// Waits for the copy with a tag.
    DmaWait = "memref.dma_wait" {
        operands: { tag: RankedMemRef, indices: [Index], count: Index },
        syntax: "$tag `[` $indices `]` `,` $count attr-dict `:` type($tag)",
        verify: |op: DmaWait, ir| check_indices(ir, op, op.tag(ir), op.indices(ir)),
    }
}

struct Transfer<'a> {
    /// The source, the target and the tag, with their indices.
    places: [(Value, &'a [Value]); 3],
    count: Value,
    stride: &'a [Value],
}

impl<'a> Transfer<'a> {
    fn of(op: DmaStart, ir: &'a Ir) -> Option<Self> {
        let place = |rest: &mut &'a [Value]| {
            let memref = *rest.split_off_first().filter(|&&memref| ir.ty(memref).is_memref(ir))?;
            Some((memref, rest.split_off(..ir.ty(memref).shape(ir)?.len())?))
        };
        let mut rest = op.all_operands(ir);
        let (source, target, count) = (place(&mut rest)?, place(&mut rest)?, *rest.split_off_first()?);
        Some(Self { places: [source, target, place(&mut rest)?], count, stride: rest })
    }
}

fn verify_start(op: DmaStart, ir: &Ir) -> Result<()> {
    let Some(Transfer { places, count, stride }) = Transfer::of(op, ir) else {
        return Err(ir.error(op, "expected a source, a target, a count and a tag, each buffer with all its indices"));
    };
    ensure!(ir, op, matches!(stride.len(), 0 | 2), "incorrect number of operands");
    let mut numbers = places.iter().flat_map(|place| place.1).chain(stride).chain([&count]);
    ensure!(ir, op, numbers.all(|&value| ir.ty(value) == Type::INDEX), "expected indices and sizes of index type");
    Ok(())
}

fn parse_start(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let place = |p: &mut OpParser| Ok((p.operand()?, p.operands(Delimiter::Square)?));
    let source = place(p)?;
    let mut target = p.expect(",").and_then(|()| place(p))?;
    target.1.push(p.expect(",").and_then(|()| p.operand())?);
    let mut tag = p.expect(",").and_then(|()| place(p))?;
    if p.eat(",") {
        tag.1.extend(p.operands(Delimiter::None)?);
    }
    p.attr_dict(state)?;
    let types = p.colon_types()?;
    if types.len() != 3 {
        return Err(p.error_at(state.location, "expected 3 types"));
    }
    for ((memref, numbers), ty) in [source, target, tag].into_iter().zip(types) {
        p.add_operands(state, &[memref], ty)?;
        p.add_operands(state, &numbers, Type::INDEX)?;
    }
    Ok(())
}

fn print_start(op: DmaStart, ir: &Ir, p: &mut OpPrinter) {
    let Transfer { places, count, stride } = Transfer::of(op, ir).expect("the op is verified");
    p.text(" ").list(places.iter().zip([&[][..], &[count], stride]), |p, (&(memref, indices), after)| {
        p.operand(memref).text("[").operands(indices).text("]");
        after.iter().fold(p, |p, &value| p.text(", ").operand(value))
    });
    p.attr_dict(op, &[]).text(" : ").types_of(places.map(|place| place.0));
}
