//! Tests of the pass manager, the drivers and the general passes.

mod drivers;
mod evaluator;
mod linearize;
mod manager;
mod outlining;
mod random_programs;
mod utils;

use ptxir_core::{Context, Ir, Op};
use ptxir_parser::{ParseOptions, PrintOptions};
use ptxir_passes::PassRegistry;

/// A verified module. Unregistered ops are allowed.
fn read(text: &str) -> (Ir, Op) {
    let mut registry = ptxir_dialects::registry();
    ptxir_parser::register(&mut registry);
    let (mut ir, mut options) = (Ir::new(Context::new(registry)), ParseOptions::default());
    options.allow_unregistered = true;
    let module = ptxir_parser::parse(&mut ir, "test", text, &options);
    let module = module.and_then(|module| ptxir_core::verify(&ir, module).map(|()| module));
    let module = module.unwrap_or_else(|error| panic!("{}", ptxir_parser::render(&ir, &error, &[("test", text)])));
    (ir, module)
}

fn print(ir: &Ir, op: Op) -> String {
    ptxir_parser::print(ir, op, &PrintOptions::default())
}

fn passes() -> PassRegistry {
    let mut passes = PassRegistry::new();
    ptxir_passes::register(&mut passes);
    passes
}
