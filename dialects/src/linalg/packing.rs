//! Ops that move a tensor to and from a tiled layout.

use ptxir_core::constraints::*;
use ptxir_core::{DYNAMIC, Ir, Op, Result, Value, View, ensure};
use ptxir_parser::{INDEX_LIST, ResultNames};

use crate::declare::declare;
use crate::shaped::{are_distinct_dims, element_of, may_equal, shape_of, verify_mixed};

declare! {
    family {
        attributes: {
            outer_dims_perm: Option<DenseI64Array>,
            inner_dims_pos: DenseI64Array,
            static_inner_tiles: DenseI64Array,
        },
        results: { result: RankedTensor },
        types: { result: dest },
        traits: [NoEffects],
    } {
        /// Cuts the dimensions `inner_dims_pos` into tiles, which become the last dimensions. The others are reordered
        /// by `outer_dims_perm`, and `padding_value` completes the tiles that the source does not fill.
        Pack = "linalg.pack" {
            operands: { source: RankedTensor, dest: RankedTensor, padding_value: Option<AnyType>, inner_tiles: [Index] },
            syntax: "$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)?
                     (`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos
                     `inner_tiles` `=` custom<INDEX_LIST>($inner_tiles, $static_inner_tiles)
                     `into` $dest attr-dict `:` type($source) `->` type($dest)",
            verify: verify_pack,
            implements: [ResultNames::fixed(&["pack"])],
        }

        /// Undoes a `linalg.pack` with the same attributes, and drops its padding.
        Unpack = "linalg.unpack" {
            operands: { source: RankedTensor, dest: RankedTensor, inner_tiles: [Index] },
            syntax: "$source (`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos
                     `inner_tiles` `=` custom<INDEX_LIST>($inner_tiles, $static_inner_tiles)
                     `into` $dest attr-dict `:` type($source) `->` type($dest)",
            verify: |op: Unpack, ir| verify_layout(ir, op.op(), op.dest(ir), op.source(ir), op.inner_tiles(ir)),
            implements: [ResultNames::fixed(&["unpack"])],
        }
    }
}

fn verify_layout(ir: &Ir, op: Op, plain: Value, packed: Value, dynamic_tiles: &[Value]) -> Result<()> {
    let list = |name| ir.attr(op, name).and_then(|attr| attr.as_dense_array(ir)).unwrap_or(&[]);
    let (order, tiled, tiles) = (list("outer_dims_perm"), list("inner_dims_pos"), list("static_inner_tiles"));
    ensure!(
        ir,
        op,
        element_of(ir, plain) == element_of(ir, packed),
        "expected source and dest to have one element type"
    );
    let (plain, packed) = (shape_of(ir, plain), shape_of(ir, packed));
    let rank = plain.len();
    verify_mixed(ir, op, "tile", tiles, dynamic_tiles)?;
    ensure!(ir, op, tiles.iter().all(|&tile| tile > 0 || tile == DYNAMIC), "expected the tile sizes to be positive");
    let has_zero = dynamic_tiles.iter().any(|&tile| ir.constant_int(tile) == Some(0));
    ensure!(ir, op, !has_zero, "has an invalid zero tile factor");
    ensure!(ir, op, are_distinct_dims(tiled, rank), "expected 'inner_dims_pos' to be different and below {rank}");
    ensure!(ir, op, tiles.len() == tiled.len(), "expected a tile size for each of 'inner_dims_pos'");
    let is_permutation = order.is_empty() || (order.len() == rank && are_distinct_dims(order, rank));
    ensure!(ir, op, is_permutation, "expected 'outer_dims_perm' to be a permutation of {rank} dimensions");
    ensure!(
        ir,
        op,
        packed.get(rank..) == Some(tiles),
        "expected the packed shape to be {rank} extents, then the tiles"
    );

    let mut outer = plain.to_vec();
    for (&dim, &tile) in tiled.iter().zip(tiles) {
        let extent = &mut outer[dim as usize];
        let is_static = *extent != DYNAMIC && tile != DYNAMIC;
        *extent = if is_static { (*extent as u64).div_ceil(tile as u64) as i64 } else { DYNAMIC };
    }
    for (dim, &extent) in packed[..rank].iter().enumerate() {
        let wanted = outer[order.get(dim).map_or(dim, |&from| from as usize)];
        ensure!(ir, op, may_equal(extent, wanted), "expected dimension {dim} of the packed shape to be {wanted}");
    }
    Ok(())
}

fn verify_pack(op: Pack, ir: &Ir) -> Result<()> {
    let source = op.source(ir);
    verify_layout(ir, op.op(), source, op.dest(ir), op.inner_tiles(ir))?;
    if let Some(padding) = op.padding_value(ir) {
        ensure!(ir, op, ir.ty(padding) == element_of(ir, source), "expected 'padding_value' to have the element type");
        return Ok(());
    }
    for (&dim, &tile) in op.inner_dims_pos(ir).iter().zip(op.static_inner_tiles(ir)) {
        let extent = shape_of(ir, source)[dim as usize];
        let is_filled = extent == DYNAMIC || tile == DYNAMIC || extent % tile == 0;
        ensure!(ir, op, is_filled, "needs a 'padding_value', since tiles of {tile} do not divide {extent}");
    }
    Ok(())
}
