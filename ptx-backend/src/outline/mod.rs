//! Cuts a function of `tensor.map_reduce` ops into kernels.

mod boundary;
mod split;
mod supported;

use ptxir_core::builtin::Module;
use ptxir_core::{Builder, InsertPoint, Ir, Mapping, Op, Result, SymbolTable, Value, View};
use ptxir_dialects::func::{Call, Func, Return};
use ptxir_dialects::tensor::MapReduce;
use ptxir_parser::PrintOptions;
use ptxir_passes::{Pass, pass};
use rustc_hash::{FxHashMap, FxHashSet};
pub use split::SplitReductions;
pub(crate) use supported::check_sizes;

use crate::KERNEL;
use crate::entry::hosts;
use crate::group::{Group, form_groups};

pass! {
    /// Moves each group of ops that can run as one kernel into a function of its own, and calls it.
    OutlineKernels = "outline-kernels" on Module {}
}

impl Pass for OutlineKernels {
    fn run(&self, ir: &mut Ir, module: Op) -> Result<()> {
        let mut outliner = Outliner { symbols: SymbolTable::new(ir, module), by_text: FxHashMap::default() };
        for host in hosts(ir, module) {
            if ir.attr(host, crate::HOST).is_some() {
                continue;
            }
            supported::check(ir, host, &outliner.symbols)?;
            boundary::use_tensors(ir, host);
            outliner.function(ir, host)?;
        }
        Ok(())
    }
}

struct Outliner {
    symbols: SymbolTable,
    /// The name of the kernel with this text, so that equal kernels are compiled once.
    by_text: FxHashMap<String, String>,
}

impl Outliner {
    fn function(&mut self, ir: &mut Ir, host: Func) -> Result<()> {
        let ops: Vec<MapReduce> = ir.children(host).filter_map(|op| ir.cast(op)).collect();
        if ops.is_empty() {
            return Ok(());
        }
        let end = ir.children(host).last().expect("a function has a terminator");
        let groups = form_groups(ir, &ops)?;
        let stored = |group: &Group| -> Vec<Value> {
            let results = group.members.iter().flat_map(|member| ir.results(member.op));
            results.filter(|&result| group.is_stored(ir, result)).collect()
        };
        let results: Vec<Vec<Value>> = groups.iter().map(stored).collect();
        for (group, results) in groups.iter().zip(results) {
            let members: Vec<Op> = group.members.iter().map(|member| member.op.op()).collect();
            let (kernel, arguments) = self.kernel(ir, host, &members, &results);
            let b = &mut Builder::new(ir, InsertPoint::Before(end), ir.location(members[0]));
            let call = Call::build(b, &arguments, &kernel, &b.types(&results));
            for (old, new) in results.into_iter().zip(ir.results(call)) {
                ir.replace_uses(old, new);
            }
            ir.erase_ops(&members);
        }
        let unused: Vec<Op> = ir.children(host).filter(|&op| ir.is_trivially_dead(op)).collect();
        ir.erase_ops(&unused);
        Ok(())
    }

    /// The name of a kernel that does what `members` do, and what to pass to it.
    fn kernel(&mut self, ir: &mut Ir, host: Func, members: &[Op], results: &[Value]) -> (String, Vec<Value>) {
        let mut seen: FxHashSet<Value> = members.iter().flat_map(|&op| ir.results(op)).collect();
        let used = members.iter().flat_map(|&op| [ir.operands(op).to_vec(), ir.captures(op)]).flatten();
        let (arguments, constants): (Vec<Value>, Vec<Value>) =
            used.filter(|&value| seen.insert(value)).partition(|&value| ir.ty(value).is_tensor(ir));

        let b = &mut Builder::new(ir, InsertPoint::Before(host.op()), ir.location(members[0]));
        let kernel = Func::create(b, "kernel", &b.types(&arguments), &b.types(results));
        let entry = kernel.entry(b).expect("the function was made with a body");
        let mut mapping = Mapping::new();
        mapping.insert_all(arguments.iter().copied(), b.arguments(entry).iter().copied());
        let inside = &mut b.inside(entry);
        let constants: Vec<Op> = constants.iter().filter_map(|&value| inside.defining_op(value)).collect();
        for &op in constants.iter().chain(members) {
            inside.insert_clone(op, &mut mapping);
        }
        Return::build(inside, &results.iter().map(|&result| mapping.value(result)).collect::<Vec<_>>());

        let mut options = PrintOptions::default();
        // A failed assertion reports its location, so that is part of what such a kernel does.
        (options.generic, options.debug_info) = (true, !members.iter().all(|&op| ir.is_effect_free(op)));
        (options.local_scope, options.assume_verified) = (true, true);
        ir.detach_op(kernel);
        let text = ptxir_parser::print(ir, kernel.op(), &options);
        if let Some(name) = self.by_text.get(&text) {
            ir.erase_op(kernel);
            return (name.clone(), arguments);
        }
        ir.move_op(kernel, InsertPoint::Before(host.op()));
        let name = format!("{}_{}", host.sym_name(ir), self.by_text.len());
        kernel.set_sym_name(ir, &name);
        kernel.set_no_inline(ir, true);
        ir.set_attr(kernel, KERNEL, Some(ir.unit_attr()));
        let name = self.symbols.insert(ir, kernel);
        self.by_text.insert(text, name.clone());
        (name, arguments)
    }
}
