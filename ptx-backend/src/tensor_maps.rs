//! Tensor maps are made by the host, but a schedule describes them where it uses them.

use ptxir_core::builtin::Module;
use ptxir_core::{Builder, Ir, Op, OpState, Result, View};
use ptxir_dialects::func::Func;
use ptxir_dialects::ptx::{EncodeTensorMap, Launch};
use ptxir_passes::{Pass, pass};
use rustc_hash::FxHashMap;

use crate::is_kernel;

pass! {
    /// Turns each `ptx.encode_tensor_map` of a kernel's argument into a parameter, which every launch passes.
    HoistTensorMaps = "hoist-tensor-maps" on Module {}
}

impl Pass for HoistTensorMaps {
    fn run(&self, ir: &mut Ir, module: Op) -> Result<()> {
        let functions = ir.children(module).filter_map(|op| ir.cast::<Func>(op));
        let (kernels, hosts): (Vec<Func>, Vec<Func>) = functions.partition(|&func| is_kernel(ir, func));
        let mut hoisted = FxHashMap::default();
        for kernel in kernels {
            hoisted.insert(kernel.sym_name(ir).to_owned(), take_maps(ir, kernel)?);
        }
        let ops = hosts.into_iter().flat_map(|host| ir.walk(host));
        for launch in ops.filter_map(|op| ir.cast::<Launch>(op)).collect::<Vec<_>>() {
            let Some(maps) = hoisted.get_mut(launch.kernel(ir)).filter(|maps| !maps.is_empty()) else { continue };
            let (b, mut arguments) = (&mut Builder::before(ir, launch), Vec::new());
            arguments.extend_from_slice(launch.arguments(b));
            for (argument, state) in maps {
                state.operands[0] = arguments[*argument];
                let map = b.create(state);
                arguments.push(b.result(map, 0));
            }
            b.set_operand_group(launch, 1, &arguments);
        }
        Ok(())
    }
}

/// Replaces a kernel's maps by parameters. Returns each op, with the number of the argument that it describes.
fn take_maps(ir: &mut Ir, kernel: Func) -> Result<Vec<(usize, OpState)>> {
    let maps: Vec<_> = ir.walk(kernel).filter_map(|op| ir.cast::<EncodeTensorMap>(op)).collect();
    let Some(entry) = kernel.entry(ir).filter(|_| !maps.is_empty()) else { return Ok(Vec::new()) };
    let describe = |map: &EncodeTensorMap| {
        let argument = ir.arguments(entry).iter().position(|&argument| argument == map.memref(ir));
        Ok((
            argument.ok_or_else(|| ir.error(*map, "must describe an argument of its kernel"))?,
            OpState::like(ir, map.op()),
        ))
    };
    let taken = maps.iter().map(describe).collect::<Result<_>>()?;
    for map in maps {
        let parameter = ir.add_argument(entry, ir.ty(map.map(ir)), ir.location(map));
        ir.replace_op(map, &[parameter]);
    }
    let parameters = ir.types(ir.arguments(entry));
    kernel.set_function_type(ir, ir.function_type(&parameters, &[]));
    if let Some(mut marks) = kernel.arg_attrs(ir).map(<[_]>::to_vec) {
        marks.resize(parameters.len(), ir.dictionary_attr([]));
        kernel.set_arg_attrs(ir, Some(&marks));
    }
    Ok(taken)
}
