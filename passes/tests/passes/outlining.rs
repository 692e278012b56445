//! Random programs do the same after random parts of them are outlined.

use fastrand::Rng;
use ptxir_core::{Op, Trait};
use ptxir_dialects::memref::Alloca;
use ptxir_passes::utils::Outliner;

use crate::evaluator::evaluate;
use crate::random_programs::Writer;
use crate::{print, read};

#[test]
fn outlining_keeps_results_and_effects() {
    let mut outlined = 0;
    for seed in 0..60 {
        let (mut ir, module) = read(&Writer::program(seed));
        let expected = evaluate(&ir, module, &[7, -5]);
        let (mut rng, mut outliner) = (Rng::with_seed(seed), Outliner::new(&ir, module));
        if seed % 2 == 0 {
            outliner = outliner.cloning(|ir, op| ir.regions(op).is_empty());
        }
        for _ in 0..10 {
            let ops: Vec<Op> = ir.walk(module).skip(1).filter(|&op| !ir.has_trait(op, Trait::Symbol)).collect();
            let run = std::iter::successors(rng.choice(ops), |&op| ir.next_op(op)).take(rng.usize(1..7));
            let scope: Vec<Op> = run.filter(|&op| rng.usize(..5) > 0 && !ir.is::<Alloca>(op)).collect();
            outlined += usize::from(!scope.is_empty() && outliner.outline(&mut ir, &scope, "part").is_ok());
        }
        assert_eq!(ptxir_core::verify(&ir, module), Ok(()), "seed {seed}");
        assert_eq!(evaluate(&ir, module, &[7, -5]), expected, "seed {seed}\n{}", print(&ir, module));
    }
    assert!(outlined > 150, "{outlined}");
}
