//! The `ptx-run` command.

mod options;
mod report;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use indicatif::ProgressBar;
use ptx_run::{Device, Error, Gpu, Interpreted, Simulator, TensorFiles, Tolerance};
use ptxir_backend::CompileOptions;
use ptxir_backend::plan::{Buffer, FileError, Plan, Program, Tensors, read_text, write_file};

use options::{DeviceKind, Options};

/// A whole diagnostic, with its `error:`.
type Failure = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let succeeded = match Options::try_parse() {
        Ok(options) => execute(&options).map_err(|failure| note(explain(&failure, &options))).is_ok(),
        Err(message) => {
            let _ = message.print();
            !message.use_stderr()
        }
    };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn execute(options: &Options) -> Result<(), Failure> {
    if matches!(options.device, Some(DeviceKind::Interp)) {
        return interpret(options);
    }
    let bar = report::progress_bar();
    let mut target = Target::choose(options, &bar)?;
    let program = load(options, target.arch())?;
    program.log.lines().for_each(note);
    if program.plan.buffers.is_empty() && program.plan.launches.is_empty() {
        return Err(format!("error: {} has no function with anything to run", options.file.display()).as_str().into());
    }
    if options.inputs.is_empty() {
        ptx_run::check_memory(target.device(), &program.plan)?;
    }
    run_on_files(options, &program.plan, |inputs| {
        let results = ptx_run::run(target.device(), &program, inputs);
        bar.finish_and_clear();
        let results = results?;
        let measures = match (&mut target, options.time) {
            (Target::Simulator(simulator), _) if options.stats => report::stats(simulator.stats()),
            (Target::Gpu(gpu), Some(runs)) => report::timing(gpu.time(&program, inputs, runs)?, gpu.name()),
            _ => String::new(),
        };
        Ok((results, measures))
    })
}

fn interpret(options: &Options) -> Result<(), Failure> {
    let file = &options.file;
    if options.plan.is_some() || file.extension().is_some_and(|extension| extension == "ptx") {
        return Err("error: --device=interp runs MLIR; PTX needs --device=sim or --device=cuda".into());
    }
    if options.stats || options.time.is_some() {
        return Err("error: --stats needs --device=sim, and --time needs --device=cuda".into());
    }
    let text = read_text(file).map_err(Error::File)?;
    let function = Interpreted::load(&file.to_string_lossy(), &text, options.entry.as_deref())?;
    let function = function.with_step_limit(options.step_limit);
    let memory = Simulator::new().with_memory_limit(options.memory_limit.saturating_mul(1 << 20));
    if options.inputs.is_empty() {
        ptx_run::check_memory(&memory, function.plan())?;
    }
    run_on_files(options, function.plan(), |inputs| Ok((function.run(inputs, &mut note)?, String::new())))
}

/// Gives `run` its inputs, and then writes, shows or compares its results. It also says what it measured.
fn run_on_files(
    options: &Options,
    plan: &Plan,
    run: impl FnOnce(&Tensors) -> Result<(Tensors, String), Error>,
) -> Result<(), Failure> {
    // Whatever can be refused is refused before the run, which may be long.
    let output_files = files(&options.outputs, plan.outputs())?;
    options.outputs.iter().try_for_each(|path| check_folder(path))?;
    let expected = files(&options.expect, plan.outputs())?.map(|files| files.read()).transpose()?;
    if expected.as_ref().is_some_and(Tensors::is_empty) {
        return Err("error: the file of --expect holds no tensors".into());
    }
    let inputs = match files(&options.inputs, plan.inputs())? {
        Some(files) => files.read()?,
        None => ptx_run::random_inputs(plan, options.seed),
    };

    let (results, measures) = run(&inputs)?;

    let mut text = String::new();
    match output_files {
        Some(files) => ignore_closed_pipe(files.write(&results))?,
        None => text.extend(
            plan.outputs().map(|Buffer { name, .. }| format!("{name}: {}\n", ptx_run::summarize(&results[name]))),
        ),
    }
    print(&(text + &measures), options)?;

    let Some(expected) = expected else { return Ok(()) };
    let tolerance = Tolerance::new(options.rtol, options.atol);
    ptx_run::compare(&results, &expected, tolerance).map_err(|mismatch| format!("error: {mismatch}"))?;
    let names: Vec<_> = expected.into_keys().collect();
    Ok(print(&format!("as expected: {}\n", names.join(", ")), options)?)
}

fn load(options: &Options, default_arch: &str) -> Result<Program, Failure> {
    let file = &options.file;
    match &options.plan {
        Some(plan) => Ok(Program::load(file, plan).map_err(Error::File)?),
        None if file.extension().is_some_and(|extension| extension == "ptx") => {
            Err(format!("error: {}: PTX needs its launch plan; give it with --plan", file.display()).into())
        }
        None => {
            let text = read_text(file).map_err(Error::File)?;
            let mut compiling = CompileOptions::default();
            compiling.arch = options.arch.or(default_arch.parse().ok());
            (compiling.entry, compiling.fast_math) = (options.entry.clone(), options.fast_math);
            compiling.schedule.tf32 = options.tf32;
            Ok(ptxir_backend::compile(&file.to_string_lossy(), &text, &compiling)?)
        }
    }
}

fn files<'a>(paths: &[PathBuf], buffers: impl Iterator<Item = &'a Buffer>) -> Result<Option<TensorFiles>, Error> {
    (!paths.is_empty()).then(|| TensorFiles::new(paths, buffers)).transpose()
}

fn check_folder(output: &Path) -> Result<(), Error> {
    match output.parent() {
        Some(folder) if folder != "" && !folder.is_dir() => Err(FileError::new(output, "no such folder").into()),
        _ => Ok(()),
    }
}

enum Target {
    Simulator(Box<Simulator>),
    Gpu(Gpu),
}

impl Target {
    fn choose(options: &Options, bar: &ProgressBar) -> Result<Self, Failure> {
        let simulator = || {
            let simulator = Simulator::new()
                .with_memory_limit(options.memory_limit.saturating_mul(1 << 20))
                .with_instruction_limit(options.instruction_limit)
                .with_progress(report::show_progress(bar.clone()));
            Self::Simulator(simulator.into())
        };
        match options.device {
            Some(DeviceKind::Sim) if options.time.is_some() => Err("error: --time needs --device=cuda".into()),
            Some(DeviceKind::Cuda) if options.stats => Err("error: --stats needs --device=sim".into()),
            Some(DeviceKind::Sim) => Ok(simulator()),
            Some(DeviceKind::Cuda) => Ok(Self::Gpu(Gpu::open()?)),
            Some(DeviceKind::Interp) => unreachable!("the interpreter needs no compiled program"),
            None if options.stats => {
                note("note: running on the simulator, for --stats");
                Ok(simulator())
            }
            None => match Gpu::open() {
                Ok(gpu) => {
                    note(format_args!("note: running on {}", gpu.name()));
                    Ok(Self::Gpu(gpu))
                }
                Err(Error::NoGpu(why)) if options.time.is_none() => {
                    note(format_args!("note: running on the simulator: {why}"));
                    Ok(simulator())
                }
                Err(error) => Err(error.into()),
            },
        }
    }

    fn device(&mut self) -> &mut dyn Device {
        match self {
            Self::Simulator(simulator) => simulator.as_mut(),
            Self::Gpu(gpu) => gpu,
        }
    }

    fn arch(&self) -> &'static str {
        match self {
            Self::Simulator(_) => "sm_80",
            Self::Gpu(gpu) => gpu.arch(),
        }
    }
}

/// Adds what only the command line knows: file names and flags.
fn explain(failure: &Failure, options: &Options) -> String {
    let file = options.file.display();
    match failure.downcast_ref() {
        Some(Error::Ptx(_)) if options.plan.is_some() => format!("{file}:{failure}"),
        Some(Error::Ptx(_)) => format!("<PTX of {file}>:{failure}"),
        Some(Error::Memory { .. }) => format!("{failure}\nnote: --memory-limit sets the limit"),
        Some(Error::Simulator(ptx_sim::Error::InstructionLimit { .. }) | Error::TripLimit(_)) => {
            format!("{failure}\nnote: --instruction-limit sets the limit")
        }
        Some(Error::InterpreterLimit(text)) if text.contains(" steps") => {
            format!("{failure}\nnote: --step-limit sets the limit")
        }
        _ => failure.to_string(),
    }
}

/// Prints to standard output or, if the tensors go there, to standard error.
fn print(text: &str, options: &Options) -> Result<(), Error> {
    if options.outputs.iter().any(|path| path == "-" || path == "/dev/stdout") {
        text.lines().for_each(note);
        return Ok(());
    }
    ignore_closed_pipe(write_file(Path::new("-"), |out| out.write_all(text.as_bytes())).map_err(Error::File))
}

/// A reader that stops early, as `head` does, has what it wanted.
fn ignore_closed_pipe(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(Error::File(error)) if error.is_broken_pipe() => Ok(()),
        other => other,
    }
}

/// Unlike `eprintln!`, does not panic when standard error is closed.
fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
