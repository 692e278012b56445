//! Sequential loops.

use ptxir_core::constraints::{AnyType, I1, IntOrIndex, UnitAttr};
use ptxir_core::{Block, Builder, Ir, Value};

use crate::declare::declare;

declare! {
    /// Counts from `lower` up to but without `upper` by a positive `step`, carrying values from one trip to the next.
    For = "scf.for" {
        operands: { lower: IntOrIndex, upper: IntOrIndex, step: IntOrIndex, inits: [AnyType] },
        attributes: { is_unsigned as "unsignedCmp": Option<UnitAttr> },
        results: { results: [AnyType] },
        regions: { body: Block },
        traits: [RecursiveEffects, AllocationScope],
        types: { upper: lower, step: lower, results: inits },
        terminator: "scf.yield",
    }

    /// Runs `before`, and then, while its `scf.condition` holds, `after` and `before` again.
    While = "scf.while" {
        operands: { inits: [AnyType] },
        results: { results: [AnyType] },
        regions: { before: Block, after: Block },
        traits: [RecursiveEffects],
    }

    /// Hands values to the `after` region of an `scf.while` if a condition holds, and to its results otherwise.
    Condition = "scf.condition" {
        operands: { condition: I1, values: [AnyType] },
        traits: [Pure, Terminator],
        parents: ["scf.while"],
        syntax: "`(` $condition `)` attr-dict ($values^ `:` type($values))?",
    }
}

impl For {
    /// Makes the loop with an empty block. The caller adds the yield.
    pub fn create(b: &mut Builder, lower: Value, upper: Value, step: Value, inits: &[Value]) -> Self {
        let op = Self::build(b, lower, upper, step, inits);
        let (body, types) = (op.body(b), b.types([lower].iter().chain(inits)));
        b.add_block(body, &types);
        op
    }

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

impl While {
    /// The block that decides whether to go on.
    pub fn before_block(self, ir: &Ir) -> Block {
        ir.entry_block(self.before(ir)).expect("the region has one block")
    }

    /// The block that runs if so.
    pub fn after_block(self, ir: &Ir) -> Block {
        ir.entry_block(self.after(ir)).expect("the region has one block")
    }
}
