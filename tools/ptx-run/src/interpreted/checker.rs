//! Finding the pass that changes what a program computes.

use ptxir_backend::plan::Tensors;
use ptxir_core::{Diagnostic, Ir, Op, Result, Type, View};
use ptxir_dialects::func::Func;
use ptxir_dialects::interpreter::{Datum, FaultKind, Interpreter, Outcome, Tolerance, sample_arguments};
use ptxir_dialects::ptx::Entry;
use ptxir_passes::PassManager;

use super::public_functions;
use super::signature::Signature;
use crate::{Error, Simulator};

/// How many seeds are tried for each of a function's two samples. A program may refuse some by its assertions.
const ATTEMPTS: u64 = 3;

/// The tolerance of a module that computes in each type, loosest first.
const TOLERANCES: [(Type, f64); 4] = [(Type::BF16, 5e-2), (Type::F16, 1e-2), (Type::F32, 1e-4), (Type::F64, 1e-10)];

/// What a [`Checker`] runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The function. By default it is `main`, or else every public one.
    pub entry: Option<String>,
    /// Its inputs. By default there are two seeded samples.
    pub inputs: Option<Tensors>,
    /// The relative tolerance for floats. By default it follows from the narrowest float type in the module.
    pub tolerance: Option<f64>,
}

/// Runs a module after each pass, and names the first pass that changes what it computes.
///
/// IR runs on the interpreter, and on the simulator once its kernels are PTX. A stage that neither can run is passed
/// over with a warning, and its pass shares the blame for the next difference.
pub struct Checker {
    samples: Vec<Sample>,
    tolerance: Tolerance,
}

struct Sample {
    function: String,
    /// Where its arguments came from, for messages.
    origin: String,
    arguments: Vec<Datum>,
    /// What the last stage that ran made of them.
    expected: Outcome,
    /// A kernel takes many more steps than the op that it came from, but a pass that passes this made an endless loop.
    step_limit: u64,
    /// The passes that changed the module since that stage.
    suspects: Vec<&'static str>,
}

/// Why a stage gave no outcome.
enum Stop {
    Unsupported(Diagnostic),
    Fault(Diagnostic),
    Limit(Diagnostic),
}

impl Stop {
    fn into_cause(self) -> Diagnostic {
        let (Self::Unsupported(cause) | Self::Fault(cause) | Self::Limit(cause)) = self;
        cause
    }
}

impl Checker {
    /// Runs a verified module as it is before any pass. It fails if no function can be run.
    pub fn new(ir: &mut Ir, module: Op, options: &CheckOptions) -> Result<Self> {
        let wanted = options.entry.as_deref().unwrap_or("main");
        let functions: Vec<Func> = match find(ir, module, wanted) {
            None if options.entry.is_none() => public_functions(ir, module).collect(),
            found => found.into_iter().collect(),
        };
        let (mut samples, mut refusals) = (Vec::new(), Vec::new());
        for func in functions {
            match draw_samples(ir, module, func, options.inputs.as_ref()) {
                Ok(drawn) => samples.extend(drawn),
                Err(cause) => {
                    let message = format!("cannot check '{}', which does not run before any pass", func.sym_name(ir));
                    refusals.push(because(Diagnostic::error(ir.location(func), message), cause));
                }
            }
        }
        if samples.is_empty() {
            let nothing =
                || Diagnostic::error(ir.location(module), format!("there is no function '{wanted}' to check"));
            return Err(refusals.into_iter().next().unwrap_or_else(nothing));
        }
        refusals.into_iter().for_each(|refusal| warn(ir, refusal));
        let has = |ty| ir.walk(module).flat_map(|op| ir.operands(op)).any(|&x| ir.ty(x).element_or_self(ir) == ty);
        let by_type = || TOLERANCES.iter().find(|(ty, _)| has(*ty)).map_or(0.0, |(_, tolerance)| *tolerance);
        Ok(Self { samples, tolerance: Tolerance::Relative(options.tolerance.unwrap_or_else(by_type)) })
    }

    /// Runs `pipeline` on the module one pass at a time, each by `run`, and checks after each that changed it.
    pub fn run(
        &mut self,
        pipeline: &PassManager,
        ir: &mut Ir,
        module: Op,
        mut run: impl FnMut(&PassManager, &mut Ir) -> Result<()>,
    ) -> Result<()> {
        for (pass, alone) in pipeline.split() {
            let revision = ir.revision();
            run(&alone, ir)?;
            if ir.revision() != revision {
                // A function that is no longer public need not keep its meaning, nor exist.
                let public: Vec<&str> = public_functions(ir, module).map(|func| func.sym_name(ir)).collect();
                let is_replaced = |sample: &Sample| !public.is_empty() && !public.contains(&&*sample.function);
                if !self.samples.iter().all(is_replaced) {
                    self.samples.retain(|sample| !is_replaced(sample));
                }
                self.check(pass, ir, module)?;
            }
        }
        Ok(())
    }

    fn check(&mut self, pass: &'static str, ir: &mut Ir, module: Op) -> Result<()> {
        let mut warning = None;
        for sample in &mut self.samples {
            sample.suspects.push(pass);
            let Sample { function, origin, suspects, .. } = &*sample;
            let place = find(ir, module, function).map_or(ir.location(module), |func| ir.location(func));
            let blame = |what: String| {
                let subject = if suspects.len() == 1 { "pass" } else { "one of the passes" };
                Diagnostic::error(place, format!("{subject} '{}' {what}", suspects.join("', '")))
            };
            match execute(ir, module, function, &sample.arguments, sample.step_limit, Some(&sample.expected)) {
                Ok(outcome) => {
                    if let Some(difference) = sample.expected.difference(&outcome, self.tolerance) {
                        return Err(blame(format!("changed what '{function}' computes from {origin}: {difference}")));
                    }
                    (sample.expected, sample.suspects) = (outcome, Vec::new());
                }
                Err(Stop::Fault(cause) | Stop::Limit(cause)) => {
                    return Err(because(blame(format!("made '{function}' fail on {origin}")), cause));
                }
                Err(Stop::Unsupported(cause)) => {
                    let message = format!("cannot run '{function}' after pass '{pass}'");
                    warning =
                        warning.or((suspects.len() == 1).then(|| because(Diagnostic::error(place, message), cause)));
                }
            }
        }
        warning.into_iter().for_each(|warning| warn(ir, warning));
        Ok(())
    }
}

fn find(ir: &Ir, module: Op, name: &str) -> Option<Func> {
    ptxir_backend::hosts(ir, module).into_iter().find(|func| func.sym_name(ir) == name)
}

fn because(diagnostic: Diagnostic, cause: Diagnostic) -> Diagnostic {
    let mut diagnostic = diagnostic.with_note(cause.location, cause.message);
    diagnostic.notes.extend(cause.notes);
    diagnostic
}

fn warn(ir: &mut Ir, mut diagnostic: Diagnostic) {
    diagnostic.severity = ptxir_core::Severity::Warning;
    ir.report(diagnostic);
}

fn located(ir: &Ir, func: Func, error: &Error) -> Diagnostic {
    Diagnostic::error(ir.location(func), error.to_string().trim_start_matches("error: "))
}

fn draw_samples(ir: &Ir, module: Op, func: Func, inputs: Option<&Tensors>) -> Result<Vec<Sample>> {
    let function = func.sym_name(ir);
    let sample = |origin: String, arguments: Vec<Datum>| {
        let expected = execute(ir, module, function, &arguments, Interpreter::STEP_LIMIT, None)?;
        let step_limit = expected.steps.saturating_mul(1000).saturating_add(100_000_000);
        Ok(Sample { function: function.to_owned(), origin, arguments, expected, step_limit, suspects: Vec::new() })
    };
    if let Some(inputs) = inputs {
        let arguments = Signature::of(ir, func)?.arguments(ir, inputs).map_err(|error| located(ir, func, &error))?;
        return Ok(vec![sample("the given inputs".to_owned(), arguments).map_err(Stop::into_cause)?]);
    }
    let (mut samples, mut fault) = (Vec::new(), None);
    // Even and odd seeds give different kinds of numbers.
    for parity in [0, 1] {
        for seed in (parity..2 * ATTEMPTS).step_by(2) {
            let arguments =
                sample_arguments(ir, func.signature(ir).0, seed).map_err(|fault| fault.at(ir, func.op()))?;
            match sample(format!("sample {seed}"), arguments) {
                Ok(sample) => samples.push(sample),
                Err(Stop::Fault(cause)) => {
                    fault.get_or_insert(cause);
                    continue;
                }
                Err(stop) => return Err(stop.into_cause()),
            }
            break;
        }
    }
    fault.filter(|_| samples.is_empty()).map_or(Ok(samples), Err)
}

fn execute(
    ir: &Ir,
    module: Op,
    function: &str,
    arguments: &[Datum],
    step_limit: u64,
    expected: Option<&Outcome>,
) -> Result<Outcome, Stop> {
    if let Some(func) = find(ir, module, function).filter(|_| ir.children(module).any(|op| ir.is::<Entry>(op))) {
        return simulate(ir, module, func, arguments, expected);
    }
    let outcome = Interpreter::new(ir, module).with_step_limit(step_limit).call(function, arguments);
    outcome.map_err(|fault| match fault.kind() {
        FaultKind::Unsupported | FaultKind::Arguments => Stop::Unsupported(fault.into()),
        FaultKind::Limit => Stop::Limit(fault.into()),
        _ => Stop::Fault(fault.into()),
    })
}

fn simulate(ir: &Ir, module: Op, func: Func, arguments: &[Datum], expected: Option<&Outcome>) -> Result<Outcome, Stop> {
    if public_functions(ir, module).next() != Some(func) {
        return Err(Stop::Unsupported(ir.error(func, "is not the function that the launch plan runs")));
    }
    let program = ptxir_backend::assemble(ir, module).map_err(Stop::Unsupported)?;
    let signature = Signature::of(ir, func).map_err(Stop::Unsupported)?;
    let outputs =
        signature.input_tensors(arguments).and_then(|inputs| crate::run(&mut Simulator::new(), &program, &inputs));
    outputs.and_then(|outputs| signature.outcome(ir, arguments, &outputs)).map_err(|error| {
        let has_poison = |datum: &Datum| datum.elements().any(|element| matches!(element, Datum::Poison));
        match error {
            Error::Unwritten { .. } if expected.is_some_and(|expected| expected.results.iter().any(has_poison)) => {
                Stop::Unsupported(located(ir, func, &error))
            }
            Error::Memory { .. } => Stop::Unsupported(located(ir, func, &error)),
            _ => Stop::Fault(located(ir, func, &error)),
        }
    })
}
