//! The values that a scope defines and uses.

use ptxir_core::{Block, Ir, Mapping, Op, Region, Result, Value, ensure};
use rustc_hash::FxHashSet;

use super::walk;

/// What some ops define and use, at any depth, in the order of the text.
///
/// ```
/// # use ptxir_passes::utils::DefsAndUses;
/// # let (ir, module) = ptxir_parser::load(&ptxir_dialects::context(), "example", "func.func @f(%x: i32, %y: i32) -> i32 {
/// #   %sum = arith.addi %y, %x : i32  %square = arith.muli %sum, %sum : i32  return %square : i32 }").unwrap();
/// # let ops: Vec<_> = ir.walk(module).collect();
/// # let (add, multiply) = (ops[2], ops[3]);
/// # let (y, x) = (ir.operands(add)[0], ir.operands(add)[1]);
/// // %sum = arith.addi %y, %x;  %square = arith.muli %sum, %sum;  return %square
/// let values = DefsAndUses::of(&ir, &[add, multiply]);
/// assert_eq!(values.captures, [y, x]);
/// assert_eq!(values.escaping, [ir.result(multiply, 0)]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DefsAndUses {
    /// All results and block arguments. An op's results come before what its regions define.
    pub defs: Vec<Value>,
    /// The results of the ops that have no regions.
    pub leaf_defs: Vec<Value>,
    /// The values that are used, each at its first use.
    pub uses: Vec<Value>,
    /// The uses that are defined elsewhere.
    pub captures: Vec<Value>,
    /// The defs that are used elsewhere.
    pub escaping: Vec<Value>,
}

impl DefsAndUses {
    /// The values of some ops, none of which holds another.
    pub fn of(ir: &Ir, scope: &[Op]) -> Self {
        Self::collect(ir, &[], scope)
    }

    /// The values of a block, whose arguments are its first defs.
    pub fn of_block(ir: &Ir, block: Block) -> Self {
        Self::collect(ir, &[block], &ir.ops(block).collect::<Vec<_>>())
    }

    /// The values of a region.
    pub fn of_region(ir: &Ir, region: Region) -> Self {
        let blocks: Vec<Block> = ir.blocks(region).collect();
        Self::collect(ir, &blocks, &blocks.iter().flat_map(|&block| ir.ops(block)).collect::<Vec<_>>())
    }

    fn collect(ir: &Ir, blocks: &[Block], scope: &[Op]) -> Self {
        let (mut all, mut used, mut inside) = (Self::default(), FxHashSet::default(), FxHashSet::default());
        // A block's arguments are listed at its first op, and so those of an empty block come last.
        let mut blocks: Vec<Block> = blocks.to_vec();
        let mut unlisted: FxHashSet<Block> = blocks.iter().copied().collect();
        for op in walk(ir, scope) {
            if let Some(block) = ir.parent_block(op).filter(|block| unlisted.remove(block)) {
                all.defs.extend(ir.arguments(block));
            }
            inside.insert(op);
            all.uses.extend(ir.operands(op).iter().filter(|&&value| used.insert(value)));
            all.defs.extend(ir.results(op));
            if ir.regions(op).is_empty() {
                all.leaf_defs.extend(ir.results(op));
            }
            for block in ir.regions(op).iter().flat_map(|&region| ir.blocks(region)) {
                blocks.push(block);
                unlisted.insert(block);
            }
        }
        all.defs.extend(blocks.iter().filter(|block| unlisted.contains(block)).flat_map(|&block| ir.arguments(block)));

        let defined: FxHashSet<Value> = all.defs.iter().copied().collect();
        all.captures = all.uses.iter().copied().filter(|value| !defined.contains(value)).collect();
        let escapes = |&value: &Value| ir.users(value).any(|user| !inside.contains(&user));
        all.escaping = all.defs.iter().copied().filter(escapes).collect();
        all
    }
}

/// Makes the ops of a scope, at any depth, use what `mapping` lists for their operands.
///
/// It is one simultaneous step: `a -> b, b -> a` swaps, and `a -> b, b -> c` does not send `a` to `c`.
///
/// # Errors
/// If an operand would change its type. Nothing is changed then.
pub fn substitute(ir: &mut Ir, scope: &[Op], mapping: &Mapping) -> Result<()> {
    let mut edits = Vec::new();
    for op in walk(ir, scope) {
        for (index, &old) in ir.operands(op).iter().enumerate() {
            let Some(new) = mapping.get(old) else { continue };
            let (wanted, found) = (ir.ty(old), ir.ty(new));
            ensure!(
                ir,
                op,
                wanted == found,
                "cannot take a '{}' for operand #{index}, which is a '{}'",
                found.describe(ir),
                wanted.describe(ir)
            );
            edits.push((op, index, new));
        }
    }
    edits.into_iter().for_each(|(op, index, new)| ir.set_operand(op, index, new));
    Ok(())
}
