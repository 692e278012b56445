//! Moves ops of the host into a kernel.

use ptxir_core::{Builder, DYNAMIC, InsertPoint, Mapping, Op, SymbolTable, Trait, Type, Value, View};
use ptxir_dialects::func::{Func, Return};
use ptxir_dialects::ptx::{Launch, MemoryAt};
use ptxir_passes::utils::{DefsAndUses, substitute, supply};
use rustc_hash::FxHashSet;

use crate::common::functions::{KERNEL, mark_scheduled};
use crate::common::views;
use crate::loops::arrays::extents;
use crate::loops::effects::{Footprint, written};

/// Makes the kernels of one host.
pub(super) struct Kernels {
    pub(super) host: Func,
    pub(super) symbols: SymbolTable,
    /// The ops of the host that each kernel repeats, rather than take their results.
    pub(super) repeated: FxHashSet<Op>,
    pub(super) count: usize,
}

impl Kernels {
    /// A private function before the host, with a name of its own and an empty block.
    pub(super) fn function(&mut self, b: &mut Builder, inputs: &[Type], results: &[Type]) -> Func {
        let name = format!("{}_{}", self.host.sym_name(b), self.count);
        let func = Func::create(&mut b.at(InsertPoint::Before(self.host.op())), &name, inputs, results);
        self.symbols.insert(b, func);
        self.count += 1;
        func
    }

    /// Moves `scope`, whose results nothing else uses, into a kernel, and launches that at the builder's place. Returns
    /// the kernel, and what stands in it for the values of the host, among them `extra`.
    pub(super) fn outline(
        &mut self,
        b: &mut Builder,
        scope: &[Op],
        extra: &[Value],
        (blocks, threads): (Value, i64),
    ) -> (Func, Mapping) {
        let wanted = [&DefsAndUses::of(b, scope).captures, extra].concat();
        let (passed, copied) =
            supply(b, &wanted, &mut |op| b.has_trait(op, Trait::Constant) || self.repeated.contains(&op));
        let targets: Option<Vec<Vec<Value>>> = scope.iter().map(|&op| written(b, op)).collect();
        let targets = targets.filter(|_| !copied.iter().any(|&op| b.is::<MemoryAt>(op)));
        let targets = targets.map(|all| Footprint::of(b, &all.concat()));
        let is_read_only = |&value: &Value| {
            let is_apart = |targets: &Footprint| !targets.may_overlap(b, value);
            b.ty(value).is_memref(b) && !extra.contains(&value) && targets.as_ref().is_some_and(is_apart)
        };
        let mut read_only: Vec<bool> = passed.iter().map(is_read_only).collect();

        // A memref is only an address, so its dynamic extents go with it.
        let (mut arguments, mut shapes) = (passed.clone(), Vec::new());
        for &value in &passed {
            let shape = b.ty(value).shape(b).unwrap_or(&[]).to_vec();
            let open = extents(b, value).into_iter().zip(&shape).filter(|&(_, &extent)| extent == DYNAMIC);
            let first = arguments.len();
            arguments.extend(open.map(|(extent, _)| extent));
            shapes.push((shape, first..arguments.len()));
        }
        let kernel = self.function(b, &b.types(&arguments), &[]);
        let name = kernel.sym_name(b).to_owned();
        Launch::create(b, &name, &[blocks], threads, &arguments);

        let entry = kernel.entry(b).expect("the function was made with a body");
        let (b, mut mapping) = (&mut b.inside(entry), Mapping::new());
        let parameters = b.arguments(entry).to_vec();
        for ((&value, &parameter), (shape, sizes)) in passed.iter().zip(&parameters).zip(shapes) {
            let extents =
                (!sizes.is_empty()).then(|| ptxir_dialects::arith::mixed_indices(b, &shape, &parameters[sizes]));
            let ty = b.ty(value);
            mapping.insert(value, extents.map_or(parameter, |extents| views::row_major(b, parameter, ty, &extents)));
        }
        copied.into_iter().for_each(|op| _ = b.insert_clone(op, &mut mapping));
        scope.iter().for_each(|&op| b.move_op(op, InsertPoint::End(entry)));
        substitute(b, scope, &mapping).expect("no type changes");
        Return::build(b, &[]);

        read_only.resize(arguments.len(), false);
        kernel.set_no_inline(b, true);
        let unit = b.unit_attr();
        b.set_attr(kernel, KERNEL, Some(unit));
        mark_scheduled(b, kernel, threads, &read_only);
        (kernel, mapping)
    }
}
