//! Gives a function one block, so that the code before and after its branches can run in parallel.

use ptxir_core::{Block, Builder, DominatorTree, InsertPoint, Ir, Op, Result, Value, View};
use ptxir_dialects::func::{Func, Return};
use ptxir_dialects::{cf, scf};
use ptxir_passes::Pass;
use ptxir_passes::conversions::LowerAffine;
use ptxir_passes::utils::DefsAndUses;
use rustc_hash::FxHashMap;

/// Joins the blocks that run exactly once, and moves those between them into `scf.execute_region` ops. Every block must
/// be reachable.
pub(super) fn wrap(ir: &mut Ir, func: Func) -> Result<()> {
    let (region, location) = (func.body(ir), ir.location(func));
    if ir.only_block(region).is_some() {
        return Ok(());
    }
    let ends = ir.blocks(region).filter_map(|block| ir.last_op(block));
    let returns: Vec<Op> = ends.filter(|&end| ir.is::<Return>(end)).collect();
    let types = func.signature(ir).1.to_vec();
    let exit = ir.add_block(region, &types);
    for end in returns {
        let values = ir.operands(end).to_vec();
        cf::Br::build(&mut Builder::before(ir, end), &values, exit);
        ir.erase_op(end);
    }
    let values = ir.arguments(exit).to_vec();
    Return::build(&mut Builder::at_end(ir, exit, location), &values);

    let entry = func.entry(ir).expect("the function has blocks");
    for (between, next) in sections(ir, func, exit) {
        let inner = enclose(ir, entry, &between, next);
        // Its values were symbols only while they were the function's own.
        LowerAffine::default().run(ir, inner.op())?;
    }
    Ok(())
}

/// For each block after the first that runs exactly once: the blocks since the last such one, and the block itself.
fn sections(ir: &Ir, func: Func, exit: Block) -> Vec<(Vec<Block>, Block)> {
    let (region, dominators) = (func.body(ir), DominatorTree::new(ir, func.body(ir)));
    if !dominators.is_reachable(exit) {
        return vec![(ir.blocks(region).skip(1).filter(|&block| block != exit).collect(), exit)];
    }
    let mut chain: Vec<Block> =
        std::iter::successors(Some(exit), |&block| dominators.immediate_dominator(block)).collect();
    chain.reverse();
    // For each block, the last one of the chain that dominates it.
    let mut stage: FxHashMap<Block, usize> = chain.iter().copied().zip(0..).collect();
    for block in dominators.pre_order() {
        let inherited = dominators.immediate_dominator(block).map_or(0, |parent| stage[&parent]);
        stage.entry(block).or_insert(inherited);
    }
    // How many branches lead back over each block of the chain, as differences.
    let mut crossings = vec![0_isize; chain.len() + 1];
    for (&block, &from) in &stage {
        for target in ir.block_successors(block) {
            let first = stage[target] + usize::from(chain[stage[target]] != *target);
            if first <= from {
                crossings[first] += 1;
                crossings[from + 1] -= 1;
            }
        }
    }
    let (mut sections, mut section_of, mut open) = (vec![(Vec::new(), exit)], vec![0], 0);
    for (&block, change) in chain.iter().zip(crossings).skip(1) {
        open += change;
        if open == 0 {
            sections.last_mut().expect("there is one from the start").1 = block;
            sections.push((Vec::new(), exit));
        }
        section_of.push(sections.len() - 1);
    }
    for block in ir.blocks(region).skip(1) {
        let section = section_of[stage[&block]];
        if section == 0 || sections[section - 1].1 != block {
            sections[section].0.push(block);
        }
    }
    sections.pop();
    sections
}

/// Moves the terminator of `entry` and the blocks `between` into a new op, and then the ops of `next` into `entry`.
fn enclose(ir: &mut Ir, entry: Block, between: &[Block], next: Block) -> scf::ExecuteRegion {
    let branch = ir.last_op(entry).expect("a verified block has a terminator");
    let (region, types) = (ir.new_region(), ir.types(ir.arguments(next)));
    let first = ir.add_block(region, &[]);
    between.iter().for_each(|&block| ir.append_block(region, block));
    let is_inside = |user| ir.ancestors(user).any(|op| ir.parent_region(op) == Some(region));
    let mut escaping = DefsAndUses::of_region(ir, region).defs;
    escaping.retain(|&value| !ir.users(value).all(is_inside));
    let last = ir.add_block(region, &types);
    for used in ir.predecessors(next).collect::<Vec<_>>() {
        ir.set_successor(used.user, used.index, last);
    }

    let yielded = [ir.arguments(last), &escaping].concat();
    let b = &mut Builder::before(ir, branch);
    let op = scf::ExecuteRegion::build(b, &b.types(&yielded));
    scf::Yield::build(&mut b.inside(last), &yielded);
    ir.move_op(branch, InsertPoint::End(first));
    ir.move_blocks(region, op.body(ir));
    let old: Vec<Value> = [ir.arguments(next), &escaping].concat();
    for (old, new) in old.into_iter().zip(ir.results(op)) {
        ir.replace_uses_if(old, new, |ir, used| !ir.encloses(op, used.user));
    }
    ir.move_ops(next, InsertPoint::End(entry));
    ir.erase_blocks(&[next]);
    op
}
