//! Kernels are scheduled and lowered side by side, with the same outcome on any number of threads.

use ptxir_backend::plan::Program;
use ptxir_backend::{Arch, CompileOptions};

const LAYERS: usize = 8;

/// Products, softmaxes and roundings, no two of one size. Every other product has a dynamic depth, and so two versions.
fn model() -> String {
    let (mut arguments, mut body, mut results, mut types) = (Vec::new(), String::new(), Vec::new(), Vec::new());
    for n in 0..LAYERS {
        let (rows, columns) = (64, 64 + 8 * n);
        let depth = if n % 2 == 0 { "64" } else { "?" };
        let [x, w, y] = [format!("{rows}x{depth}"), format!("{depth}x{columns}"), format!("{rows}x{columns}")];
        arguments.push(format!("%x{n}: tensor<{x}xf16>, %w{n}: tensor<{w}xf16>, %c{n}: tensor<{y}xf32>"));
        body += &format!(
            "%p{n} = linalg.matmul ins(%x{n}, %w{n} : tensor<{x}xf16>, tensor<{w}xf16>) outs(%c{n} : tensor<{y}xf32>) -> tensor<{y}xf32>
             %s{n} = linalg.softmax dimension(1) ins(%p{n} : tensor<{y}xf32>) outs(%c{n} : tensor<{y}xf32>) -> tensor<{y}xf32>
             %r{n} = arith.truncf %s{n} upward : tensor<{y}xf32> to tensor<{y}xbf16>\n"
        );
        results.push(format!("%r{n}"));
        types.push(format!("tensor<{y}xbf16>"));
    }
    let [arguments, results, types] = [arguments, results, types].map(|list| list.join(", "));
    format!("func.func @main({arguments}) -> ({types}) {{\n{body} return {results} : {types} }}")
}

/// The program, and the remarks in their order.
fn compile(threads: usize) -> (Program, Vec<String>) {
    let (mut ir, module) = ptxir_parser::load(&ptxir_dialects::context(), "model.mlir", &model()).unwrap();
    let mut options = CompileOptions::default();
    (options.arch, options.remarks) = (Some(Arch::Sm90a), true);
    ir.set_threads(std::num::NonZeroUsize::new(threads));
    let program = ptxir_backend::compile_module(&mut ir, module, &options).unwrap();
    (program, ir.take_reports().into_iter().map(|report| report.message).collect())
}

#[test]
fn the_output_does_not_depend_on_the_threads() {
    let (program, remarks) = compile(1);
    assert!(program.ptx.matches(".entry").count() > 2 * LAYERS);
    // Each job knew the target.
    assert!(
        program.ptx.contains("wgmma") && program.ptx.contains("cvt.rp.bf16.f32") && program.ptx.contains("_aligned(")
    );
    assert!(compile(5) == (program, remarks));
}
