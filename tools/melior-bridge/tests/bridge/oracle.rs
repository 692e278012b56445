//! The interpreter agrees with MLIR's JIT.

#![expect(unsafe_code, reason = "the JIT runs compiled code")]

use std::fmt::Write;

use melior_bridge::{CheckWithJit, Jit};
use ptxir_core::Type;
use ptxir_dialects::interpreter::{Array, Datum, Interpreter, Tolerance};
use ptxir_passes::{Pass, PassManager};

use crate::modules::load;

fn check(text: &str, pipeline: &str, tolerance: f64) {
    let (mut ir, module) = load(text);
    PassManager::parse(pipeline, &ptxir_backend::passes()).unwrap().run(&mut ir, module).unwrap();
    let checked = CheckWithJit::default().tolerance(tolerance).run(&mut ir, module);
    checked.unwrap_or_else(|error| panic!("{}", ptxir_parser::render(&ir, &error, &[("test.mlir", text)])));
}

#[test]
fn on_the_examples_before_and_after_fusion() {
    for text in [
        include_str!("../../../../examples/cross_entropy_argmax.mlir"),
        include_str!("../../../../examples/layernorm.mlir"),
        include_str!("../../../../examples/linear_bias_relu.mlir"),
        include_str!("../../../../examples/softmax.mlir"),
    ] {
        check(text, "builtin.module()", 1e-5);
        check(
            text,
            "builtin.module(inline, canonicalize, func.func(convert-to-map-reduce, fuse-map-reduce, derive-merges))",
            1e-5,
        );
    }
}

#[test]
fn on_loops_buffers_and_every_kind_of_argument() {
    check(include_str!("programs/loops.mlir"), "builtin.module()", 0.0);
}

#[test]
fn on_every_form_of_map_reduce() {
    check(include_str!("../../../../lit-tests/passes/map-reduce-to-linalg.mlir"), "builtin.module()", 0.0);
}

/// Applies scalar ops to all pairs of `numbers`. Each is `RESULT_TYPE = op`, with `T` for the operands' type.
fn check_scalars(ty: &str, numbers: &[f64], ops: &[String]) {
    let (count, mut body, mut types) = (numbers.len(), String::new(), Vec::new());
    for (index, op) in ops.iter().enumerate() {
        let op = op.replace('T', ty);
        let (result, op) = op.split_once(" = ").unwrap();
        types.push(format!("tensor<{count}x{count}x{result}>"));
        writeln!(
            body,
            "%r{index} = tensor.generate {{ ^bb0(%i: index, %j: index):
              %a = tensor.extract %x[%i] : tensor<{count}x{ty}>
              %b = tensor.extract %x[%j] : tensor<{count}x{ty}>
              %y = {op}
              tensor.yield %y : {result}
            }} : {}",
            types[index]
        )
        .unwrap();
    }
    let (results, types) =
        (Vec::from_iter((0..ops.len()).map(|index| format!("%r{index}"))).join(", "), types.join(", "));
    let (ir, module) = load(&format!(
        "func.func @main(%x: tensor<{count}x{ty}>) -> ({types}) {{ {body} return {results} : {types} }}"
    ));
    let element = ptxir_parser::parse_type(&ir, ty).unwrap();
    let arguments = [Array::from_numbers(&ir, element, &[count as i64], numbers.iter().copied()).unwrap().into()];
    let expected = Interpreter::new(&ir, module).call("main", &arguments).unwrap();
    let actual = unsafe { Jit::new(&ir, module, "main").unwrap().call(&arguments) }.unwrap();
    let difference = expected.difference(&actual, Tolerance::Exact);
    assert_eq!(difference, None, "on {ty} {numbers:?}: {:#?}", Vec::from_iter(ops.iter().enumerate()));
}

fn each(names: &str, template: &str) -> Vec<String> {
    names.split(' ').map(|name| template.replace("NAME", name)).collect()
}

#[test]
fn on_integer_corner_cases() {
    for (ty, least) in [("i8", -128.0), ("i32", -2_147_483_648.0)] {
        let ops = [
            each("addi subi muli andi ori xori maxsi maxui minsi minui shli shrsi shrui", "T = arith.NAME %a, %b : T"),
            each("eq ne slt sle sgt sge ult ule ugt uge", "i1 = arith.cmpi NAME, %a, %b : T"),
            each("extsi extui", "i64 = arith.NAME %a : T to i64"),
            each("sitofp uitofp", "f32 = arith.NAME %a : T to f32"),
            each("index_cast index_castui", "index = arith.NAME %a : T to index"),
            each("absi ctlz cttz ctpop", "T = math.NAME %a : T"),
        ];
        check_scalars(ty, &[least, -7.0, -1.0, 0.0, 1.0, 3.0, 7.0, -least - 1.0], &ops.concat());
        let divisions = each("divsi divui remsi remui ceildivsi ceildivui floordivsi", "T = arith.NAME %a, %b : T");
        check_scalars(ty, &[least, -7.0, -2.0, 1.0, 2.0, 7.0, -least - 1.0], &divisions);
    }
}

#[test]
fn on_float_corner_cases() {
    let numbers = [f64::NEG_INFINITY, -2.5, -1.0, -0.0, 0.0, 6e-8, 0.3, 0.5, 1.5, 3.0, 6e4, f64::INFINITY, f64::NAN];
    let ops = [
        each("addf subf mulf divf remf maximumf minimumf", "T = arith.NAME %a, %b : T"),
        each("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno", "i1 = arith.cmpf NAME, %a, %b : T"),
        each("fptosi fptoui", "i32 = arith.NAME %a : T to i32"),
        each("absf ceil floor round roundeven trunc sqrt", "T = math.NAME %a : T"),
    ];
    for ty in ["f16", "bf16", "f32", "f64"] {
        check_scalars(ty, &numbers, &ops.concat());
    }
}

#[test]
fn a_wrong_argument_or_function_is_an_error() {
    let (ir, module) = load("func.func @f(%x: tensor<2xf32>) { return } func.func @g(%x: vector<2xf32>) { return }");
    let error = |name| Jit::new(&ir, module, name).err().unwrap().message;
    assert!(error("main").contains("has no function 'main'") && error("g").contains("cannot pass"));
    let jit = Jit::new(&ir, module, "f").unwrap();
    let array = |ty, length| Datum::from(Array::new(&ir, ty, &[length]).unwrap());
    for arguments in [vec![], vec![Datum::index(1)], vec![array(Type::F32, 3)], vec![array(Type::I8, 2)]] {
        assert!(unsafe { jit.call(&arguments) }.is_err());
    }
    assert!(unsafe { jit.call(&[array(Type::F32, 2)]) }.is_ok());
}
