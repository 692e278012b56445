//! Modules cross both ways unchanged, and MLIR's passes run on ours.

use melior_bridge::melior::ir::Module;
use melior_bridge::{Upstream, context, from_melior, to_melior};
use ptxir_core::{Diagnostic, Ir, Op};
use ptxir_parser::{PrintOptions, print, render};
use ptxir_passes::Pass;

pub(crate) fn load(text: &str) -> (Ir, Op) {
    ptxir_parser::load(&ptxir_dialects::context(), "test.mlir", text).unwrap_or_else(|error| panic!("{error}"))
}

fn with_locations(ir: &Ir, module: Op) -> String {
    let mut options = PrintOptions::default();
    options.debug_info = true;
    print(ir, module, &options)
}

fn upstream(ir: &mut Ir, module: Op, pipeline: &str) -> Result<String, Diagnostic> {
    Upstream::default().pipeline(pipeline.to_owned()).run(ir, module)?;
    ptxir_core::verify(ir, module)?;
    Ok(print(ir, module, &PrintOptions::default()))
}

const WEIGHTS: &str = r#"
    module @model attributes {my.note = "é\00\"", my.wide = 1234567890123456789012345 : i128} {
      func.func @main() -> (tensor<2xf32>, f32) {
        %w = arith.constant dense_resource<weights> : tensor<2xf32> loc(callsite("layer"("a.py":1:2) at "b.py":3:4))
        %nan = arith.constant 0x7FC00123 : f32
        return %w, %nan : tensor<2xf32>, f32
      }
    }
    {-# dialect_resources: { builtin: { weights: "0x040000000000803F00000040" } } #-}"#;

#[test]
fn ours_come_back_with_their_locations_and_resources() {
    let examples = [include_str!("../../../../examples/layernorm.mlir"), include_str!("programs/loops.mlir")];
    for text in [WEIGHTS].into_iter().chain(examples) {
        let ((ir, module), context) = (load(text), context());
        let theirs = to_melior(&ir, module, &context).unwrap();
        let mut other = Ir::new(ptxir_dialects::context());
        let back = from_melior(&mut other, &theirs).unwrap();
        assert_eq!(with_locations(&other, back), with_locations(&ir, module));
    }
}

#[test]
fn a_compiler_on_melior_gets_ptx() {
    let context = context();
    let theirs = Module::parse(&context, include_str!("../../../../examples/linear_bias_relu.mlir")).unwrap();
    let mut ir = Ir::new(ptxir_dialects::context());
    let module = from_melior(&mut ir, &theirs).unwrap();
    let program = ptxir_backend::compile_module(&mut ir, module, &Default::default()).unwrap();
    assert!(program.ptx.contains(".visible .entry"));
}

#[test]
fn a_pipeline_changes_the_module_and_its_attributes() {
    let (mut ir, module) = load(WEIGHTS);
    let before = print(&ir, module, &PrintOptions::default());
    assert_eq!(upstream(&mut ir, module, "").unwrap(), before);
    let after = upstream(&mut ir, module, "builtin.module(set-llvm-module-datalayout{data-layout=e})").unwrap();
    assert!(after.contains(r#"llvm.data_layout = "e""#) && after.contains("my.note"), "{after}");
}

#[test]
fn dialects_that_we_lack_wait_for_the_next_pipeline() {
    let (mut ir, module) = load("func.func @f(%x: i32) -> i32 { %y = arith.muli %x, %x : i32 return %y : i32 }");
    assert!(upstream(&mut ir, module, "convert-arith-to-llvm").unwrap().contains(r#""llvm.mul""#));
    assert!(upstream(&mut ir, module, "convert-func-to-llvm").unwrap().contains(r#""llvm.return""#));
}

#[test]
fn errors_point_into_the_source() {
    let (mut ir, module) = load("func.func @f(%x: memref<2xf32>) {\n  memref.dealloc %x : memref<2xf32>\n  return\n}");
    let before = with_locations(&ir, module);
    let error = upstream(&mut ir, module, "ownership-based-buffer-deallocation").unwrap_err();
    assert!(render(&ir, &error, &[]).starts_with("test.mlir:2:3: error: "), "{}", render(&ir, &error, &[]));
    assert_eq!(with_locations(&ir, module), before);

    let (ir, module) = load("func.func @f() {\n  ptx.bar.sync\n  return\n}");
    let error = to_melior(&ir, module, &context()).unwrap_err();
    assert!(render(&ir, &error, &[]).starts_with("test.mlir:2:3: error: 'ptx.bar.sync' op is unknown to MLIR"));
}
