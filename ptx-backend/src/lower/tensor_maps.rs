//! Tensor maps are made by the host, but a schedule describes them where it uses them.

use ptxir_core::builtin::Module;
use ptxir_core::{Builder, Ir, Op, OpState, Result, Value, ensure};
use ptxir_dialects::func::Func;
use ptxir_dialects::ptx::{EncodeTensorMap, Launch};
use ptxir_passes::{Pass, pass};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::common::functions::{hosts, kernels};
use crate::common::host::computes;

pass! {
    /// Turns each `ptx.encode_tensor_map` in a kernel into a parameter, which every launch computes and passes.
    HoistTensorMaps = "hoist-tensor-maps" on Module {}
}

impl Pass for HoistTensorMaps {
    fn run(&self, ir: &mut Ir, module: Op) -> Result<()> {
        let maps_of = |kernel: Func| (kernel, ir.walk(kernel).filter_map(|op| ir.cast(op)).collect::<Vec<_>>());
        let users: Vec<(Func, Vec<EncodeTensorMap>)> =
            kernels(ir, module).into_iter().map(maps_of).filter(|it| !it.1.is_empty()).collect();
        let mut recipes = FxHashMap::default();
        for (kernel, maps) in &users {
            recipes.insert(kernel.sym_name(ir).to_owned(), (*kernel, maps, recipe(ir, *kernel, maps)?));
        }
        let ops = hosts(ir, module).into_iter().flat_map(|host| ir.walk(host));
        for launch in ops.filter_map(|op| ir.cast::<Launch>(op)).collect::<Vec<_>>() {
            let Some((kernel, maps, ops)) = recipes.get(launch.kernel(ir)) else { continue };
            let (parameters, b) = (kernel.entry(ir).expect("it holds ops"), &mut Builder::before(ir, launch));
            let mut arguments = launch.arguments(b).to_vec();
            let mut on_host: FxHashMap<Value, Value> =
                b.arguments(parameters).iter().copied().zip(arguments.clone()).collect();
            for &op in ops {
                let mut state = OpState::like(b, op);
                state.operands.iter_mut().for_each(|operand| *operand = on_host[operand]);
                let copy = b.create(&state);
                on_host.extend(b.results(op).zip(b.results(copy)));
            }
            arguments.extend(maps.iter().map(|map| on_host[&map.map(b)]));
            b.set_operand_group(launch, 1, &arguments);
        }
        users.iter().for_each(|(kernel, maps)| make_parameters(ir, *kernel, maps));
        Ok(())
    }
}

/// The ops that make a kernel's maps from its arguments, in order.
fn recipe(ir: &Ir, kernel: Func, maps: &[EncodeTensorMap]) -> Result<Vec<Op>> {
    let mut needed: FxHashSet<Value> = maps.iter().map(|map| map.map(ir)).collect();
    let mut ops = Vec::new();
    for op in ir.walk(kernel).collect::<Vec<_>>().into_iter().rev() {
        if (ir.is::<EncodeTensorMap>(op) || computes(ir, op)) && ir.results(op).any(|result| needed.remove(&result)) {
            needed.extend(ir.operands(op));
            ops.push(op);
        }
    }
    let parameters = kernel.entry(ir).map_or(&[][..], |entry| ir.arguments(entry));
    let is_computable = needed.iter().all(|value| parameters.contains(value));
    ensure!(ir, maps[0], is_computable, "needs more than its kernel's arguments and integer arithmetic on them");
    ops.reverse();
    Ok(ops)
}

fn make_parameters(ir: &mut Ir, kernel: Func, maps: &[EncodeTensorMap]) {
    let entry = kernel.entry(ir).expect("it holds ops");
    for &map in maps {
        let parameter = ir.add_argument(entry, ir.ty(map.map(ir)), ir.location(map));
        ir.replace_op(map, &[parameter]);
    }
    let parameters = ir.types(ir.arguments(entry));
    kernel.set_function_type(ir, ir.function_type(&parameters, &[]));
    if let Some(mut marks) = kernel.arg_attrs(ir).map(<[_]>::to_vec) {
        marks.resize(parameters.len(), ir.dictionary_attr([]));
        kernel.set_arg_attrs(ir, Some(&marks));
    }
}
