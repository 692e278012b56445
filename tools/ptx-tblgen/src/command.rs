//! What the command line asks for.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ptx_tblgen::{Dialect, Difference};

/// The dialects that ptxir shares with MLIR, and their files under `mlir/`.
const UPSTREAM: &[(&str, &[&str])] = &[
    ("builtin", &["IR/BuiltinOps.td"]),
    ("func", &["Dialect/Func/IR/FuncOps.td"]),
    ("arith", &["Dialect/Arith/IR/ArithOps.td"]),
    ("math", &["Dialect/Math/IR/MathOps.td"]),
    ("cf", &["Dialect/ControlFlow/IR/ControlFlowOps.td"]),
    ("scf", &["Dialect/SCF/IR/SCFOps.td"]),
    ("memref", &["Dialect/MemRef/IR/MemRefOps.td"]),
    ("affine", &["Dialect/Affine/IR/AffineOps.td"]),
    ("tensor", &["Dialect/Tensor/IR/TensorOps.td"]),
    (
        "linalg",
        &[
            "Dialect/Linalg/IR/LinalgOps.td",
            "Dialect/Linalg/IR/LinalgStructuredOps.td",
            "Dialect/Linalg/IR/LinalgRelayoutOps.td",
        ],
    ),
];

/// Differences that are meant: how the op's name and the difference start, and why.
const INTENDED: &[(&str, &str, &str)] = &[
    ("tensor.yield", "has operands: [Variadic]", "it also ends the bodies of tensor.map_reduce"),
    ("tensor.yield", "has the parents", "it also ends the bodies of tensor.map_reduce"),
    ("linalg.winograd_", "has `NoEffects`", "it takes only tensors"),
    ("linalg.elementwise", "has `indexing_maps` optional", "its custom form fills them in"),
];

/// Turns a TableGen (ODS) dialect into ptxir declarations. What it has to leave out is listed on standard error.
#[derive(Parser)]
#[command(name = "ptx-tblgen", version)]
struct Options {
    /// The dialect's .td files: paths, or names under an include directory
    #[arg(required_unless_present = "check")]
    files: Vec<PathBuf>,
    /// Look for files here, before MLIR's own headers
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// The dialect to take, if the files have ops of several
    #[arg(long, value_name = "NAME")]
    dialect: Option<String>,
    /// Write the Rust here instead of to standard output
    #[arg(short, value_name = "FILE", conflicts_with = "check")]
    output: Option<PathBuf>,
    /// Compare ptxir's declarations with the files, or without files, with MLIR's for all the dialects that both have
    #[arg(long)]
    check: bool,
}

pub(crate) fn run() -> Result<ExitCode, Box<dyn Error>> {
    let options = match Options::try_parse() {
        Ok(options) => options,
        Err(message) => {
            message.print()?;
            return Ok(if message.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS });
        }
    };
    if options.check {
        return check(&options);
    }
    let dialect = Dialect::read(&options.files, &options.include_dirs, options.dialect.as_deref())?;
    match &options.output {
        Some(path) if options.files.iter().any(|file| same_file::is_same_file(file, path).unwrap_or(false)) => {
            return Err(format!("the output '{}' is also an input", path.display()).into());
        }
        Some(path) => std::fs::write(path, dialect.to_rust())
            .map_err(|cause| format!("cannot write '{}': {cause}", path.display()))?,
        None => std::io::stdout().write_all(dialect.to_rust().as_bytes())?,
    }
    dialect.gaps().iter().try_for_each(|gap| writeln!(std::io::stderr(), "{gap}"))?;
    Ok(ExitCode::SUCCESS)
}

fn check(options: &Options) -> Result<ExitCode, Box<dyn Error>> {
    let wanted = options.dialect.as_deref();
    let upstream = UPSTREAM.iter().filter(|(name, _)| wanted.is_none_or(|wanted| wanted == *name));
    let under_mlir = |files: &[&str]| files.iter().map(|file| PathBuf::from("mlir").join(file)).collect();
    let sources: Vec<(Vec<PathBuf>, _)> = match options.files.is_empty() {
        true => upstream.map(|(name, files)| (under_mlir(files), Some(*name))).collect(),
        false => vec![(options.files.clone(), wanted)],
    };
    if sources.is_empty() {
        let names: Vec<_> = UPSTREAM.iter().map(|(name, _)| *name).collect();
        return Err(ptx_tblgen::Error::WhichDialect(names.join(", ")).into());
    }
    let ctx = ptxir_dialects::context();
    let (mut out, mut status) = (std::io::stdout().lock(), ExitCode::SUCCESS);
    for (files, name) in sources {
        let dialect = Dialect::read(&files, &options.include_dirs, name)?;
        let mut unintended = 0;
        for Difference { place, subject, what, .. } in dialect.compare(&ctx) {
            match INTENDED.iter().find(|known| subject.starts_with(known.0) && what.starts_with(known.1)) {
                Some((.., reason)) => writeln!(out, "{place}: note: '{subject}' {what}; {reason}")?,
                None => {
                    writeln!(out, "{place}: error: '{subject}' {what}")?;
                    unintended += 1;
                }
            }
        }
        let ours =
            ctx.registry().ops().map(|def| def.name).filter(|name| name.split('.').next() == Some(dialect.name()));
        let extra: Vec<_> = ours.filter(|&name| dialect.ops().all(|known| known != name)).collect();
        let extra = if extra.is_empty() { String::new() } else { format!("; not in TableGen: {}", extra.join(", ")) };
        writeln!(out, "{}: {} ops, {unintended} errors{extra}", dialect.name(), dialect.ops().count())?;
        if unintended > 0 {
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
