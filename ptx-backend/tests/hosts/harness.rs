//! Runs a program on tensors of integers.

use ptx_run::{Error, Simulator};
use ptxir_backend::plan::{DType, Plan, Program, Tensor, TensorType, Tensors};

/// The program, after its plan has been through JSON.
pub(crate) fn compile(text: &str) -> Program {
    let program = ptxir_backend::compile("test.mlir", text, &Default::default());
    let program = program.unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(Plan::from_json(&program.plan.to_json()).unwrap(), program.plan);
    program
}

pub(crate) fn tensor(dtype: DType, shape: &[u64], values: &[i64]) -> Tensor {
    let bytes = values.iter().flat_map(|value| value.to_le_bytes()[..dtype.size_bytes()].to_vec());
    Tensor::new(TensorType::new(dtype, shape), bytes.collect::<Vec<u8>>()).unwrap()
}

pub(crate) fn scalar(dtype: DType, value: i64) -> Tensor {
    tensor(dtype, &[], &[value])
}

pub(crate) fn words(values: &[i64]) -> Tensor {
    tensor(DType::I32, &[values.len() as u64], values)
}

pub(crate) fn named(arguments: &[Tensor]) -> Tensors {
    arguments.iter().enumerate().map(|(index, tensor)| (format!("arg{index}"), tensor.clone())).collect()
}

pub(crate) fn try_run(program: &Program, arguments: &[Tensor]) -> Result<Tensors, Error> {
    ptx_run::run(&mut Simulator::new().with_instruction_limit(2_000_000), program, &named(arguments))
}

pub(crate) fn run(program: &Program, arguments: &[Tensor]) -> Tensors {
    try_run(program, arguments).unwrap_or_else(|error| panic!("{error}\n{}", program.plan.to_json()))
}
