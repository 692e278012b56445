//! Random nests keep their results under random sequences of passes.

use std::collections::BTreeMap;

use fastrand::Rng;
use ptxir_core::affine::{AffineExpr, AffineMap};
use ptxir_core::{Builder, InsertPoint, Ir, Op, Type, Value};
use ptxir_dialects::affine::{Apply, For};
use ptxir_dialects::interpreter::{Array, Datum, Interpreter, Outcome, Tolerance};
use ptxir_parser::PrintOptions;
use ptxir_passes::affine::{Dependences, Parallelism};
use ptxir_passes::{PassManager, PassRegistry};

use crate::nests::{MOST, Scope, program};

/// No pass: it runs each loop backwards that the analysis says may run in any order.
const REVERSE: &str = "reverse";
/// Programs that have grown past so many ops are left.
const LARGEST: usize = 600;

/// `#` stands for a small number.
const STEPS: &[&str] = &[
    REVERSE,
    REVERSE,
    "affine-buffer-expand",
    "affine-loop-distribute",
    "affine-loop-fusion",
    "affine-loop-fusion{maximal}",
    "affine-loop-interchange",
    "affine-loop-interchange{order=1,0}",
    "affine-loop-interchange{order=2,0,1}",
    "affine-loop-interchange{order=2,1,0}",
    "affine-loop-invariant-code-motion",
    "affine-loop-normalize",
    "affine-loop-normalize{promote-single-iter}",
    "affine-loop-split",
    "affine-loop-tile{tile-size=#}",
    "affine-loop-tile{tile-sizes=#,3,2 separate}",
    "affine-loop-unroll{unroll-factor=#}",
    "affine-loop-unroll{unroll-factor=# cleanup-unroll unroll-up-to-factor}",
    "affine-loop-unroll{unroll-factor=-1 unroll-full-threshold=#}",
    "affine-parallelize{max-nested=1}",
    "affine-parallelize{parallel-reductions}",
    "affine-scalrep",
    "affine-scalrep{accumulators}",
    "affine-simplify-structures",
    "canonicalize,cse",
];

fn reverse_free_loops(ir: &mut Ir, module: Op) {
    let dependences = Dependences::new(ir, module);
    for op in ir.walk(module).filter_map(|op| ir.cast::<For>(op)).collect::<Vec<_>>() {
        let (lower, upper) = (op.lower_map(ir), op.upper_map(ir));
        let ([first], [end]) = (lower.results(), upper.results()) else { continue };
        if matches!(dependences.parallelism(ir, op), Parallelism::Sequential(_)) {
            continue;
        }
        let (mut dims, mut symbols) = (vec![op.induction(ir)], Vec::new());
        let [first, end] = [(first, lower, op.lower_operands(ir)), (end, upper, op.upper_operands(ir))].map(
            |(expr, map, operands)| {
                let add = |list: &mut Vec<Value>, values: &[Value], make: fn(u32) -> AffineExpr| -> Vec<AffineExpr> {
                    list.extend(values);
                    (list.len() - values.len()..list.len()).map(|position| make(position as u32)).collect()
                };
                let (own_dims, own_symbols) = operands.split_at(map.dims());
                expr.substitute(
                    &add(&mut dims, own_dims, AffineExpr::Dim),
                    &add(&mut symbols, own_symbols, AffineExpr::Symbol),
                )
            },
        );
        let span = (end - first.clone() - 1).floor_div(op.step(ir)) * op.step(ir);
        let map = AffineMap::new(dims.len(), symbols.len(), [first * 2 + span - AffineExpr::Dim(0)]);
        let (counter, start, location) = (dims[0], InsertPoint::start(ir, op.block(ir)), ir.location(op));
        let mirrored = Apply::emit(&mut Builder::new(ir, start, location), &[dims, symbols].concat(), &map);
        ir.replace_uses_if(counter, mirrored, |ir, used| Some(used.user) != ir.defining_op(mirrored));
    }
}

fn outcomes(ir: &Ir, module: Op, seed: u64) -> Result<Vec<Outcome>, String> {
    let mut random = Rng::with_seed(seed);
    let interpreter = Interpreter::new(ir, module);
    let sizes = [[random.i64(3..=MOST), random.i64(3..=MOST)], [random.i64(0..=1), random.i64(0..=3)]];
    let mut array = |shape: &[i64]| {
        let numbers = (0..shape.iter().product()).map(|_| f64::from(random.i32(..)));
        Datum::from(Array::from_numbers(ir, ir.memref_type(shape, Type::I32, None), shape, numbers).unwrap())
    };
    let buffers = [array(&[16, 16]), array(&[16, 16]), array(&[64])];
    let run = |sizes: &[i64; 2]| interpreter.call("main", &[&buffers[..], &sizes.map(Datum::index)].concat());
    sizes.iter().map(|sizes| run(sizes).map_err(|fault| fault.to_string())).collect()
}

#[test]
fn random_nests_keep_their_results() {
    let mut registry = PassRegistry::new();
    ptxir_passes::register(&mut registry);
    let mut changes: BTreeMap<&str, usize> = STEPS.iter().map(|&step| (step.split('{').next().unwrap(), 0)).collect();
    for seed in crate::seeds(100) {
        let (random, text) = (&mut Rng::with_seed(!seed), program(seed, Scope::Anything));
        let (mut ir, module) = crate::read(&text);
        let expected = outcomes(&ir, module, seed).unwrap_or_else(|fault| panic!("seed {seed}: {fault}\n{text}"));
        let steps: Vec<&str> = (0..random.usize(3..=8)).map(|_| STEPS[random.usize(..STEPS.len())]).collect();
        for step in steps.into_iter().chain((seed % 4 == 0).then_some("lower-affine")) {
            let (before, revision) = (ir.clone_op(module, &mut Default::default()), ir.revision());
            let pipeline = step.replace('#', &random.u32(2..=4).to_string());
            let done = match step {
                _ if ir.walk(module).count() > LARGEST => break,
                REVERSE => {
                    reverse_free_loops(&mut ir, module);
                    Ok(())
                }
                _ => {
                    PassManager::parse(&format!("builtin.module({pipeline})"), &registry).unwrap().run(&mut ir, module)
                }
            };
            if ir.revision() == revision && done.is_ok() {
                continue;
            }
            *changes.entry(step.split('{').next().unwrap()).or_default() += 1;
            let actual = done.and_then(|()| ptxir_core::verify(&ir, module)).map_err(|error| error.to_string());
            let fault = match actual.and_then(|()| outcomes(&ir, module, seed)) {
                Ok(actual) => expected.iter().zip(&actual).find_map(|(a, b)| a.difference(b, Tolerance::Exact)),
                Err(fault) => Some(fault),
            };
            if let Some(fault) = fault {
                let [before, after] = [before, module].map(|op| ptxir_parser::print(&ir, op, &PrintOptions::default()));
                panic!("seed {seed}: {pipeline}: {fault}\n{before}\n{after}");
            }
        }
    }
    println!("programs changed: {changes:?}");
    assert!(changes.values().all(|&count| count > 0), "a pass never applied: {changes:?}");
}
