//! Maps each kernel's points onto blocks, threads and vector lanes, and writes its body as a `loop` graph on memrefs.

mod body;
mod emitter;
mod indices;
mod layout;
mod merge;
mod rows;
pub(crate) mod tiles;
mod traffic;
mod transpose;
mod words;

pub(crate) use layout::{Split, choose_split};
use ptxir_core::builtin::Module;
use ptxir_core::{Builder, Ir, Op, Result, SymbolTable, Value, View, ensure};
use ptxir_dialects::func::{Call, Func, Return};
use ptxir_dialects::loops::Graph;
use ptxir_dialects::memref::{Alloc, GetGlobal, Global};
use ptxir_dialects::ptx::Launch;
use ptxir_dialects::tensor::MapReduce;
use ptxir_passes::{Pass, pass};
use rustc_hash::FxHashMap;

use self::emitter::Emitter;
use self::layout::Layout;
use self::tiles::Tiled;
use self::traffic::Traffic;
use self::transpose::Tiling;
use crate::group::{Group, form_groups};
use crate::{BLOCK, READ_ONLY, is_kernel};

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
#[derive(Clone, Copy)]
struct Geometry {
    blocks: i64,
    threads: i64,
    /// Of dynamic shared memory.
    shared_bytes: i64,
}

impl Pass for ScheduleKernels {
    fn run(&self, ir: &mut Ir, module: Op) -> Result<()> {
        let functions = ir.children(module).filter_map(|op| ir.cast::<Func>(op));
        let with_bodies = functions.filter(|&func| func.entry(ir).is_some() && ir.attr(func, BLOCK).is_none());
        let (kernels, hosts): (Vec<Func>, Vec<Func>) = with_bodies.partition(|&func| is_kernel(ir, func));
        let mut geometries = FxHashMap::default();
        for kernel in kernels {
            geometries.insert(kernel.sym_name(ir).to_owned(), schedule(ir, kernel, self)?);
        }
        let mut symbols = SymbolTable::new(ir, module);
        hosts.into_iter().try_for_each(|host| launch_kernels(ir, host, &geometries, &mut symbols))
    }
}

/// Rewrites a kernel to take its inputs and then its results as memrefs.
fn schedule(ir: &mut Ir, kernel: Func, options: &ScheduleKernels) -> Result<Geometry> {
    let entry = kernel.entry(ir).expect("only kernels with bodies are scheduled");
    let (computations, others): (Vec<Op>, Vec<Op>) = ir.ops(entry).partition(|&op| ir.is::<MapReduce>(op));
    let ops: Vec<MapReduce> = computations.iter().map(|&op| MapReduce::unchecked(op)).collect();
    let mut groups = form_groups(ir, &ops)?;
    let end = others[others.len() - 1];
    let results = ir.operands(end).to_vec();
    let is_own = |(index, &result): (usize, &Value)| {
        ir.producer::<MapReduce>(result).is_some() && !results[..index].contains(&result)
    };
    let is_outlined = groups.len() == 1 && ir.is::<Return>(end) && results.iter().enumerate().all(is_own);
    ensure!(ir, kernel, is_outlined, "must hold one group of 'tensor.map_reduce' ops, as outline-kernels makes it");
    let group = groups.remove(0);
    let (traffic, tiled) = (Traffic::of(ir, &group), Tiled::of(ir, &ops));

    let inputs = ir.arguments(entry).len();
    let location = ir.location(kernel);
    let outputs = results.iter().map(|&result| (result, ir.add_argument(entry, ir.ty(result), location))).collect();
    for argument in ir.arguments(entry).to_vec() {
        make_memref(ir, argument);
    }
    ir.set_location(end, location);
    let geometry = match tiled {
        Some(tiled) => tiled.emit(ir, end, outputs, options)?,
        None => emit_graph(&mut Builder::before(ir, end), &group, &traffic, outputs)?,
    };
    ensure!(ir, kernel, geometry.blocks <= i32::MAX.into(), "needs more blocks than the limit of 2^31 - 1");

    ir.set_operands(end, &[]);
    ir.erase_ops(&computations);
    let parameters = ir.types(ir.arguments(entry));
    let (read_only, plain) = (ir.dictionary_attr([(ir.ident(READ_ONLY), ir.unit_attr())]), ir.dictionary_attr([]));
    let marks: Vec<_> = (0..parameters.len()).map(|index| if index < inputs { read_only } else { plain }).collect();
    kernel.set_function_type(ir, ir.function_type(&parameters, &[]));
    kernel.set_arg_attrs(ir, (inputs > 0).then_some(&marks));
    kernel.set_res_attrs(ir, None);
    ir.set_attr(kernel, BLOCK, Some(ir.dense_array_attr(ptxir_core::Type::I64, &[geometry.threads, 1, 1])));
    Ok(geometry)
}

fn emit_graph(b: &mut Builder, group: &Group, traffic: &Traffic, outputs: FxHashMap<Value, Value>) -> Result<Geometry> {
    let graph = Graph::create(b, &[]);
    let block = graph.block(b);
    let mut emitter = Emitter::new(b.inside(block), group, outputs)?;
    let geometry = if group.rows == 0 {
        Geometry { blocks: 0, threads: 32, shared_bytes: 0 }
    } else if let Some(tiling) = Tiling::choose(group, traffic) {
        tiling.emit(&mut emitter)
    } else {
        let layout = Layout::choose(&emitter.b, group, traffic);
        rows::emit(&mut emitter, layout)
    };
    emitter.finish();
    Ok(geometry)
}

fn make_memref(ir: &mut Ir, value: Value) {
    let ty = ir.ty(value);
    if ty.is_tensor(ir) {
        ir.set_type(value, ir.memref_type(ty.shape(ir).unwrap_or(&[]), ty.element_or_self(ir), None));
    }
}

/// Gives each tensor of a host function a buffer, and launches the kernels that it calls.
fn launch_kernels(
    ir: &mut Ir,
    host: Func,
    geometries: &FxHashMap<String, Geometry>,
    symbols: &mut SymbolTable,
) -> Result<()> {
    let entry = host.entry(ir).expect("only functions with bodies launch");
    crate::host::mark_tensor_arguments(ir, host);
    for argument in ir.arguments(entry).to_vec() {
        make_memref(ir, argument);
    }
    for op in ir.children(host).collect::<Vec<_>>() {
        let tensors: Vec<Value> = ir.results(op).filter(|&result| ir.ty(result).is_tensor(ir)).collect();
        tensors.iter().for_each(|&tensor| make_memref(ir, tensor));
        let b = &mut Builder::before(ir, op);
        let types = b.types(&tensors);
        if let Some(call) = b.cast::<Call>(op)
            && let Some((kernel, geometry)) = geometries.get_key_value(call.callee(b))
        {
            let buffers: Vec<Value> = types.iter().map(|&ty| Alloc::emit(b, &[], &[], ty)).collect();
            if geometry.blocks > 0 {
                let arguments = [call.arguments(b), &buffers].concat();
                Launch::build(b, &[], &arguments, kernel, &[geometry.blocks, 1, 1], &[geometry.threads, 1, 1])
                    .set_shared_bytes(b, geometry.shared_bytes);
            }
            b.replace_op(op, &buffers);
        } else if let Some(&tensor) = tensors.first() {
            let contents =
                b.constant(tensor).ok_or_else(|| b.error(op, "is in no kernel; run outline-kernels first"))?;
            let global = Global::build(&mut b.at(ptxir_core::InsertPoint::Before(host.op())), "constant", types[0]);
            global.set_sym_visibility(b, Some("private"));
            global.set_initial_value(b, Some(contents));
            global.set_is_constant(b, true);
            let name = symbols.insert(b, global);
            let buffer = GetGlobal::emit(b, &name, types[0]);
            b.replace_op(op, &[buffer]);
        }
    }
    let results = ir.children(host).filter(|&op| ir.is::<Return>(op)).last().map(|end| ir.types(ir.operands(end)));
    let signature =
        ir.function_type(&ir.types(ir.arguments(entry)), results.as_deref().unwrap_or(host.signature(ir).1));
    host.set_function_type(ir, signature);
    Ok(())
}
