//! A small language of `f32` arrays: its source text, its dialect, and its way to PTX.

mod dialect;
mod lower;
mod semantics;
mod simplify;
mod source;

pub use dialect::*;
pub use lower::LowerArray;
use ptxir_backend::plan::Program;
use ptxir_core::{Context, Ir, Result, View};
use ptxir_passes::PassManager;
use ptxir_passes::transforms::Canonicalize;
pub use semantics::Cells;
pub use source::read;

/// Compiles source text to PTX and a launch plan. `name` is the file that messages refer to.
///
/// ```
/// use ptx_run::{Simulator, Tensor, Tensors};
///
/// let context = ptxir_core::Context::new(embedding::dialects());
/// let program = embedding::array::compile(&context, "norm.array", "input x[3]\noutput sum(x * x)")?;
///
/// let inputs = Tensors::from([("arg0".into(), Tensor::from_elements([3], &[1.0_f32, 2.0, 3.0]).unwrap())]);
/// let outputs = ptx_run::run(&mut Simulator::new(), &program, &inputs)?;
/// assert_eq!(outputs["result0"].to_vec(), Some(vec![14.0_f32]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(context: &Context, name: &str, source: &str) -> Result<Program, String> {
    let steps = |ir: &mut Ir| {
        let module = read(ir, name, source)?;
        PassManager::new().add(Canonicalize::default()).add(LowerArray {}).run(ir, module.op())?;
        ptxir_backend::compile_module(ir, module, &Default::default())
    };
    steps(&mut Ir::new(context.clone()))
        .map_err(|error| ptxir_parser::render(context, &error, &[(name, source)]).trim_end().to_owned())
}
