//! Checks that each operand is visible where it is used: dominance and isolation.

use rustc_hash::FxHashMap;

use crate::ir::Parts;
use crate::{Block, Diagnostic, DominatorTree, Ir, Op, Region, Result, Trait, Value};

pub(super) struct Checker<'a> {
    ir: &'a Ir,
    trees: FxHashMap<Region, DominatorTree>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(ir: &'a Ir) -> Self {
        Self { ir, trees: FxHashMap::default() }
    }

    /// Checks the operands of one op. The rest of the IR need not be verified yet.
    #[inline]
    pub(super) fn operands(&mut self, parts: &Parts) -> Result<()> {
        for (index, &value) in parts.operands.iter().enumerate() {
            if !parts.follows(self.ir, value) {
                self.operand(parts.op, index, value)?;
            }
        }
        Ok(())
    }

    /// Frees what was found out about a region that has been checked.
    pub(super) fn forget(&mut self, region: Region) {
        self.trees.remove(&region);
    }

    #[inline(never)]
    fn operand(&mut self, user: Op, index: usize, value: Value) -> Result<()> {
        let ir = self.ir;
        let Some(home) = ir.defining_block(value) else {
            return Err(ir.error(user, format_args!("operand #{index} is not defined by any op or block in the IR")));
        };
        let region = ir.block_region(home);
        // The op that holds the use and sits directly in the defining region.
        let mut holder = Some(user);
        while let Some(inner) = holder.filter(|&op| ir.parent_region(op) != region) {
            holder = ir.parent_op(inner);
            if let Some(outer) = holder.filter(|&outer| ir.has_trait(outer, Trait::Isolated)) {
                if !ir.is_defined_inside(value, outer) {
                    return Err(ir
                        .error(user, "using value defined outside the region")
                        .with_note(ir.location(outer), "required by region isolation constraints"));
                }
                holder = None;
            }
        }
        if holder.is_some_and(|holder| self.dominates(value, home, holder)) || !self.is_reachable(user) {
            return Ok(());
        }
        Err(Diagnostic::error(ir.location(user), format!("operand #{index} does not dominate this use"))
            .with_note(ir.value_location(value), "operand defined here"))
    }

    fn dominates(&mut self, value: Value, home: Block, holder: Op) -> bool {
        let ir = self.ir;
        let (Some(block), Some(region)) = (ir.parent_block(holder), ir.block_region(home)) else { return false };
        if block == home {
            return ir.defining_op(value).is_none_or(|op| ir.is_before(op, holder)) || ir.is_graph_region(region);
        }
        ir.entry_block(region) == Some(home) || self.tree(region).dominates(home, block)
    }

    fn is_reachable(&mut self, op: Op) -> bool {
        let place = self.ir.parent_region(op).zip(self.ir.parent_block(op));
        place.is_some_and(|(region, block)| self.tree(region).is_reachable(block))
    }

    fn tree(&mut self, region: Region) -> &DominatorTree {
        self.trees.entry(region).or_insert_with(|| DominatorTree::new(self.ir, region))
    }
}
