//! Generated dialects read, verify and print as their TableGen says, and as mlir-opt does.

#![cfg(feature = "mlir")]

use std::io::{Seek, Write};
use std::process::Command;

use ptx_tblgen_generated::{context, index, stream};
use ptxir_core::interfaces::EffectKind;
use ptxir_core::{Builder, Ir, Location, Trait, Type, View, builtin::Module};
use ptxir_parser::{PrintOptions, load, print};

fn ours(text: &str, generic: bool) -> Result<String, String> {
    let (ir, module) = load(&context(), "test.mlir", text).map_err(|error| error.to_string())?;
    let mut options = PrintOptions::default();
    options.generic = generic;
    Ok(print(&ir, module, &options).trim_end().to_owned())
}

fn theirs(text: &str, generic: bool) -> Result<String, String> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(text.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let mut command = Command::new(concat!(env!("TABLEGEN_220_PREFIX"), "/bin/mlir-opt"));
    let output = command.args(generic.then_some("--mlir-print-op-generic")).stdin(input).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[test]
fn every_op_round_trips_as_in_mlir_opt() {
    for (dialect, text) in [("index.", include_str!("index.mlir")), ("complex.", include_str!("complex.mlir"))] {
        let forms = [false, true].map(|generic| theirs(text, generic).unwrap());
        for def in context().registry().ops().filter(|def| def.name.starts_with(dialect)) {
            assert!(forms[1].contains(&format!("\"{}\"", def.name)), "{} is not tested", def.name);
        }
        for input in [text, &forms[0], &forms[1]] {
            assert_eq!([false, true].map(|generic| ours(input, generic).unwrap()), forms);
        }
    }
}

#[test]
fn what_mlir_opt_refuses_by_tablegen_is_refused() {
    for op in [
        "index.add %n, %n",
        "index.cmp less(%i, %i)",
        "index.casts %x : f32 to index",
        "index.constant 1.5",
        r#""index.cmp"(%i, %i) : (index, index) -> i1"#,
        r#""index.cmp"(%i, %i) <{pred = 0 : i32}> : (index, index) -> i1"#,
        r#""index.sizeof"() : () -> i64"#,
        "complex.add %k, %k : complex<i32>",
        "complex.create %x, %n : complex<f32>",
        "complex.constant 1.0 : complex<f32>",
        "complex.powi %c, %x : complex<f32>, f32",
        r#""complex.re"(%c) : (complex<f32>) -> f64"#,
        r#""complex.neg"(%c) : (complex<f32>) -> complex<f64>"#,
    ] {
        let text = format!(
            "func.func @f(%i: index, %n: i32, %x: f32, %c: complex<f32>, %k: complex<i32>) {{ %r = {op}\n return }}"
        );
        assert!(theirs(&text, false).is_err() && ours(&text, false).is_err(), "{op}");
    }
}

#[test]
fn types_regions_and_successors_round_trip() {
    let text = include_str!("stream.mlir").trim_end();
    assert_eq!(ours(text, false).unwrap(), text);
    let generic = ours(text, true).unwrap();
    assert_eq!(ours(&generic, false).unwrap(), text);
    let defaults =
        "<{batchSize = 4 : i64, load = 5.000000e-01 : f32, policy = 1 : i32, rights = #stream.rights<read|write>}>";
    assert!(generic.contains(defaults) && generic.contains("policy = 8 : i32"), "{generic}");
}

#[test]
fn constraints_are_verified() {
    let send = |ty| {
        format!(
            "func.func @f(%c: !stream.channel<f32>, %x: {ty}) {{ stream.send %c[%x] : !stream.channel<f32>[{ty}]\n return }}"
        )
    };
    for (ty, fits) in [
        ("tensor<4xsi8>", true),
        ("tensor<?x2xf16>", true),
        ("tensor<4xi8>", false),
        ("tensor<f16>", false),
        ("f64", false),
    ] {
        assert_eq!(ours(&send(ty), false).is_ok(), fits, "{ty}");
    }
    let scale = |factor, output| {
        format!(
            "func.func @f(%x: tensor<2xf32>, %k: {factor}) {{ stream.scale %x, %k : (tensor<2xf32>, {factor}) -> {output} return }}"
        )
    };
    assert!(ours(&scale("f32", "tensor<2xi8>"), false).is_ok());
    for (text, message) in [
        (&*scale("f64", "tensor<2xi8>"), "the same element type for input, factor"),
        (&scale("f32", "tensor<3xi8>"), "the same shape for input, output"),
        ("stream.open block {batchSize = 0} : !stream.channel<f32>", "whose value is positive"),
        ("stream.open block : !stream.channel<f32, -1>", "'depth'"),
        (r#""stream.open"() <{policy = 2 : i32}> : () -> !stream.channel<f32>"#, "'policy'"),
        ("func.func @f() { stream.end }", "expects parent op 'stream.stage'"),
        (r#"func.func @f(%x: f32) { "stream.pack"(%x) : (f32) -> i32 return }"#, "packed integer"),
    ] {
        let error = ours(text, false).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn builders_infer_types_and_ops_have_their_effects() {
    let mut ir = Ir::new(context());
    let module = Module::create(&mut ir, Location::UNKNOWN);
    let block = module.block(&ir);
    let b = &mut Builder::at_end(&mut ir, block, Location::UNKNOWN);
    let one = index::ConstantOp::emit(b, 1);
    let less = index::CmpOp::build(b, one, one, index::IndexCmpPredicate::Ult);
    let quotient = index::DivSOp::build(b, one, one);
    let ty = stream::ChannelType::get(b, Type::F32, 2).ty();
    let channel = stream::OpenOp::emit(b, stream::Policy::DropOldest, ty);
    let send = stream::SendOp::build(b, channel, &[], None);
    ptxir_core::verify(&ir, module.op()).unwrap();

    assert_eq!(ir.ty(less.result(&ir)), Type::I1);
    assert_eq!(ir.ty(send.done(&ir)), stream::TokenType::get(&ir).ty());
    assert!(
        ir.has_trait(less, Trait::Pure) && !ir.has_trait(quotient, Trait::Pure) && ir.is_effect_free(quotient.op())
    );
    let effects = ir.effects(send.op()).unwrap();
    assert_eq!(Vec::from_iter(effects.iter().map(|it| (it.kind, it.on))), [(EffectKind::Write, Some(channel))]);
}
