//! Other ways to see the elements of a buffer.

use ptxir_core::constraints::{AffineMapAttr, AnyMemRef, DenseI64Array, Index, RankedMemRef};
use ptxir_core::interfaces::Folded;
use ptxir_core::{DYNAMIC, Ir, Op, OpState, Result, Type, Value, View as _, ensure};
use ptxir_parser::{INDEX_LIST, OpParser, OpPrinter, ResultNames, Syntax};

use super::classes::{Flat, Strided};
use super::{Layout, has_identity_layout, layout_attr, parse_memref_type, plus, space_of, times};
use crate::declare::declare;
use crate::shaped::slice::Slice;
use crate::shaped::{element_of, may_equal, shape_of, verify_mixed};

declare! {
    family {
        operands: { source: AnyMemRef },
        results: { result: AnyMemRef },
        traits: [Pure],
        syntax: "$source attr-dict `:` type($source) `to` type($result)",
        fold: fold_cast,
    } {
        /// The same buffer, with more or less of its shape and layout in its type.
        Cast = "memref.cast" { verify: verify_cast, implements: [ResultNames::fixed(&["cast"])] }
        /// The same buffer, addressed through another memory space.
        MemorySpaceCast = "memref.memory_space_cast" {
            verify: verify_space_cast,
            implements: [ResultNames::fixed(&["memspacecast"])],
        }
    }

    family {
        attributes: { static_offsets: DenseI64Array, static_sizes: DenseI64Array, static_strides: DenseI64Array },
        results: { result: Strided },
        traits: [Pure],
        verify: check_same_memory,
    } {
        /// A strided box of `source`, perhaps without dimensions of size 1. Operands stand in for `DYNAMIC` entries.
        SubView = "memref.subview" {
            operands: { source: Strided, offsets: [Index], sizes: [Index], strides: [Index] },
            syntax: "$source `` custom<INDEX_LIST>($offsets, $static_offsets) custom<INDEX_LIST>($sizes, $static_sizes)
                     custom<INDEX_LIST>($strides, $static_strides) attr-dict `:` type($source) `to` type($result)",
            verify: verify_subview,
            implements: [ResultNames::fixed(&["subview"])],
        }
        /// The memory under `source` with a new offset, sizes and strides.
        ReinterpretCast = "memref.reinterpret_cast" {
            operands: { source: AnyMemRef, offsets: [Index], sizes: [Index], strides: [Index] },
            syntax: "$source `to` `offset` `` `:` custom<INDEX_LIST>($offsets, $static_offsets)
                     `` `,` `sizes` `` `:` custom<INDEX_LIST>($sizes, $static_sizes)
                     `` `,` `strides` `` `:` custom<INDEX_LIST>($strides, $static_strides)
                     attr-dict `:` type($source) `to` type($result)",
            verify: verify_reinterpret,
            implements: [ResultNames::fixed(&["reinterpret_cast"])],
        }
    }

    family { traits: [Pure], } {
        /// The same elements with the dimensions in another order.
        Transpose = "memref.transpose" {
            operands: { source: Strided },
            attributes: { permutation: AffineMapAttr },
            results: { result: Strided },
            verify: check_same_memory,
            verify: verify_transpose,
            implements: [ResultNames::fixed(&["transpose"]), Syntax::new(parse_transpose, print_transpose)],
        }
        /// Bytes from `byte_shift` on, as a row-major buffer of any type.
        View = "memref.view" {
            operands: { source: Flat, byte_shift: Index, sizes: [Index] },
            results: { result: RankedMemRef },
            syntax: "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($result)",
            verify: verify_view,
            implements: [ResultNames::fixed(&["view"])],
        }
    }
}

impl SubView {
    /// The dimensions of the source that the result keeps. Of equal ones, it keeps the earlier.
    pub fn kept_dims(self, ir: &Ir) -> Option<Vec<usize>> {
        let slice = Slice::of(ir, self);
        let (source, result) = (layout_of(ir, self.source(ir)), layout_of(ir, self.result(ir)));
        let mut wanted = shape_of(ir, self.result(ir)).iter().copied().zip(result.strides).peekable();
        let mut kept = Vec::new();
        for (dim, &size) in slice.sizes.iter().enumerate() {
            match wanted.next_if_eq(&(size, times(source.strides[dim], slice.strides[dim]))) {
                Some(_) => kept.push(dim),
                None if size == 1 => {}
                None => return None,
            }
        }
        wanted.next().is_none().then_some(kept)
    }
}

/// The layout of a value that its op declares to be strided.
pub(super) fn layout_of(ir: &Ir, memref: Value) -> Layout {
    Layout::of(ir, ir.ty(memref)).expect("the declaration asks for a strided memref")
}

/// The types of the op's first operand and of its result.
fn ends(op: Op, ir: &Ir) -> (Type, Type) {
    (ir.ty(ir.operands(op)[0]), ir.ty(ir.result(op, 0)))
}

/// Fails unless the op's first operand and its result have one element type and one memory space.
pub(super) fn check_same_memory(op: Op, ir: &Ir) -> Result<()> {
    let (from, to) = ends(op, ir);
    ensure!(ir, op, from.element(ir) == to.element(ir), "requires one element type for its source and result");
    ensure!(ir, op, space_of(ir, from) == space_of(ir, to), "requires one memory space for its source and result");
    Ok(())
}

/// A cast back to a type that the buffer had is the buffer.
fn fold_cast(op: Op, ir: &Ir) -> Option<Folded> {
    let source = ir.operands(op)[0];
    let earlier =
        ir.defining_op(source).filter(|&inner| ir.def(inner) == ir.def(op)).map(|inner| ir.operands(inner)[0]);
    [source].into_iter().chain(earlier).find(|&value| ir.ty(value) == ends(op, ir).1).map(Folded::Value)
}

fn check_cast(op: Op, ir: &Ir, is_compatible: bool) -> Result<()> {
    let (from, to) = ends(op, ir);
    let message = "are cast incompatible";
    ensure!(
        ir,
        op,
        is_compatible,
        "operand type '{}' and result type '{}' {message}",
        from.describe(ir),
        to.describe(ir)
    );
    Ok(())
}

fn verify_cast(op: Op, ir: &Ir) -> Result<()> {
    let (from, to) = ends(op, ir);
    let layouts_agree = match (from.shape(ir), to.shape(ir)) {
        (None, None) => false,
        (Some(_), Some(_)) if layout_attr(ir, from) != layout_attr(ir, to) => {
            Layout::of(ir, from).zip(Layout::of(ir, to)).is_some_and(|(a, b)| {
                may_equal(a.offset, b.offset) && a.strides.iter().zip(b.strides).all(|(&a, b)| may_equal(a, b))
            })
        }
        _ => true,
    };
    check_cast(op, ir, layouts_agree && from.has_compatible_shape(ir, to) && check_same_memory(op, ir).is_ok())
}

fn verify_space_cast(op: Op, ir: &Ir) -> Result<()> {
    let (from, to) = ends(op, ir);
    let parts = |ty: Type| (ty.shape(ir), ty.element(ir), layout_attr(ir, ty));
    check_cast(op, ir, parts(from) == parts(to))
}

fn verify_subview(op: SubView, ir: &Ir) -> Result<()> {
    let (slice, source) = (Slice::of(ir, op), layout_of(ir, op.source(ir)));
    slice.verify(ir, op.op(), shape_of(ir, op.source(ir)))?;
    let steps = slice.offsets.iter().zip(source.strides).map(|(&offset, stride)| times(offset, stride));
    let has_offset = layout_of(ir, op.result(ir)).offset == steps.fold(source.offset, plus);
    ensure!(ir, op, has_offset, "has a result type whose offset is not that of the slice");
    ensure!(ir, op, op.kept_dims(ir).is_some(), "has a result type whose sizes or strides are not those of the slice");
    Ok(())
}

fn verify_reinterpret(op: ReinterpretCast, ir: &Ir) -> Result<()> {
    let (slice, shape, layout) = (Slice::of(ir, op), shape_of(ir, op.result(ir)), layout_of(ir, op.result(ir)));
    slice.verify_lists(ir, op.op(), [1, shape.len(), shape.len()])?;
    let offset = [layout.offset];
    let lists = [
        ("offset", slice.offsets, &offset[..]),
        ("sizes", slice.sizes, shape),
        ("strides", slice.strides, &layout.strides),
    ];
    for (what, given, in_type) in lists {
        let agree = given.iter().zip(in_type).all(|(&given, &in_type)| in_type == DYNAMIC || in_type == given);
        ensure!(ir, op, agree, "has a result type that contradicts its {what}");
    }
    Ok(())
}

fn verify_transpose(op: Transpose, ir: &Ir) -> Result<()> {
    let (map, shape, source) = (op.permutation(ir), shape_of(ir, op.source(ir)), layout_of(ir, op.source(ir)));
    let order = map.as_projection().filter(|order| order.len() == map.dims() && order.len() == shape.len());
    let order = order.ok_or_else(|| ir.error(op, "expected a permutation map of same rank as the input"))?;
    let permuted = |list: &[i64]| order.iter().map(|&dim| list[dim]).collect::<Vec<_>>();
    let layout = Layout { strides: permuted(&source.strides), offset: source.offset };
    let fits = shape_of(ir, op.result(ir)) == permuted(shape) && layout_of(ir, op.result(ir)) == layout;
    ensure!(ir, op, fits, "has a result type that is not the transposed input type");
    Ok(())
}

fn parse_transpose(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (source, map) = (p.operand()?, p.affine_map()?);
    p.set_attr(state, "permutation", p.map_attr(map));
    p.attr_dict(state)?;
    let ty = parse_memref_type(p)?;
    p.expect("to")?;
    state.result_types.push(p.ty()?);
    p.add_operands(state, &[source], ty)
}

fn print_transpose(op: Transpose, ir: &Ir, p: &mut OpPrinter) {
    p.text(" ").operand(op.source(ir)).text(" ").affine_map(op.permutation(ir)).attr_dict(op, &["permutation"]);
    p.text(" : ").type_of(op.source(ir)).text(" to ").type_of(op.result(ir));
}

fn verify_view(op: View, ir: &Ir) -> Result<()> {
    let (from, to) = ends(op.op(), ir);
    ensure!(ir, op, element_of(ir, op.source(ir)) == Type::I8, "expects a source of 8-bit signless integers");
    ensure!(ir, op, has_identity_layout(ir, from) && has_identity_layout(ir, to), "supports only the identity layout");
    ensure!(ir, op, space_of(ir, from) == space_of(ir, to), "requires one memory space for its source and result");
    verify_mixed(ir, op, "size", shape_of(ir, op.result(ir)), op.sizes(ir))
}
