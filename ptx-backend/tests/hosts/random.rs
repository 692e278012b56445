//! Random loop nests give the same results on the simulator as in the interpreter. `PTXIR_SEEDS=FIRST..END` runs others.

use ptx_run::{Interpreted, Simulator, random_inputs};
use ptxir_backend::plan::DType;

use crate::harness::scalar;
use crate::nests::{MOST, Scope, program};

#[test]
fn random_nests_keep_their_results() {
    let seeds = std::env::var("PTXIR_SEEDS").unwrap_or_else(|_| "0..30".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut on_grids = 0;
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let text = program(seed, [Scope::Constant, Scope::Symbolic, Scope::Anything][seed as usize % 3]);
        let fail = |problem: &dyn std::fmt::Display| -> ! { panic!("seed {seed}: {problem}\n{text}") };
        let compiled = std::panic::catch_unwind(|| ptxir_backend::compile("nest.mlir", &text, &Default::default()));
        let compiled = compiled.unwrap_or_else(|_| fail(&"it panics")).unwrap_or_else(|error| fail(&error));
        on_grids += usize::from(compiled.plan.all_launches().any(|launch| launch.block[0] > 1));
        let reference = Interpreted::load("nest.mlir", &text, None).unwrap();
        for sizes in [[MOST, MOST - 1], [seed as i64 % MOST, seed as i64 / MOST % MOST]] {
            let mut inputs = random_inputs(&compiled.plan, seed);
            inputs.extend([3, 4].map(|index| (format!("arg{index}"), scalar(DType::I64, sizes[index - 3]))));
            let mut is_defined = true;
            let expected = reference.run(&inputs, &mut |_| is_defined = false).unwrap_or_else(|error| fail(&error));
            if is_defined
                && ptx_run::run(&mut Simulator::new(), &compiled, &inputs).unwrap_or_else(|error| fail(&error))
                    != expected
            {
                fail(&format!("the results differ for the sizes {sizes:?}"));
            }
        }
    }
    assert!(on_grids > 0);
}
