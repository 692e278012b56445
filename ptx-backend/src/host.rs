//! Reads the launch plan off a host function.

use std::collections::BTreeMap;
use std::sync::Arc;

use ptxir_core::{Ir, Op, Result, SymbolTables, Type, Value, View, ensure};
use ptxir_dialects::func::{Func, Return};
use ptxir_dialects::memref::{Alloc, GetGlobal, Global};
use ptxir_dialects::ptx;
use rustc_hash::FxHashMap;

use crate::kernel_name;
use crate::plan::{Arg, Buffer, DType, Launch, Plan, Program, Role};

const LARGEST_EXPANDED_SPLAT: usize = 1 << 26;

/// How a buffer holds elements of this type, if it can.
pub(crate) fn dtype(element: Type) -> Option<DType> {
    Some(match element {
        Type::I1 => DType::I1,
        Type::I8 => DType::I8,
        Type::I16 => DType::I16,
        Type::I32 => DType::I32,
        Type::I64 | Type::INDEX => DType::I64,
        Type::F16 => DType::F16,
        Type::BF16 => DType::BF16,
        Type::F32 => DType::F32,
        Type::F64 => DType::F64,
        _ => return None,
    })
}

/// The program that does what `host` does, or launches nothing if there is none.
pub(crate) fn program(ir: &Ir, module: Op, host: Option<Func>, ptx: String) -> Result<Program> {
    let (plan, constants) =
        host.map_or(Ok((Plan::new(Vec::new(), Vec::new()), BTreeMap::new())), |host| plan(ir, host))?;
    Program::new(ptx, plan, constants).map_err(|error| ir.error(host.map_or(module, View::op), error))
}

type Constants = BTreeMap<String, Arc<[u8]>>;

fn plan(ir: &Ir, host: Func) -> Result<(Plan, Constants)> {
    let entry = ir.only_block(host.body(ir)).ok_or_else(|| ir.error(host, "must have one block to become a plan"))?;
    let mut buffers = Buffers { ir, host, list: Vec::new(), names: FxHashMap::default() };
    for (index, &argument) in ir.arguments(entry).iter().enumerate() {
        buffers.add(argument, format!("arg{index}"), Role::Input)?;
    }
    let end = ir.last_op(entry).expect("a verified function has a terminator");
    for (index, &result) in ir.operands(end).iter().enumerate() {
        let is_fresh = ir.producer::<Alloc>(result).is_some() && !buffers.names.contains_key(&result);
        ensure!(ir, end, is_fresh, "must return buffers that the function allocates, each once");
        buffers.add(result, format!("result{index}"), Role::Output)?;
    }

    let (mut launches, mut constants, mut symbols) = (Vec::new(), BTreeMap::new(), SymbolTables::default());
    let mut temporaries = 0..;
    for op in ir.ops(entry) {
        if let Some(launch) = ir.cast::<ptx::Launch>(op) {
            let sizes = |sizes: &[i64]| [0, 1, 2].map(|axis| sizes[axis] as u32);
            let args = launch.arguments(ir).iter().map(|argument| Arg::buffer(&buffers.names[argument])).collect();
            launches.push(Launch::new(
                kernel_name(launch.kernel(ir)),
                sizes(launch.grid(ir)),
                sizes(launch.block(ir)),
                args,
            ));
        } else if let Some(global) = ir.cast::<GetGlobal>(op) {
            let name = format!("constant{}", constants.len());
            buffers.add(global.result(ir), name.clone(), Role::Constant)?;
            constants.insert(name, contents(ir, op, symbols.lookup(ir, op, global.name(ir)))?);
        } else if let Some(alloc) = ir.cast::<Alloc>(op) {
            if !buffers.names.contains_key(&alloc.memref(ir)) {
                buffers.add(alloc.memref(ir), format!("temp{}", temporaries.next().unwrap_or(0)), Role::Temp)?;
            }
        } else {
            ensure!(ir, op, ir.is::<Return>(op) || ir.is_trivially_dead(op), "cannot be part of a launch plan");
        }
    }
    Ok((Plan::new(buffers.list, launches), constants))
}

struct Buffers<'a> {
    ir: &'a Ir,
    host: Func,
    list: Vec<Buffer>,
    names: FxHashMap<Value, String>,
}

impl Buffers<'_> {
    fn add(&mut self, memref: Value, name: String, role: Role) -> Result<()> {
        let (ir, ty) = (self.ir, self.ir.ty(memref));
        let Some((shape, dtype)) = ty.static_shape(ir).zip(dtype(ty.element_or_self(ir))) else {
            let place = ir.defining_op(memref).unwrap_or(self.host.op());
            return Err(ir.error(place, format_args!("has '{}', which cannot be a buffer", ty.describe(ir))));
        };
        self.list.push(Buffer::new(&name, dtype, shape.iter().map(|&extent| extent as u64).collect::<Vec<_>>(), role));
        self.names.insert(memref, name);
        Ok(())
    }
}

fn contents(ir: &Ir, user: Op, global: Option<Op>) -> Result<Arc<[u8]>> {
    let global = global.and_then(|op| ir.cast::<Global>(op)).filter(|global| global.is_constant(ir));
    let global = global.ok_or_else(|| ir.error(user, "must name a constant global"))?;
    let bytes = global.initial_value(ir).and_then(|value| value.dense_bytes(ir));
    let bytes =
        bytes.ok_or_else(|| ir.error(global, "has no dense data; was a resource elided when this file was saved?"))?;
    let ty = global.memref_type(ir);
    let (count, width) =
        (ty.element_count(ir).unwrap_or(0) as usize, ty.element_or_self(ir).byte_width(ir).unwrap_or(1));
    // A splat gets here only if it is gathered from.
    if bytes.len() == width && count * width <= LARGEST_EXPANDED_SPLAT {
        return Ok(bytes.repeat(count).into());
    }
    ensure!(
        ir,
        global,
        bytes.len() == count * width,
        "has {} bytes of data, but its type takes {}",
        bytes.len(),
        count * width
    );
    Ok(bytes)
}
