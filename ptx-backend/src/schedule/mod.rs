//! Stage 4: maps each kernel's points onto blocks, threads and vector lanes, and writes its body as a `loop` graph on memrefs.

mod body;
mod emitter;
mod indices;
mod launch;
mod layout;
mod merge;
mod rows;
mod sizes;
pub(crate) mod tiles;
mod traffic;
mod transpose;
mod words;

pub(crate) use layout::{Split, choose_split};
use ptxir_core::builtin::Module;
use ptxir_core::{Builder, DYNAMIC, Ir, Mapping, Op, Result, SymbolTable, Trait, Type, Use, Value, View, ensure};
use ptxir_dialects::func::{Func, Return};
use ptxir_dialects::loops::Graph;
use ptxir_dialects::tensor::{Extent, Extract, MapReduce};
use ptxir_passes::{Pass, pass};
use rustc_hash::FxHashMap;

use self::emitter::Emitter;
use self::launch::{Scheduled, Versions, launch_kernels, view_as};
use self::layout::Layout;
use self::tiles::Tiled;
use self::traffic::Traffic;
use self::transpose::Tiling;
use crate::common::functions::{BLOCK, is_kernel, mark_scheduled};
use crate::outline::group::{Group, form_groups};

pass! {
    /// Gives each outlined kernel a schedule and memrefs, and turns its calls into allocations and launches.
    ScheduleKernels = "schedule-kernels" on Module {
        /// The rows, the columns and perhaps the depth of the tiles of every matrix product, in place of the cost model's.
        tile: Vec<u32> = Vec::new(),
        /// The queries and keys in the tiles of every attention, in place of the cost model's.
        attention_tile: Vec<u32> = Vec::new(),
        /// How many tiles of each operand shared memory holds, in place of the cost model's number.
        stages: Option<u32> = None,
        /// Whether tensor cores may multiply `f32` matrices, rounded to 10 bits of fraction.
        tf32: bool = false,
    }
}

/// The size of a launch.
#[derive(Clone, Default)]
struct Geometry {
    /// The fixed part of their number.
    blocks: i64,
    /// Its other factors. Each is the number of tiles of some size that cover a product of extents.
    tiled: Vec<(Vec<Extent>, i64)>,
    threads: i64,
    /// Of dynamic shared memory.
    shared_bytes: i64,
    /// Whether fewer blocks would do the same work.
    is_persistent: bool,
}

impl Pass for ScheduleKernels {
    fn run(&self, ir: &mut Ir, module: Op) -> Result<()> {
        let functions = ir.children(module).filter_map(|op| ir.cast::<Func>(op));
        let with_bodies = functions.filter(|&func| func.entry(ir).is_some() && ir.attr(func, BLOCK).is_none());
        let (kernels, hosts): (Vec<Func>, Vec<Func>) = with_bodies.partition(|&func| is_kernel(ir, func));
        let (mut scheduled, mut symbols) = (FxHashMap::default(), SymbolTable::new(ir, module));
        for kernel in kernels {
            scheduled.insert(kernel.sym_name(ir).to_owned(), versions(ir, kernel, self, &mut symbols)?);
        }
        hosts.into_iter().try_for_each(|host| launch_kernels(ir, host, &scheduled, &mut symbols))
    }
}

/// Schedules a kernel, and also a copy for aligned sizes if that gets wider accesses.
fn versions(ir: &mut Ir, kernel: Func, options: &ScheduleKernels, symbols: &mut SymbolTable) -> Result<Versions> {
    let has_sizes = ir.children(kernel).any(|op| ir.cast::<MapReduce>(op).is_some_and(|op| !op.sizes(ir).is_empty()));
    let copy =
        has_sizes.then(|| Func::unchecked(Builder::before(ir, kernel).insert_clone(kernel, &mut Mapping::new())));
    let general = schedule(ir, kernel, options, false)?;
    let aligned = copy.map(|copy| schedule(ir, copy, options, true)).transpose()?.filter(|it| it.width > general.width);
    match copy {
        Some(copy) if aligned.is_some() => {
            copy.set_sym_name(ir, &format!("{}_aligned", kernel.sym_name(ir)));
            symbols.insert(ir, copy);
        }
        Some(copy) => ir.erase_op(copy),
        None => {}
    }
    Ok(Versions { general, aligned })
}

/// Rewrites a kernel to take its inputs and then its results as memrefs.
fn schedule(ir: &mut Ir, kernel: Func, options: &ScheduleKernels, is_aligned: bool) -> Result<Scheduled> {
    let entry = kernel.entry(ir).expect("only kernels with bodies are scheduled");
    let (computations, others): (Vec<Op>, Vec<Op>) = ir.ops(entry).partition(|&op| ir.is::<MapReduce>(op));
    let ops: Vec<MapReduce> = computations.iter().map(|&op| MapReduce::unchecked(op)).collect();
    let mut groups = form_groups(ir, &ops)?;
    let end = others[others.len() - 1];
    let results = ir.operands(end).to_vec();
    let is_own = |(index, &result): (usize, &Value)| {
        ir.producer::<MapReduce>(result).is_some() && !results[..index].contains(&result)
    };
    let is_outlined = groups.len() == 1
        && ir.is::<Return>(end)
        && results.iter().enumerate().all(is_own)
        && others.iter().all(|&op| op == end || ir.has_trait(op, Trait::Constant));
    ensure!(ir, kernel, is_outlined, "must hold one group of 'tensor.map_reduce' ops, as outline-kernels makes it");
    let group = groups.remove(0);
    let (aligned, schedule) = match Tiled::of(ir, &ops, is_aligned) {
        Some(tiled) => (tiled.aligned(), Schedule::Tiled(tiled)),
        None => {
            let aligned = if is_aligned { sizes::innermost_sizes(ir, &group) } else { Vec::new() };
            (aligned.clone(), Schedule::choose(ir, &group, &aligned))
        }
    };
    let extents = results.iter().filter_map(|&result| Extent::of(ir, result)).collect();

    let inputs = ir.arguments(entry).len();
    let location = ir.location(kernel);
    let outputs = results.iter().map(|&result| (result, ir.add_argument(entry, ir.ty(result), location))).collect();
    for argument in ir.arguments(entry).to_vec() {
        make_memref(ir, argument);
    }
    let axes = pass_sizes_of_gathered(ir, kernel, &computations);
    ir.set_location(end, location);
    let geometry = match &schedule {
        Schedule::Tiled(tiled) => tiled.emit(ir, end, outputs, options)?,
        Schedule::Nothing => Geometry { threads: 32, ..Default::default() },
        Schedule::Transpose(tiling) => in_graph(ir, end, &group, outputs, |emitter| tiling.emit(emitter))?,
        Schedule::Rows(layout) => in_graph(ir, end, &group, outputs, |emitter| {
            emitter.sizes.multiples.extend(aligned.iter().map(|&size| (size, layout.width)));
            rows::emit(emitter, *layout)
        })?,
    };
    ensure!(ir, kernel, geometry.blocks <= i32::MAX.into(), "needs more blocks than the limit of 2^31 - 1");

    ir.set_operands(end, &[]);
    ir.erase_ops(&computations);
    let parameters = ir.types(ir.arguments(entry));
    kernel.set_function_type(ir, ir.function_type(&parameters, &[]));
    kernel.set_res_attrs(ir, None);
    let read_only: Vec<bool> = (0..).zip(&parameters).map(|(index, ty)| index < inputs && ty.is_memref(ir)).collect();
    mark_scheduled(ir, kernel, geometry.threads, &read_only);
    Ok(Scheduled { kernel, geometry, results: extents, axes, aligned, width: schedule.width() })
}

enum Schedule {
    Nothing,
    Tiled(Tiled),
    Transpose(Tiling),
    Rows(Layout),
}

impl Schedule {
    fn choose(ir: &Ir, group: &Group, aligned: &[Value]) -> Self {
        if group.rows == 0 {
            return Self::Nothing;
        }
        if group.is_dynamic() {
            let typical = sizes::typical(ir, group, aligned);
            return Self::Rows(Layout::choose(ir, &typical, &Traffic::of(ir, &typical)));
        }
        let traffic = Traffic::of(ir, group);
        Tiling::choose(group, &traffic).map_or_else(|| Self::Rows(Layout::choose(ir, group, &traffic)), Self::Transpose)
    }

    /// What sizes that are taken to be aligned must be multiples of.
    fn width(&self) -> i64 {
        match self {
            Self::Rows(layout) => layout.width,
            Self::Tiled(tiled) => tiled.width(),
            _ => 1,
        }
    }
}

fn in_graph(
    ir: &mut Ir,
    end: Op,
    group: &Group,
    outputs: FxHashMap<Value, Value>,
    emit: impl FnOnce(&mut Emitter) -> Geometry,
) -> Result<Geometry> {
    let b = &mut Builder::before(ir, end);
    let block = Graph::create(b, &[]).block(b);
    let mut emitter = Emitter::new(b.inside(block), group, outputs)?;
    let geometry = emit(&mut emitter);
    emitter.finish();
    Ok(geometry)
}

/// A kernel gets only the address of a buffer. A slot knows its sizes from its loops, but a gather needs arguments for
/// them. Returns the argument and axis that each new one is the size of.
fn pass_sizes_of_gathered(ir: &mut Ir, kernel: Func, ops: &[Op]) -> Vec<(Value, i64)> {
    let (entry, location) = (kernel.entry(ir).expect("the kernel has a body"), ir.location(kernel));
    let mut axes = Vec::new();
    for buffer in ir.arguments(entry).to_vec() {
        let is_gather = |ir: &Ir, used: Use| ir.is::<Extract>(used.user);
        let shape = ir.ty(buffer).shape(ir).unwrap_or(&[]).to_vec();
        if shape.contains(&DYNAMIC) && ir.uses(buffer).any(|used| is_gather(ir, used)) {
            let dynamic: Vec<i64> = (0..).zip(&shape).filter(|&(_, &it)| it == DYNAMIC).map(|(axis, _)| axis).collect();
            let sizes: Vec<Value> = dynamic.iter().map(|_| ir.add_argument(entry, Type::INDEX, location)).collect();
            let view = view_as(&mut Builder::before(ir, ops[0]), buffer, &Extent::list(&shape, &sizes));
            ir.replace_uses_if(buffer, view, is_gather);
            axes.extend(dynamic.into_iter().map(|axis| (buffer, axis)));
        }
    }
    axes
}

/// Returns the new type.
fn make_memref(ir: &mut Ir, value: Value) -> Type {
    let ty = ir.ty(value);
    if ty.is_tensor(ir) {
        ir.set_type(value, ir.memref_type(ty.shape(ir).unwrap_or(&[]), ty.element_or_self(ir), None));
    }
    ir.ty(value)
}
