//! Ops that stand for several loop nests: softmax, and the transforms of a Winograd convolution.

use ptxir_core::constraints::*;
use ptxir_core::interfaces::Effects;
use ptxir_core::{DYNAMIC, Ir, Op, Result, View, ensure};

use super::WinogradSizes;
use super::structured::buffer_effects;
use super::verify::destinations;
use crate::declare::declare;
use crate::shaped::{describe_shape, element_of, may_equal, shape_of};

declare! {
    family {} {
        /// `exp(x - max) / sum(exp(x - max))`, with the maximum and the sum taken along `dimension`.
        Softmax = "linalg.softmax" {
            operands: { input: AnyShaped, output: AnyShaped },
            results: { results: [RankedTensor] },
            attributes: { dimension: I64Attr },
            syntax: "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)`
                     `outs` `(` $output `:` type($output) `)` (`->` type($results)^)?",
            verify: verify_softmax,
            implements: [Effects(buffer_effects)],
        }
    }

    family {
        operands: { input: RankedTensor, output: RankedTensor },
        results: { result: RankedTensor },
        attributes: { fmr: WinogradSizes },
        types: { result: output },
        traits: [NoEffects],
        syntax: "attr-dict `fmr` `(` $fmr `)` `ins` `(` $input `:` type($input) `)`
                 `outs` `(` $output `:` type($output) `)` `->` type($result)",
    } {
        /// Takes an FHWC filter to the Winograd domain: (tile height, tile width, C, F).
        WinogradFilterTransform = "linalg.winograd_filter_transform" { verify: verify_filter_transform }
        /// Takes an NHWC image to the Winograd domain: (tile height, tile width, tile rows, tile columns, N, C).
        WinogradInputTransform = "linalg.winograd_input_transform" { verify: verify_input_transform }
        /// Takes a product of the two back to an NHWF image.
        WinogradOutputTransform = "linalg.winograd_output_transform" { verify: verify_output_transform }
    }
}

/// Checks the second operand against a shape and the first operand's element type.
fn verify_output(ir: &Ir, op: Op, wanted: &[i64]) -> Result<()> {
    let (input, output) = (ir.operands(op)[0], ir.operands(op)[1]);
    ensure!(
        ir,
        op,
        element_of(ir, input) == element_of(ir, output),
        "expected input and output to have one element type"
    );
    let shape = shape_of(ir, output);
    let fits = shape.len() == wanted.len() && shape.iter().zip(wanted).all(|(&a, &b)| may_equal(a, b));
    ensure!(ir, op, fits, "expected the output to have shape {}", describe_shape(wanted));
    Ok(())
}

fn verify_softmax(op: Softmax, ir: &Ir) -> Result<()> {
    destinations(ir, op.op(), &[op.output(ir)])?;
    let shape = shape_of(ir, op.input(ir));
    ensure!(ir, op, (0..shape.len() as i64).contains(&op.dimension(ir)), "expected 'dimension' to be below the rank");
    verify_output(ir, op.op(), shape)
}

impl WinogradSizes {
    /// The side of an output tile, of the filter, and of an input tile.
    fn sides(self) -> (i64, i64, i64) {
        match self {
            Self::F2x3 => (2, 3, 4),
            Self::F4x3 => (4, 3, 6),
            Self::F2x5 => (2, 5, 6),
        }
    }
}

fn operand_shape<const RANK: usize>(ir: &Ir, op: impl View, position: usize) -> Result<[i64; RANK]> {
    let shape = shape_of(ir, ir.operands(op)[position]);
    shape.try_into().map_err(|_| ir.error(op, format_args!("expected operand #{position} to have rank {RANK}")))
}

fn verify_filter_transform(op: WinogradFilterTransform, ir: &Ir) -> Result<()> {
    let ([filters, height, width, channels], (_, side, tile)) = (operand_shape(ir, op, 0)?, op.fmr(ir).sides());
    let fits = [[side, side], [side, 1], [1, side]].contains(&[height, width]);
    ensure!(ir, op, fits, "expected a filter of {side}x{side}, {side}x1 or 1x{side}");
    let transformed = |extent| if extent == 1 { 1 } else { tile };
    verify_output(ir, op.op(), &[transformed(height), transformed(width), channels, filters])
}

fn verify_input_transform(op: WinogradInputTransform, ir: &Ir) -> Result<()> {
    let ([images, height, width, channels], (step, side, tile)) = (operand_shape(ir, op, 0)?, op.fmr(ir).sides());
    let output: [i64; 6] = operand_shape(ir, op, 1)?;
    let tiled = |extent, given_tile| match (extent, given_tile) {
        (DYNAMIC, _) => (tile, DYNAMIC),
        (_, 1) => (1, extent),
        _ => (tile, (extent - (side - 1)) / step),
    };
    let ((tile_height, rows), (tile_width, columns)) = (tiled(height, output[0]), tiled(width, output[1]));
    verify_output(ir, op.op(), &[tile_height, tile_width, rows, columns, images, channels])
}

fn verify_output_transform(op: WinogradOutputTransform, ir: &Ir) -> Result<()> {
    let [tile_height, tile_width, rows, columns, images, filters] = operand_shape(ir, op, 0)?;
    let (step, _, tile) = op.fmr(ir).sides();
    let untiled = |given_tile, count: i64| match (given_tile, count) {
        (DYNAMIC, _) | (_, DYNAMIC) => Ok(DYNAMIC),
        (1, _) => Ok(count),
        _ if given_tile == tile => Ok(count.saturating_mul(step)),
        _ => Err(ir.error(op, format_args!("expected tiles with sides of {tile} or 1"))),
    };
    verify_output(ir, op.op(), &[images, untiled(tile_height, rows)?, untiled(tile_width, columns)?, filters])
}
