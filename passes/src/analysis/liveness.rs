//! Which values are still needed where blocks start and end.

use ptxir_core::{Block, Ir, Region, Value};
use rustc_hash::FxHashMap;

use super::Analysis;

/// The live values at the edges of one region's blocks, in the order of their first use.
///
/// A use inside an op counts as a use by that op. A value from outside the region is live only up to its uses in the
/// region: what follows the region, such as a loop's next trip, is a matter of the region around it.
#[derive(Debug, Default)]
pub struct Liveness {
    live_in: FxHashMap<Block, Vec<Value>>,
    live_out: FxHashMap<Block, Vec<Value>>,
}

impl Liveness {
    /// The values defined before the block that it, or a block that it leads to, uses.
    pub fn live_in(&self, block: Block) -> &[Value] {
        self.live_in.get(&block).map_or(&[], Vec::as_slice)
    }

    /// The values that are live into one of the block's successors.
    pub fn live_out(&self, block: Block) -> &[Value] {
        self.live_out.get(&block).map_or(&[], Vec::as_slice)
    }
}

impl Analysis for Liveness {
    /// Follows each value back from its uses to its definition, so the time is linear in the size of the answer.
    fn compute(ir: &Ir, region: Region) -> Self {
        let (mut uses, mut positions) = (Vec::<(Value, Vec<Block>)>::new(), FxHashMap::default());
        for block in ir.blocks(region) {
            for op in ir.ops(block) {
                for value in ir.operands(op).iter().copied().chain(ir.captures(op)) {
                    let position = *positions.entry(value).or_insert_with(|| {
                        uses.push((value, Vec::new()));
                        uses.len() - 1
                    });
                    uses[position].1.push(block);
                }
            }
        }
        let mut liveness = Self::default();
        for (value, mut pending) in uses {
            let add = |list: &mut Vec<Value>| (list.last() != Some(&value)).then(|| list.push(value)).is_some();
            while let Some(block) = pending.pop() {
                if ir.defining_block(value) != Some(block) && add(liveness.live_in.entry(block).or_default()) {
                    for before in ir.predecessors(block).filter_map(|edge| ir.parent_block(edge.user)) {
                        add(liveness.live_out.entry(before).or_default());
                        pending.push(before);
                    }
                }
            }
        }
        liveness
    }
}
