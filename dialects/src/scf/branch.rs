//! Ops that run one of their regions once.

use ptxir_core::constraints::{AnyType, I1};
use ptxir_core::{Block, Builder, Ir, Type, Value};

use crate::declare::declare;

declare! {
    /// Runs one of two regions, whose yield gives the results. Without results, the second may be empty.
    If = "scf.if" {
        operands: { condition: I1 },
        results: { results: [AnyType] },
        regions: { then_region: Block, else_region: OptionalBlock },
        traits: [RecursiveEffects, NoRegionArguments],
        terminator: "scf.yield",
    }

    /// Ends a region, and hands values to the op that holds it.
    Yield = "scf.yield" {
        operands: { values: [AnyType] },
        traits: [Pure, ReturnLike, Terminator],
        parents: ["scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while"],
        syntax: "attr-dict ($values^ `:` type($values))?",
    }
}

impl If {
    /// Makes the op with empty blocks. The caller adds the yields.
    pub fn create(b: &mut Builder, condition: Value, result_types: &[Type], with_else: bool) -> Self {
        let op = Self::build(b, condition, result_types);
        let (then_region, else_region) = (op.then_region(b), op.else_region(b));
        b.add_block(then_region, &[]);
        if with_else {
            b.add_block(else_region, &[]);
        }
        op
    }

    /// The block that runs if the condition holds.
    pub fn then_block(self, ir: &Ir) -> Block {
        ir.entry_block(self.then_region(ir)).expect("the region has one block")
    }

    /// The block that runs otherwise.
    pub fn else_block(self, ir: &Ir) -> Option<Block> {
        ir.entry_block(self.else_region(ir))
    }
}
