//! Structured control flow as branches between blocks.

use ptxir_core::definition::RegionShape;
use ptxir_core::{Block, Builder, InsertPoint, Ir, Op, Result, Rewriter, Type, TypeKind, Value, View, ensure};
use ptxir_dialects::arith::{self, AddI, CmpI, IndexCast, IntPredicate, Select, SubI};
use ptxir_dialects::cf::{Br, CondBr, Switch};
use ptxir_dialects::scf::{ExecuteRegion, For, Forall, If, IndexSwitch, Parallel, While, Yield};

use crate::{Conversion, Pass, pass};

pass! {
    /// Lowers the `scf` dialect to `cf`. Parallel loops become sequential.
    ConvertScfToCf = "convert-scf-to-cf" {
        /// Does nothing unless the op that the pass runs on has this attribute.
        only_with: Option<String> = None,
    }
}

impl Pass for ConvertScfToCf {
    fn run(&self, ir: &mut Ir, op: Op) -> Result<()> {
        if self.only_with.as_ref().is_some_and(|name| ir.attr(op, name).is_none()) {
            return Ok(());
        }
        Conversion::new(|ir, op| !ir.name(op).starts_with("scf.") || ir.regions(op).is_empty())
            .lower(lower_for)
            .lower(lower_if)
            .lower(lower_while)
            .lower(lower_switch)
            .lower(lower_execute)
            .lower(lower_parallel)
            .lower(lower_forall)
            .backwards()
            .run(ir, op)
    }
}

/// Moves the ops after `op` to a new block, and puts the blocks of `op`'s regions before that one, which is returned.
fn open_up(rw: &mut Rewriter, op: Op) -> Result<Block> {
    let (owner, region) = (rw.parent_op(op).expect("it is inside the root"), rw.parent_region(op));
    let declared =
        rw.regions(owner).iter().position(|&other| Some(other) == region).and_then(|n| rw.def(owner).region(n));
    let takes_blocks = declared.is_none_or(|declared| declared.shape == RegionShape::Cfg);
    ensure!(rw, op, takes_blocks, "cannot become branches inside '{}', which has one block", rw.name(owner));
    let next = rw.next_op(op).ok_or_else(|| rw.error(op, "cannot become branches in a block without a terminator"))?;
    let rest = rw.split_block(next);
    for region in rw.regions(op).to_vec() {
        while let Some(block) = rw.entry_block(region) {
            rw.move_block_before(block, rest);
        }
    }
    Ok(rest)
}

/// Erases a block's terminator. Returns its operands, and a builder in its place.
fn reopen<'a>(ir: &'a mut Ir, block: Block) -> (Vec<Value>, Builder<'a>) {
    let end = ir.last_op(block).expect("a verified block has a terminator");
    let (values, location) = (ir.operands(end).to_vec(), ir.location(end));
    ir.erase_op(end);
    (values, Builder::at_end(ir, block, location))
}

/// Lowers an op whose results are what one of its regions yields. `enter` makes the branch into them, and is given the
/// block that follows the op.
fn lower_yielding(rw: &mut Rewriter, op: Op, enter: &dyn Fn(&mut Builder, Block)) -> Result<()> {
    let blocks = rw.regions(op).iter().flat_map(|&region| rw.blocks(region));
    let exits: Vec<Block> = blocks.filter(|&block| rw.last_op(block).is_some_and(|end| rw.is::<Yield>(end))).collect();
    let (rest, location) = (open_up(rw, op)?, rw.location(op));
    let mut results = Vec::new();
    if !rw.results(op).is_empty() {
        // As in MLIR, the results arrive in a block of their own.
        let (join, types) = (rw.new_block(), rw.types(rw.results(op)));
        rw.move_block_before(join, rest);
        results.extend(types.into_iter().map(|ty| rw.add_argument(join, ty, location)));
        Br::build(&mut rw.inside(join), &[], rest);
    }
    let join = results.first().and_then(|&result| rw.defining_block(result)).unwrap_or(rest);
    for block in exits {
        let (values, mut b) = reopen(rw, block);
        Br::build(&mut b, &values, join);
    }
    enter(rw, join);
    rw.replace_op(op, &results);
    Ok(())
}

fn lower_if(op: If, rw: &mut Rewriter) -> Result<()> {
    let (then, otherwise) = (op.then_block(rw), op.else_block(rw));
    lower_yielding(rw, op.op(), &|b, join| {
        _ = CondBr::build(b, op.condition(b), &[], &[], then, otherwise.unwrap_or(join))
    })
}

fn lower_execute(op: ExecuteRegion, rw: &mut Rewriter) -> Result<()> {
    let entry = rw.entry_block(op.body(rw)).expect("the verifier asks for a block");
    lower_yielding(rw, op.op(), &|b, _| _ = Br::build(b, &[], entry))
}

fn lower_switch(op: IndexSwitch, rw: &mut Rewriter) -> Result<()> {
    let blocks: Vec<Block> = rw.regions(op).iter().filter_map(|&region| rw.entry_block(region)).collect();
    let cases = op.cases(rw).to_vec();
    lower_yielding(rw, op.op(), &|b, _| {
        let flag = IndexCast::emit(b, op.index(b), Type::I64);
        let switch = Switch::build(b, flag, &[], &[], &vec![0; cases.len()], blocks[0], &blocks[1..]);
        if !cases.is_empty() {
            let ty =
                TypeKind::Vector { shape: [cases.len() as i64].into(), scalable: [false].into(), element: Type::I64 };
            let bytes: Vec<u8> = cases.iter().flat_map(|case| case.to_le_bytes()).collect();
            let values = b.dense_attr(b.intern_type(ty), bytes);
            switch.set_case_values(b, Some(values));
        }
    })
}

fn lower_for(op: For, rw: &mut Rewriter) -> Result<()> {
    let (header, counter, carried) = (op.block(rw), op.induction(rw), op.iter_args(rw).to_vec());
    let rest = open_up(rw, op.op())?;
    let first = rw.first_op(header).expect("a verified block has a terminator");
    let body = rw.split_block(first);

    let (mut next, mut b) = reopen(rw, body);
    next.insert(0, advance(&mut b, op, counter));
    Br::build(&mut b, &next, header);

    let mut b = rw.inside(header);
    let (upper, less) = (op.upper(&b), if op.is_unsigned(&b) { IntPredicate::Ult } else { IntPredicate::Slt });
    let goes_on = CmpI::emit(&mut b, counter, upper, less);
    CondBr::build(&mut b, goes_on, &[], &[], body, rest);

    let start = [&[op.lower(rw)], op.inits(rw)].concat();
    Br::build(rw, &start, header);
    rw.replace_op(op, &carried);
    Ok(())
}

/// The counter's next value. Where a step past the upper bound might wrap around, it stops at the bound.
fn advance(b: &mut Builder, op: For, counter: Value) -> Value {
    let (upper, step) = (op.upper(b), op.step(b));
    let next = AddI::emit(b, counter, step);
    if !may_wrap(b, op) {
        return next;
    }
    let left = SubI::emit(b, upper, counter);
    let has_room = CmpI::emit(b, left, step, IntPredicate::Ugt);
    Select::emit(b, has_room, next, upper)
}

fn may_wrap(ir: &Ir, op: For) -> bool {
    let width = ir.ty(op.step(ir)).bit_width(ir).unwrap_or(64).clamp(1, 64);
    let largest = i128::from(u64::MAX >> (64 - width)) >> u32::from(!op.is_unsigned(ir));
    let read = |value| Some(i128::from(ir.constant_int(value)?) & if op.is_unsigned(ir) { largest } else { -1 });
    match (read(op.upper(ir)), read(op.step(ir))) {
        (_, Some(1)) => false,
        (Some(upper), Some(step)) => upper - 1 + step > largest,
        // As in MLIR, 64-bit bounds that are not constant are taken to be a step away from the end of their range.
        _ => width < 64,
    }
}

fn lower_while(op: While, rw: &mut Rewriter) -> Result<()> {
    let (before, after, inits) = (op.before_block(rw), op.after_block(rw), op.inits(rw).to_vec());
    let rest = open_up(rw, op.op())?;
    let (next, mut b) = reopen(rw, after);
    Br::build(&mut b, &next, before);
    let (decision, mut b) = reopen(rw, before);
    CondBr::build(&mut b, decision[0], &decision[1..], &[], after, rest);
    Br::build(rw, &inits, before);
    rw.replace_op(op, &decision[1..]);
    Ok(())
}

/// Replaces an `scf.parallel`, or an `scf.forall` that inserts no slices, by a nest of `scf.for` loops at the builder's
/// place. Returns those, outermost first.
// Public for the back end.
#[doc(hidden)]
pub fn unnest_parallel(rw: &mut Builder, op: Op) -> Vec<For> {
    let (block, ranges, inits) = if let Some(op) = rw.cast::<Parallel>(op) {
        (op.block(rw), [op.lower(rw), op.upper(rw), op.step(rw)].map(<[_]>::to_vec), op.inits(rw).to_vec())
    } else {
        let op = Forall::unchecked(op);
        let ranges = op.ranges(rw).map(|(operands, numbers)| (operands.to_vec(), numbers.to_vec()));
        (op.block(rw), ranges.map(|(operands, numbers)| arith::mixed_indices(rw, &numbers, &operands)), Vec::new())
    };
    let shared = rw.cast::<Forall>(op).map_or(Vec::new(), |op| op.outputs(rw).to_vec());
    let (mut nest, mut carried, mut point) = (Vec::new(), inits, rw.point());
    let mut results = carried.clone();
    for ((&lower, &upper), &step) in ranges[0].iter().zip(&ranges[1]).zip(&ranges[2]) {
        let b = &mut rw.at(point);
        let inner = For::create(b, lower, upper, step, &carried);
        let values = inner.results(b).to_vec();
        if nest.is_empty() {
            results = values;
        } else {
            Yield::build(b, &values);
        }
        (carried, point) = (inner.iter_args(b).to_vec(), InsertPoint::End(inner.block(b)));
        nest.push(inner);
    }
    let counters: Vec<Value> = nest.iter().map(|inner| inner.induction(rw)).chain(shared.iter().copied()).collect();
    let end = rw.inline_block(block, &counters, point);
    for (index, total) in carried.iter_mut().enumerate() {
        let combiner = rw.entry_block(rw.regions(end)[index]).expect("a reduction has one block");
        let value = rw.operands(end)[index];
        let combined = rw.inline_block(combiner, &[*total, value], point);
        *total = rw.operands(combined)[0];
    }
    if !nest.is_empty() {
        Yield::build(&mut rw.at(point), &carried);
    }
    rw.replace_op(op, &[results, shared].concat());
    nest
}

fn lower_parallel(op: Parallel, rw: &mut Rewriter) -> Result<()> {
    lower_nest(rw, op.op())
}

fn lower_forall(op: Forall, rw: &mut Rewriter) -> Result<()> {
    ensure!(rw, op, op.outputs(rw).is_empty(), "cannot become branches while it has tensor outputs");
    lower_nest(rw, op.op())
}

fn lower_nest(rw: &mut Rewriter, op: Op) -> Result<()> {
    unnest_parallel(rw, op).into_iter().try_for_each(|inner| lower_for(inner, &mut Rewriter::before(rw, inner)))
}
