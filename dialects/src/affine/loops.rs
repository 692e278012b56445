//! The sequential loop.

use ptxir_core::constraints::{AffineMapAttr, AnyType, Index, IndexAttr};
use ptxir_core::{Block, Ir, Value};

use crate::declare::declare;

declare! {
    /// Counts from the greatest result of `lower_map` up to but without the least result of `upper_map`.
    For = "affine.for" {
        operands: { lower_operands: [Index], upper_operands: [Index], inits: [AnyType] },
        attributes: {
            lower_map as "lowerBoundMap": AffineMapAttr,
            upper_map as "upperBoundMap": AffineMapAttr,
            step: IndexAttr,
        },
        results: { results: [AnyType] },
        regions: { body: Block },
        traits: [RecursiveEffects, AllocationScope],
        types: { results: inits },
        terminator: "affine.yield",
    }

    /// Ends a region, and hands values to the op that holds it.
    Yield = "affine.yield" {
        operands: { values: [AnyType] },
        traits: [Pure, ReturnLike, Terminator],
        parents: ["affine.for", "affine.if", "affine.parallel"],
        syntax: "attr-dict ($values^ `:` type($values))?",
    }
}

impl For {
    /// The block that each trip runs.
    pub fn block(self, ir: &Ir) -> Block {
        ir.entry_block(self.body(ir)).expect("the region has one block")
    }

    /// The counter.
    pub fn induction(self, ir: &Ir) -> Value {
        ir.arguments(self.block(ir))[0]
    }

    /// The carried values, as a trip sees them.
    pub fn iter_args(self, ir: &Ir) -> &[Value] {
        &ir.arguments(self.block(ir))[1..]
    }
}
