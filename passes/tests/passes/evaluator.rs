//! Runs the programs on `i64` values that the tests write.

use std::cell::RefCell;

use ptxir_core::{Ir, Op, Type};
use ptxir_dialects::arith::Scalar;
use ptxir_dialects::interpreter::{Datum, Interpreter};

/// The results of `@main`, then all that it passed to `@observe`.
pub(crate) fn evaluate(ir: &Ir, module: Op, arguments: &[i64]) -> (Vec<i64>, Vec<i64>) {
    let ints = |data: &[Datum]| data.iter().map(|datum| datum.int().unwrap()).collect::<Vec<_>>();
    let (zero, observed) = (Scalar::zero(ir, Type::I64).unwrap(), RefCell::new(Vec::new()));
    let arguments: Vec<Datum> = arguments.iter().map(|&value| zero.with_bits(value.into()).into()).collect();
    let interpreter = Interpreter::new(ir, module).with_external("observe", |values| {
        observed.borrow_mut().extend(ints(values));
        Ok(Vec::new())
    });
    (ints(&interpreter.call("main", &arguments).unwrap().results), observed.take())
}
