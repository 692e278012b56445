//! Shows what the buffer utilities find.

use ptxir_core::{Diagnostic, Ir, Op, Result, Severity};
use ptxir_dialects::func::Func;
use rustc_hash::FxHashSet;

use crate::utils::{Accesses, Buffers, Origin};
use crate::{Pass, pass};

pass! {
    /// Reports each buffer of a function: where it comes from, its memory space, and how it is used.
    PrintBuffers = "print-buffers" on Func {
        /// Whether those in global memory are reported too.
        global: bool = true,
    }
}

impl Pass for PrintBuffers {
    fn run(&self, ir: &mut Ir, func: Op) -> Result<()> {
        let (body, mut buffers) = (ir.children(func).collect::<Vec<_>>(), Buffers::new());
        buffers.add_scope(ir, &[func])?;
        // A global has many roots, but one origin.
        let key = |origin, root| if let Origin::Global(name) = origin { Err(name) } else { Ok(root) };
        let used: FxHashSet<_> =
            Buffers::in_use(ir, &body)?.all().iter().map(|used| key(used.origin, used.root)).collect();
        let accesses = Accesses::of(ir, &body);
        let listed =
            if self.global { buffers.all().to_vec() } else { buffers.outside_global_memory().copied().collect() };
        for buffer in listed {
            let origin = match buffer.origin {
                Origin::Allocation => "allocation".to_owned(),
                Origin::Argument => "argument".to_owned(),
                Origin::Global(name) => format!("global {}", name.describe(ir)),
                Origin::Unknown => "buffer of unknown origin".to_owned(),
            };
            let usage = match used.contains(&key(buffer.origin, buffer.root)) {
                true => accesses.to(ir, buffer.root).map_or("only measured", |access| access.keyword()),
                false => "unused",
            };
            let message = format!("{origin} in {}: {usage}", buffer.describe_space(ir));
            ir.report(Diagnostic::new(Severity::Remark, ir.value_location(buffer.root), message));
        }
        Ok(())
    }
}
