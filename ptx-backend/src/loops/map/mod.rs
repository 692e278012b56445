//! `map-loops`: decides where each op of the host function runs.

mod calls;
mod grid;
mod kernel;
mod lift;
mod memory;

use ptxir_core::builtin::Module;
use ptxir_core::{Block, Builder, InsertPoint, Ir, Mapping, Op, Result, SymbolTable, Value, View};
use ptxir_dialects::func::Call;
use ptxir_dialects::memref::{self, Alloc, Load, Store};
use ptxir_dialects::{affine, arith, cf, ptx, scf};
use ptxir_passes::conversions::LowerAffine;
use ptxir_passes::transforms::SymbolDce;
use ptxir_passes::utils::{DefsAndUses, roots};
use ptxir_passes::{Pass, canonicalize, cse, pass};
use rustc_hash::FxHashSet;

use self::kernel::Kernels;
use self::memory::{Arena, hoist, make_local, split_local};
use super::nest::{band, is_counted, statements, work};
use super::{SEQUENTIAL, is_parallel, unmapped_host};
use crate::common::host::{MOST_LEVELS, computes, whole_view_source};
use crate::common::views;
use crate::plan::DType;

pass! {
    /// Turns the loops of a `ptx.host` function into kernels and launches. What is not parallel runs in one thread, with a
    /// warning.
    MapLoops = "map-loops" on Module {
        /// The memory, in MiB, for the calls of a one-thread kernel and for the buffers that the host cannot allocate.
        arena_mib: usize = 32,
    }
}

/// Less work than this takes less time than a launch.
const LEAST_WORK: i64 = 16;

/// How many buffers the host allocates for one kernel, whose parameters may take 4 KiB.
const MOST_HOISTED: usize = 128;

impl Pass for MapLoops {
    fn run(&self, ir: &mut Ir, module: Op) -> Result<()> {
        let Some(host) = unmapped_host(ir, module) else { return Ok(()) };
        let entry = ir.only_block(host.body(ir)).ok_or_else(|| ir.error(host, "must have one block"))?;
        let mut kernels =
            Kernels { host, symbols: SymbolTable::new(ir, module), repeated: FxHashSet::default(), count: 0 };
        lift::lift_all(ir, &mut kernels)?;
        let mut mapper = Mapper {
            kernels,
            arena_mib: self.arena_mib,
            deferred: FxHashSet::default(),
            reached_by_address: Vec::new(),
        };
        mapper.block(ir, entry, 0)?;
        keep_alive(ir, &mapper.reached_by_address);
        LowerAffine::default().run(ir, host.op())?;
        canonicalize(ir, host.op());
        cse(ir, host.op());
        SymbolDce::default().run(ir, module)
    }
}

/// Whether the op is a loop or branch that the host could run at this depth.
fn is_control(ir: &Ir, op: Op, level: usize) -> bool {
    let is_known = is_counted(ir, op) || ir.is::<scf::While>(op) || ir.is::<scf::If>(op) || ir.is::<affine::If>(op);
    let mut carried = ir.operands(op).iter().copied().chain(ir.results(op));
    is_known && level < MOST_LEVELS - 2 && carried.all(|value| DType::of(ir.ty(value)).is_some())
}

/// Whether the op is a parallel loop that is fit for a grid, and worth one.
fn is_grid(ir: &Ir, op: Op) -> bool {
    let is_device_code = |inner| !ir.is::<Call>(inner) && !ir.is::<ptx::Apply>(inner);
    is_counted(ir, op)
        && is_parallel(ir, op)
        && work(ir, op) >= LEAST_WORK
        && ir.walk(op).all(is_device_code)
        && split_local(ir, &[op]).1.is_empty()
}

fn launches(ir: &Ir, op: Op, level: usize) -> bool {
    let holds_launch = || is_control(ir, op, level) && ir.children(op).any(|inner| launches(ir, inner, level + 1));
    ir.is::<ptx::Apply>(op) || is_grid(ir, op) || holds_launch()
}

/// The ops that will run together in one thread.
#[derive(Default)]
struct Sequence {
    ops: Vec<Op>,
    results: FxHashSet<Value>,
}

impl Sequence {
    fn push(&mut self, ir: &Ir, op: Op) {
        self.ops.push(op);
        self.results.extend(ir.results(op));
    }
}

struct Mapper {
    kernels: Kernels,
    arena_mib: usize,
    /// The floats and views that the host cannot compute. Each kernel that needs one computes it.
    deferred: FxHashSet<Value>,
    /// What the kernels take that hand a memref to later ones, which get only its address.
    reached_by_address: Vec<Value>,
}

impl Mapper {
    fn block(&mut self, ir: &mut Ir, block: Block, level: usize) -> Result<()> {
        let mut sequence = Sequence::default();
        for op in statements(ir, block) {
            let operands = ir.operands(op);
            let waits = operands.iter().any(|operand| sequence.results.contains(operand));
            let is_known = !waits && !operands.iter().any(|operand| self.deferred.contains(operand));
            let is_deferrable = |result: Value| ir.ty(result).is_float(ir) || ir.ty(result).is_memref(ir);
            if ir.is::<Alloc>(op) || ir.is::<memref::Alloca>(op) {
                if waits {
                    self.finish(ir, &mut sequence)?;
                }
                make_global(ir, op);
            } else if launches(ir, op, level) {
                self.settle(ir, op, &mut sequence)?;
                self.launch(ir, op, level)?;
            } else if is_known && runs_on_host(ir, op) {
                continue;
            } else if !waits && ir.regions(op).is_empty() && ir.is_effect_free(op) && ir.results(op).all(is_deferrable)
            {
                self.defer(ir, op);
            } else {
                sequence.push(ir, op);
            }
        }
        self.settle(ir, ir.last_op(block).expect("a verified block has a terminator"), &mut sequence)
    }

    fn launch(&mut self, ir: &mut Ir, op: Op, level: usize) -> Result<()> {
        if is_grid(ir, op) {
            split_local(ir, &[op]).0.into_iter().for_each(|allocation| make_local(ir, allocation));
            return grid::launch(ir, &mut self.kernels, &band(ir, op));
        }
        let blocks: Vec<Block> = ir.regions(op).iter().flat_map(|&region| ir.blocks(region)).collect();
        blocks.into_iter().try_for_each(|block| self.block(ir, block, level + 1))?;
        [SEQUENTIAL, super::PARALLEL].into_iter().for_each(|mark| ir.set_attr(op, mark, None));
        Ok(())
    }

    fn defer(&mut self, ir: &Ir, op: Op) {
        self.kernels.repeated.insert(op);
        self.deferred.extend(ir.results(op));
    }

    /// Launches all that comes before `op`, and makes its operands known to the host.
    fn settle(&mut self, ir: &mut Ir, op: Op, sequence: &mut Sequence) -> Result<()> {
        for (index, operand) in ir.operands(op).to_vec().into_iter().enumerate() {
            if let Some(maker) = ir.defining_op(operand).filter(|_| self.deferred.contains(&operand)) {
                let mut mapping = Mapping::new();
                let copy = Builder::before(ir, op).insert_clone(maker, &mut mapping);
                sequence.push(ir, copy);
                ir.set_operand(op, index, mapping.value(operand));
            }
        }
        self.finish(ir, sequence)
    }

    fn finish(&mut self, ir: &mut Ir, sequence: &mut Sequence) -> Result<()> {
        let mut scope = std::mem::take(sequence).ops;
        let Some(after) = scope.last().and_then(|&last| ir.next_op(last)) else { return Ok(()) };
        scope.iter().for_each(|&op| warn(ir, op));
        let (local, mut others) = split_local(ir, &scope);
        local.into_iter().for_each(|allocation| make_local(ir, allocation));
        let inside: FxHashSet<Value> = DefsAndUses::of(ir, &scope).defs.into_iter().collect();
        let mut room = MOST_HOISTED;
        others.retain(|&op| {
            let is_hoisted =
                room > 0 && ir.operands(op).iter().all(|size| !inside.contains(size)) && hoist(ir, op, after);
            room -= usize::from(is_hoisted);
            !is_hoisted
        });

        let has_calls = scope.iter().flat_map(|&op| ir.walk(op)).any(|op| ir.is::<Call>(op));
        let location = ir.location(scope[0]);
        let b = &mut Builder::new(ir, InsertPoint::Before(after), location);
        let arena = (has_calls || !others.is_empty()).then(|| Alloc::emit(b, &[], &[], Arena::ty(b, self.arena_mib)));
        let one = arith::index(b, 1);
        let DefsAndUses { captures, escaping, .. } = DefsAndUses::of(b, &scope);
        let hands_on_memrefs = escaping.iter().any(|&value| b.ty(value).is_memref(b));
        let place = self.export(b, &mut scope, escaping)?;
        b.set_point(place);
        let (kernel, mapping) = self.kernels.outline(b, &scope, arena.as_slice(), (one, 1));
        if hands_on_memrefs {
            self.reached_by_address.extend(captures.into_iter().chain(arena));
        }

        if let Some(arena) = arena.map(|words| Arena { words: mapping.value(words) }) {
            arena.place(ir, &others);
            if has_calls {
                return calls::merge_callees(ir, kernel, arena, &self.kernels.symbols);
            }
            let start = InsertPoint::start(ir, kernel.entry(ir).expect("a kernel has a body"));
            arena.start(&mut Builder::new(ir, start, location));
        }
        LowerAffine::default().run(ir, kernel.op())
    }

    /// Passes the results that later ops use through cells in memory. Returns the place for the launch, ahead of the loads.
    fn export(&mut self, b: &mut Builder, scope: &mut Vec<Op>, escaping: Vec<Value>) -> Result<InsertPoint> {
        let mut exported = Vec::new();
        for value in escaping {
            let maker = b.defining_op(value).expect("only results leave a sequence");
            let types = views::scalar_types(b, b.ty(value));
            let types =
                types.ok_or_else(|| b.error(maker, "cannot hand a memref of unknown rank to another kernel"))?;
            let cells: Vec<Value> =
                types.into_iter().map(|ty| Alloc::emit(b, &[], &[], b.memref_type(&[], ty, None))).collect();
            exported.push((value, cells));
        }
        for (value, cells) in &exported {
            scope.extend(made(b, |b| {
                views::to_scalars(b, *value)
                    .into_iter()
                    .zip(cells)
                    .for_each(|(scalar, &cell)| _ = Store::build(b, scalar, cell, &[]));
            }));
        }
        let (members, mut first) = (scope.iter().copied().collect::<FxHashSet<Op>>(), None);
        for (value, cells) in exported {
            let ops = made(b, |b| {
                let scalars: Vec<Value> = cells.iter().map(|&cell| Load::emit(b, cell, &[])).collect();
                let loaded = views::from_scalars(b, b.ty(value), &scalars);
                b.replace_uses_if(value, loaded, |ir, used| !ir.ancestors(used.user).any(|op| members.contains(&op)));
            });
            // A kernel loads the cell itself, so the host waits only for what it needs.
            self.kernels.repeated.extend(&ops);
            ops.iter().filter(|&&op| !b.is::<Load>(op)).for_each(|&op| self.defer(b, op));
            first = first.or(ops.first().copied());
        }
        Ok(first.map_or(b.point(), InsertPoint::Before))
    }
}

/// Frees buffers at the end of their blocks, so that nothing takes their last launch for the end of their life.
fn keep_alive(ir: &mut Ir, values: &[Value]) {
    let buffers: Vec<Value> =
        values.iter().filter(|&&value| ir.ty(value).is_memref(ir)).flat_map(|&memref| roots(ir, memref)).collect();
    let mut seen = FxHashSet::default();
    for buffer in buffers.into_iter().filter(|&buffer| seen.insert(buffer)) {
        let block = ir.producer::<Alloc>(buffer).and_then(|allocation| ir.parent_block(allocation));
        let is_freed = ir.users(buffer).any(|user| ir.is::<memref::Dealloc>(user));
        if let Some(end) = block.and_then(|block| ir.last_op(block)).filter(|_| !is_freed) {
            memref::Dealloc::build(&mut Builder::before(ir, end), buffer);
        }
    }
}

/// The ops that `build` makes, at a place that has an op on each side.
fn made(b: &mut Builder, build: impl FnOnce(&mut Builder)) -> Vec<Op> {
    let InsertPoint::Before(after) = b.point() else { unreachable!("a block has a terminator") };
    let before = b.previous_op(after).expect("the sequence is ahead");
    build(b);
    std::iter::successors(b.next_op(before), |&op| b.next_op(op)).take_while(|&op| op != after).collect()
}

/// The host has no stack, and a kernel takes an `alloca` for its own memory.
fn make_global(ir: &mut Ir, allocation: Op) {
    if ir.is::<memref::Alloca>(allocation) {
        let (sizes, ty) = (ir.operands(allocation).to_vec(), ir.ty(ir.result(allocation, 0)));
        let buffer = Alloc::emit(&mut Builder::before(ir, allocation), &sizes, &[], ty);
        ir.replace_op(allocation, &[buffer]);
    }
}

fn runs_on_host(ir: &Ir, op: Op) -> bool {
    let is_index = ir.name(op).starts_with("affine.") && ir.regions(op).is_empty() && ir.is_effect_free(op);
    let is_known = ir.is::<memref::Dim>(op) || ir.is::<memref::GetGlobal>(op) || ir.is::<cf::Assert>(op);
    is_index || is_known || computes(ir, op) || whole_view_source(ir, op).is_some()
}

/// Says why an op runs in one thread, unless it is too little work to matter.
fn warn(ir: &mut Ir, op: Op) {
    if work(ir, op) < LEAST_WORK {
        return;
    }
    let reason = match ir.attr(op, SEQUENTIAL).and_then(|reason| reason.as_str(ir)) {
        _ if ir.is::<Call>(op) => "the callee is recursive, or may not be inlined".to_owned(),
        _ if ir.is::<scf::ExecuteRegion>(op) => "its control flow is branches between blocks".to_owned(),
        _ if ir.results(op).any(|result| ir.ty(result).is_memref(ir)) => {
            "it hands on buffers that it chooses at run time".to_owned()
        }
        Some(reason) => reason.to_owned(),
        None if is_parallel(ir, op) => "its trips make calls, or need large buffers of their own".to_owned(),
        None if ir.is::<scf::While>(op) => "each trip decides whether there is another".to_owned(),
        None if ir.is::<affine::For>(op) => "it is a reduction over memory or bounds that no schedule takes".to_owned(),
        None if is_counted(ir, op) => "its bounds or its step are not affine".to_owned(),
        None if is_control(ir, op, 0) => {
            return ir.children(op).collect::<Vec<_>>().into_iter().for_each(|inner| warn(ir, inner));
        }
        None => format!("the host cannot run '{}'", ir.name(op)),
    };
    ir.warn(op, format_args!("this runs in one thread: {reason}"));
}
