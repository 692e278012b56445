//! The passes that call on MLIR.

use melior::ir::Module;
use melior::pass::PassManager;
use melior::utility::{parse_pass_pipeline, register_all_passes};
use ptxir_core::{Diagnostic, InsertPoint, Ir, Op, Result, View, builtin};
use ptxir_dialects::interpreter::{Interpreter, Tolerance, sample_arguments};
use ptxir_passes::{Pass, PassRegistry, pass};

use crate::diagnostics::capture;
use crate::jit::signature;
use crate::{Jit, context, from_melior, to_melior};

pass! {
    /// Runs a pipeline of MLIR's own passes on the module.
    Upstream = "upstream" on builtin::Module {
        /// As for mlir-opt, with or without the outer `builtin.module(...)`.
        pipeline: String = String::new(),
    }

    /// Runs a function in the interpreter and in MLIR's JIT, on the same drawn arguments, and fails if they disagree.
    CheckWithJit = "check-with-jit" on builtin::Module {
        /// The function.
        entry: String = "main".to_owned(),
        /// What the arguments are drawn from.
        seed: u64 = 0,
        /// The relative error that floats may have. With 0 they must have the same bits.
        tolerance: f64 = 1e-5,
    }
}

/// Adds the passes of this crate.
pub fn register(passes: &mut PassRegistry) {
    passes.add::<Upstream>().add::<CheckWithJit>();
}

/// Runs a pipeline on `theirs`, the copy of `module`, and gives its warnings and remarks.
pub(crate) fn run_pipeline(
    ir: &Ir,
    module: Op,
    context: &melior::Context,
    theirs: &mut Module,
    pipeline: &str,
) -> Result<Vec<Diagnostic>> {
    register_all_passes();
    let (manager, place) = (PassManager::new(context), ir.location(module));
    let is_anchored = pipeline.trim_start().starts_with("builtin.module(");
    let pipeline = if is_anchored { pipeline.to_owned() } else { format!("builtin.module({pipeline})") };
    if let Err(error) = parse_pass_pipeline(manager.as_operation_pass_manager(), &pipeline) {
        let message = if let melior::Error::ParsePassPipeline(message) = error { message } else { error.to_string() };
        let reason = message.split_once("error: ").map_or(&*message, |(_, reason)| reason);
        return Err(Diagnostic::error(place, format!("MLIR refuses the pipeline: {}", reason.trim_end())));
    }
    Ok(capture(ir, context, place, "a pass of MLIR failed", || manager.run(theirs).ok())?.1)
}

impl Pass for Upstream {
    fn run(&self, ir: &mut Ir, module: Op) -> Result<()> {
        let context = context();
        // What MLIR lacks passes through it, as what ptxir lacks does on the way back.
        context.set_allow_unregistered_dialects(true);
        let mut theirs = to_melior(ir, module, &context)?;
        run_pipeline(ir, module, &context, &mut theirs, &self.pipeline)?.into_iter().for_each(|it| ir.report(it));
        let new = from_melior(ir, &theirs)?;

        let [body, new_body] = [module, new].map(|op| builtin::Module::unchecked(op).block(ir));
        ir.erase_ops(&ir.ops(body).collect::<Vec<_>>());
        ir.move_ops(new_body, InsertPoint::End(body));
        let names = [module, new].into_iter().flat_map(|op| ir.discardable_attrs(op));
        for name in names.map(|(name, _)| name.as_str(ir).to_owned()).collect::<Vec<_>>() {
            ir.set_attr(module, &name, ir.attr(new, &name));
        }
        ir.erase_op(new);
        Ok(())
    }
}

impl Pass for CheckWithJit {
    #[expect(unsafe_code, reason = "it runs compiled code")]
    fn run(&self, ir: &mut Ir, module: Op) -> Result<()> {
        let (function, inputs, _) = signature(ir, module, &self.entry)?;
        let arguments = sample_arguments(ir, inputs, self.seed)?;
        let expected = Interpreter::new(ir, module).call(&self.entry, &arguments)?;
        // SAFETY: the interpreter has just run this call, and refuses what is undefined.
        let actual = unsafe { Jit::new(ir, module, &self.entry)?.call(&arguments) }?;
        let tolerance = if self.tolerance == 0.0 { Tolerance::Exact } else { Tolerance::Relative(self.tolerance) };
        match expected.difference(&actual, tolerance) {
            Some(difference) => Err(ir.error(function, format_args!("differs in MLIR's JIT: {difference}"))),
            None => Ok(()),
        }
    }
}
