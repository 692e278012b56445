//! Copies that run beside the program, at affine indices.

use ptxir_core::affine::AffineMap;
use ptxir_core::constraints::AnyType;
use ptxir_core::{Ir, Op, OpState, Result, Type, Value, ensure};
use ptxir_parser::{Delimiter, OpParser, OpPrinter, Syntax};

use super::access::{Access, print_access};
use super::operands::check_operands;
use crate::declare::declare;

/// The attributes with the maps of the source, the target and the tag. MLIR does not count them as properties.
const MAPS: [&str; 3] = ["src_map", "dst_map", "tag_map"];

declare! {
    family { operands: { all_operands: [AnyType] }, } {
        /// Starts a copy. The source, the target and the tag each come with their map's operands; then come the number
        /// of elements, and perhaps a stride with the number of elements in each.
        DmaStart = "affine.dma_start" {
            verify: verify_dma::<3>,
            implements: [Syntax::new(parse_dma::<3>, print_dma::<3>)],
        }
        /// Waits for the copy with a tag. The tag and its map's operands come before the number of elements.
        DmaWait = "affine.dma_wait" {
            verify: verify_dma::<1>,
            implements: [Syntax::new(parse_dma::<1>, print_dma::<1>)],
        }
    }
}

/// A buffer, its map, and the map's operands.
// Public for `lower-affine`.
#[doc(hidden)]
pub type Place<'a> = (Value, &'a AffineMap, &'a [Value]);

impl DmaStart {
    /// The source, the target and the tag, and the operands after theirs.
    // Public for `lower-affine`.
    #[doc(hidden)]
    pub fn places(self, ir: &Ir) -> (Vec<Place<'_>>, &[Value]) {
        places::<3>(self.0, ir).expect("the op is verified")
    }
}

impl DmaWait {
    /// The tag, and the number of elements.
    // Public for `lower-affine`.
    #[doc(hidden)]
    pub fn places(self, ir: &Ir) -> (Vec<Place<'_>>, &[Value]) {
        places::<1>(self.0, ir).expect("the op is verified")
    }
}

fn places<const BUFFERS: usize>(op: Op, ir: &Ir) -> Option<(Vec<Place<'_>>, &[Value])> {
    let mut rest = ir.operands(op);
    let place = |name: &&str| {
        let map = ir.attr(op, name)?.as_map(ir)?;
        Some((*rest.split_off_first()?, map, rest.split_off(..map.dims() + map.symbols())?))
    };
    Some((MAPS[3 - BUFFERS..].iter().map(place).collect::<Option<_>>()?, rest))
}

fn verify_dma<const BUFFERS: usize>(op: Op, ir: &Ir) -> Result<()> {
    let (places, sizes) = places::<BUFFERS>(op, ir).ok_or_else(|| ir.error(op, "lacks a buffer's map or operands"))?;
    ensure!(ir, op, sizes.len() == 1 || sizes.len() == BUFFERS, "incorrect number of operands");
    ensure!(ir, op, sizes.iter().all(|&size| ir.ty(size) == Type::INDEX), "expected its sizes to be of index type");
    for (memref, _, operands) in places {
        ensure!(ir, op, ir.ty(memref).is_memref(ir), "expected each buffer to be of memref type");
        check_operands(ir, op, operands, operands.len(), 0)?;
    }
    Ok(())
}

fn parse_dma<const BUFFERS: usize>(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let mut accesses = Vec::new();
    for name in &MAPS[3 - BUFFERS..] {
        accesses.push(Access::parse(p, state, name)?);
        p.expect(",")?;
    }
    let mut sizes = vec![p.operand()?];
    if p.eat(",") {
        sizes.extend(p.operands(Delimiter::None)?);
    }
    let types = p.colon_types()?;
    if types.len() != BUFFERS {
        return Err(p.error_at(state.location, format_args!("expected {BUFFERS} types")));
    }
    accesses.iter().zip(types).try_for_each(|(access, ty)| access.add(p, state, ty))?;
    p.add_operands(state, &sizes, Type::INDEX)
}

fn print_dma<const BUFFERS: usize>(op: Op, ir: &Ir, p: &mut OpPrinter) {
    let (places, sizes) = places::<BUFFERS>(op, ir).expect("the op is verified");
    for &(memref, map, operands) in &places {
        print_access(p, memref, map, operands);
        p.text(",");
    }
    p.text(" ").operands(sizes).text(" : ").types_of(places.iter().map(|place| place.0));
}
