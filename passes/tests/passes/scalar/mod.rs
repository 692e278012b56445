//! Runs scalar programs to check what ops mean, that canonicalization keeps it, and that lowering does.

mod identities;
mod lowering;
mod meanings;

use std::collections::HashMap;

use ptxir_core::interfaces::Choice;
use ptxir_core::{Ir, Op, Type, Value};
use ptxir_dialects::arith::{Meaning, Scalar};
use ptxir_dialects::memref;
use ptxir_passes::PassManager;

fn transform(ir: &mut Ir, module: Op, pipeline: &str) {
    PassManager::parse(&format!("any({pipeline})"), &crate::passes()).unwrap().run(ir, module).unwrap();
    ptxir_core::verify(ir, module).unwrap();
}

/// The results of the module's first function for arguments with these bits, or `None` if an op is undefined. It may
/// hold element-wise ops, branches and local buffers.
fn run(ir: &Ir, module: Op, arguments: &[i128]) -> Option<Vec<Scalar>> {
    let number = |ty: Type, bits| Scalar::zero(ir, ty).unwrap().with_bits(bits);
    let mut block = ir.entry_block(ir.regions(ir.children(module).next().unwrap())[0]).unwrap();
    let mut passed: Vec<Scalar> = ir.arguments(block).iter().zip(arguments).map(|(&v, &x)| number(ir.ty(v), x)).collect();
    let (mut values, mut memory) = (HashMap::<Value, Scalar>::new(), HashMap::<(Value, Vec<i128>), Scalar>::new());
    for _ in 0..100_000 {
        values.extend(ir.arguments(block).iter().copied().zip(passed.drain(..)));
        for op in ir.ops(block) {
            let read = |list: &[Value]| list.iter().map(|value| values[value]).collect::<Vec<_>>();
            let cell = |buffer, indices| (buffer, read(indices).into_iter().map(Scalar::signed).collect::<Vec<_>>());
            let results = if let Some(meaning) = ir.interface::<Meaning>(op) {
                let operands = read(ir.operands(op));
                (0..ir.results(op).len()).map(|index| meaning.evaluate(op, ir, &operands, index)).collect::<Option<_>>()?
            } else if let Some(load) = ir.cast::<memref::Load>(op) {
                vec![memory[&cell(load.memref(ir), load.indices(ir))]]
            } else if let Some(store) = ir.cast::<memref::Store>(op) {
                memory.insert(cell(store.memref(ir), store.indices(ir)), values[&store.value(ir)]);
                continue;
            } else if !ir.successors(op).is_empty() {
                let flag = || values[&ir.operands(op)[0]].to_attr(ir, ir.ty(ir.operands(op)[0])).unwrap();
                let taken = ir.interface::<Choice>(op).map_or(0, |choice| choice.0(op, ir, flag()).unwrap());
                (block, passed) = (ir.successors(op)[taken], read(ir.successor_operands(op, taken).unwrap()));
                continue;
            } else {
                match ir.name(op) {
                    "arith.constant" => vec![Scalar::of(ir, ir.result(op, 0)).unwrap()],
                    "memref.alloca" => continue,
                    "func.return" => return Some(read(ir.operands(op))),
                    other => panic!("cannot run '{other}'"),
                }
            };
            values.extend(ir.results(op).zip(results));
        }
    }
    panic!("the program does not end")
}
