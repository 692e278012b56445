//! Compiles a file of the array language to PTX, and runs it on the simulator with seeded inputs.

use std::error::Error;
use std::process::ExitCode;

use ptxir_core::Context;

fn run() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: array-run FILE")?;
    let source = std::fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
    let program = embedding::array::compile(&Context::new(embedding::dialects()), &path, &source)?;
    let inputs = ptx_run::random_inputs(&program.plan, 0);
    let outputs = ptx_run::run(&mut ptx_run::Simulator::new(), &program, &inputs)?;
    println!("launches: {}", program.plan.all_launches().count());
    for (name, tensor) in inputs.iter().chain(&outputs) {
        println!("{name}: {}", ptx_run::summarize(tensor));
    }
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}
