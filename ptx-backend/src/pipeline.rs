//! The whole way from a module to a [`Program`].

use ptxir_core::{Context, Ir, Op, Result, Visibility};
use ptxir_dialects::ptx::Arch;
use ptxir_parser::ParseOptions;
use ptxir_passes::PassManager;
use ptxir_passes::conversions::{ConvertScfToCf, ConvertToMapReduce, Linearize, LowerAffine};
use ptxir_passes::transforms::{Canonicalize, Cse, DeriveMerges, FuseMapReduce, Inline, SymbolDce};

use crate::entry::{EnableFastMath, SelectEntry, SetTarget, hosts};
use crate::plan::Program;
use crate::{ConvertToPtx, ExpandMath, OutlineKernels, ScheduleKernels, SplitReductions, emit, host};

/// What to compile, and for what.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileOptions {
    /// The target. By default it is the module's `ptx.target`, or else `sm_80`.
    pub arch: Option<Arch>,
    /// The function to compile. By default it is `main`, or else the only public one.
    pub entry: Option<String>,
    /// Whether every floating-point op may take all of the `fastmath` liberties.
    pub fast_math: bool,
    /// Whether [`Program::log`] also says what the passes did and refused.
    pub remarks: bool,
}

/// Why some text did not compile. It displays as `FILE:LINE:COL: error: ...` over the source line, after any warnings.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CompileError(String);

/// The default pipeline. Each pass leaves alone what is past its stage, so it takes a module from any stage.
pub fn pipeline(options: &CompileOptions) -> PassManager {
    let mut passes = PassManager::new();
    passes.add(SelectEntry { name: options.entry.clone() });
    if let Some(arch) = options.arch {
        passes.add(SetTarget { arch: arch.to_string() });
    }
    passes.add(Inline::default()).add(SymbolDce::default());

    let tensors = passes.nest("func.func");
    if options.fast_math {
        tensors.add(EnableFastMath {});
    }
    tensors.add(LowerAffine::default()).add(Canonicalize::default()).add(Cse::default());
    tensors.add(ConvertToMapReduce::default()).add(FuseMapReduce::default()).add(DeriveMerges::default());
    tensors.add(SplitReductions {});

    passes.add(OutlineKernels {}).add(ScheduleKernels {});

    let kernels = passes.nest("func.func");
    kernels.add(Linearize {}).add(Cse::default()).add(ExpandMath::default());
    kernels.add(Canonicalize::default()).add(Cse::default());
    let mut to_branches = ConvertScfToCf::default();
    to_branches.only_with = Some(crate::KERNEL.to_owned());
    kernels.add(to_branches);

    passes.add(ConvertToPtx::default());
    passes
}

/// The PTX text and launch plan of a module that has been through the [`pipeline`].
pub fn assemble(ir: &Ir, module: Op) -> Result<Program> {
    let host = hosts(ir, module).into_iter().find(|&func| ir.visibility(func) == Visibility::Public);
    host::program(ir, module, host, emit::emit(ir, module)?)
}

/// Compiles MLIR text. `name` is the file that messages refer to. Warnings are in [`Program::log`].
///
/// ```
/// let text = "func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
///   %y = math.exp %x : tensor<8xf32>
///   return %y : tensor<8xf32>
/// }";
/// let program = ptxir_backend::compile("exp.mlir", text, &Default::default())?;
/// assert_eq!(program.plan.launches.len(), 1);
/// # Ok::<(), ptxir_backend::CompileError>(())
/// ```
pub fn compile(name: &str, text: &str, options: &CompileOptions) -> Result<Program, CompileError> {
    let mut dialects = ptxir_dialects::registry();
    ptxir_parser::register(&mut dialects);
    let mut ir = Ir::new(Context::new(dialects));
    ir.set_wants_remarks(options.remarks);
    let steps = |ir: &mut Ir| {
        let module = ptxir_parser::parse(ir, name, text, &ParseOptions::default())?;
        ptxir_core::verify(ir, module)?;
        pipeline(options).run(ir, module)?;
        assemble(ir, module)
    };
    let outcome = steps(&mut ir);
    let mut diagnostics = ir.take_reports();
    diagnostics.extend(outcome.as_ref().err().cloned());
    let log = ptxir_parser::render_all(&ir, &diagnostics, &[(name, text)]);
    match outcome {
        Ok(program) => Ok(Program { log, ..program }),
        Err(_) => Err(CompileError(log.trim_end().to_owned())),
    }
}
