//! The interpreter as another crate uses it.

use std::rc::Rc;

use ptxir_core::constraints::*;
use ptxir_core::{Ir, Type, op};
use ptxir_dialects::interpreter::*;

use crate::read_with;

op! {
    /// Runs its block on its own result, three times over.
    Thrice = "demo.thrice" {
        operands: { start: AnyType },
        results: { end: AnyType },
        regions: { body: Block },
        implements: [Semantics::nested(thrice)],
    }

    /// Ends that block.
    Give = "demo.give" { operands: { value: AnyType }, traits: [Terminator] }

    /// Appends a number to a list, which only this dialect can read.
    Push = "demo.push" { operands: { list: AnyType, item: Index }, results: { longer: AnyType } }
}

async fn thrice(op: Thrice, ir: &Ir, m: &mut Machine<'_>) -> Run<Vec<Datum>> {
    let mut values = m.get_all(&[op.start(ir)]);
    for _ in 0..3 {
        m.run(op.body(ir), &mut values).await?;
    }
    Ok(values)
}

#[test]
fn another_crate_brings_its_own_ops_and_values() {
    let mut registry = ptxir_dialects::registry();
    registry.op::<Thrice>().op::<Give>().attach::<Push>(Semantics::new(|op: Push, ir, m| {
        let list = m.get(op.list(ir)).other::<Vec<i64>>()?;
        Ok(Datum::Other(Rc::new([&list[..], &[m.int(op.item(ir))?]].concat())))
    }));
    let text = r#"func.func @main(%list: none, %item: index) -> none {
      %all = "demo.thrice"(%list) ({ ^bb0(%now: none):
        %next = "demo.push"(%now, %item) : (none, index) -> none
        "demo.give"(%next) : (none) -> ()
      }) : (none) -> none
      return %all : none
    }"#;
    let (ir, module) = read_with(registry, text);
    let arguments = [Datum::Other(Rc::new(vec![1_i64])), Datum::index(7)];
    let outcome = Interpreter::new(&ir, module).call("main", &arguments).unwrap();
    assert_eq!(outcome.results[0].other::<Vec<i64>>().unwrap(), &[1, 7, 7, 7]);
}

#[test]
fn outcomes_differ_where_the_first_is_defined() {
    let (ir, _) = read_with(ptxir_dialects::registry(), "");
    let array = |numbers: [f64; 4]| Array::from_numbers(&ir, Type::F32, &[2, 2], numbers).unwrap();
    let outcome = |array: &Array| Outcome::new(vec![array.clone().into()], Vec::new());
    let (expected, actual) = (array([f64::NAN, 0.0, 8.0, 4.0]), array([-f64::NAN, -0.0, 8.0, 4.5]));
    let difference = |tolerance| outcome(&expected).difference(&outcome(&actual), tolerance);
    assert_eq!(difference(Tolerance::Exact).unwrap(), "result #0 at [0, 1] is -0.0, not 0.0 (2 of 4 elements differ)");
    assert_eq!(difference(Tolerance::Relative(0.1)), None);
    assert!(difference(Tolerance::Relative(0.01)).is_some());
    expected.set(&[1, 1], &Datum::Poison).unwrap();
    assert_eq!(difference(Tolerance::Relative(0.0)), None);
    actual.set(&[1, 0], &Datum::Poison).unwrap();
    assert!(difference(Tolerance::Relative(0.1)).unwrap().contains("is poison, not 8.0"));
}

#[test]
fn a_call_leaves_its_arguments_as_they_were() {
    let text = "func.func @main(%x: memref<?xi32>, %n: index) {
      %zero = arith.constant 0 : i32
      affine.for %i = 0 to %n { affine.store %zero, %x[%i] : memref<?xi32> }
      return
    }";
    let (ir, module) = read_with(ptxir_dialects::registry(), text);
    let arguments =
        sample_arguments(&ir, &[ir.memref_type(&[ptxir_core::DYNAMIC], Type::I32, None), Type::INDEX], 1).unwrap();
    let outcome = Interpreter::new(&ir, module).call("main", &arguments).unwrap();
    assert!(arguments[0].numbers().iter().all(|&number| number > 0.0));
    assert_eq!(outcome.arguments[0].numbers(), vec![0.0; arguments[1].int().unwrap() as usize]);
}
