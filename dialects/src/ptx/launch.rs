//! What the host does: launching kernels.

use ptxir_core::constraints::{DenseI64Array, FlatSymbolRefAttr, RankedMemRef};
use ptxir_core::interfaces::VerifySymbolUses;
use ptxir_core::{Ir, Op, Result, SymbolTables, View, ensure, op};

use crate::func::Func;

op! {
    /// Runs a kernel on a grid of blocks, after the launches before it have finished.
    Launch = "ptx.launch" {
        operands: { arguments: [RankedMemRef] },
        attributes: { kernel: FlatSymbolRefAttr, grid: DenseI64Array, block: DenseI64Array },
        syntax: "$kernel `grid` $grid `block` $block `(` $arguments `)` attr-dict (`:` type($arguments)^)?",
        verify: verify_launch,
        implements: [VerifySymbolUses(verify_kernel)],
    }
}

fn verify_launch(launch: Launch, ir: &Ir) -> Result<()> {
    let fits = |sizes: &[i64], limits: [i64; 3]| {
        sizes.len() == 3 && sizes.iter().zip(limits).all(|(size, limit)| (1..=limit).contains(size))
    };
    let (grid, block) = (launch.grid(ir), launch.block(ir));
    let grid_fits = fits(grid, [i32::MAX.into(), 65535, 65535]);
    ensure!(ir, launch, grid_fits, "has a grid of {grid:?}, but the limits are [2147483647, 65535, 65535]");
    let block_fits = fits(block, [1024, 1024, 64]) && block.iter().product::<i64>() <= 1024;
    ensure!(ir, launch, block_fits, "has a block of {block:?}, but the limits are [1024, 1024, 64] and 1024 in all");
    Ok(())
}

fn verify_kernel(op: Op, ir: &Ir, symbols: &mut SymbolTables) -> Result<()> {
    let launch = Launch::unchecked(op);
    let name = launch.kernel(ir);
    let kernel = symbols.lookup(ir, op, name).ok_or_else(|| ir.error(op, format_args!("names no kernel: '{name}'")))?;
    let parameters = ir.regions(kernel).first().and_then(|&body| ir.entry_block(body)).map(|entry| ir.arguments(entry));
    // Once the kernel is lowered, its parameters are plain addresses.
    let matches = parameters.is_some_and(|parameters| match ir.is::<Func>(kernel) {
        true => ir.types(parameters) == ir.types(launch.arguments(ir)),
        false => parameters.len() == launch.arguments(ir).len(),
    });
    ensure!(ir, op, matches, "does not pass what '{name}' takes");
    Ok(())
}
