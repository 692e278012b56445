//! Forgetting locations.

use ptxir_core::{Block, Ir, Location, Op, Result};

use crate::{Pass, pass};

pass! {
    /// Makes the location of every op and block argument unknown.
    StripDebugInfo = "strip-debuginfo" {}
}

impl Pass for StripDebugInfo {
    fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        for op in ir.walk(root).collect::<Vec<_>>() {
            if ir.location(op) != Location::UNKNOWN {
                ir.set_location(op, Location::UNKNOWN);
            }
            let blocks: Vec<Block> = ir.regions(op).iter().flat_map(|&region| ir.blocks(region)).collect();
            for block in blocks {
                for index in 0..ir.arguments(block).len() {
                    if ir.value_location(ir.arguments(block)[index]) != Location::UNKNOWN {
                        ir.set_argument_location(block, index, Location::UNKNOWN);
                    }
                }
            }
        }
        Ok(())
    }
}
