//! Runs lit tests under `cargo test`, without LLVM or Python.
//!
//! A test is a `.mlir` file whose `RUN:` lines are bash commands. They may use `%s` (the file), `%S` (its folder), `%t`
//! (a scratch path), `not`, and the suite's tools. Files in a folder named `Inputs` are not tests.
//!
//! To use it, add this crate with the feature `runner` to `[dev-dependencies]`, and a `[[test]]` with `harness = false`:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     ptxir_lit_tests::Suite::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lit")).run()
//! }
//! ```

#![cfg(feature = "runner")]

mod filecheck;
mod script;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::{Arc, OnceLock};

use libtest_mimic::{Arguments, Failed, Trial};
use walkdir::WalkDir;

/// A folder of lit tests, and the programs that they run.
pub struct Suite {
    folder: PathBuf,
    /// This test program, which also stands in for FileCheck.
    filecheck: PathBuf,
    tools: Vec<Tool>,
}

/// A binary of the workspace, which is built when the first test needs it.
struct Tool {
    name: String,
    built: OnceLock<Result<(), String>>,
}

impl Suite {
    /// The tests under `folder`. They can run the binaries of the test's own package.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let filecheck = std::env::current_exe().expect("a test knows its own path");
        Self { folder: folder.into(), filecheck, tools: Vec::new() }
    }

    /// Lets tests run the binary of another package of the workspace, which has this name.
    #[must_use]
    pub fn tool(mut self, name: &str) -> Self {
        self.tools.push(Tool { name: name.to_owned(), built: OnceLock::new() });
        self
    }

    /// Runs the tests that the command line selects: the `main` of a test with `harness = false`.
    pub fn run(self) -> ExitCode {
        if std::env::var_os("PTXIR_AS_FILECHECK").is_some() {
            return filecheck::filecheck_main();
        }
        let suite = Arc::new(self);
        let entries = WalkDir::new(&suite.folder).sort_by_file_name().into_iter();
        let trials = entries
            .filter_entry(|entry| entry.file_name() != "Inputs")
            .map(|entry| entry.expect("the folder of tests is readable").into_path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "mlir"))
            .map(|path| {
                let suite = Arc::clone(&suite);
                let name = path.strip_prefix(&suite.folder).unwrap_or(&path).display().to_string();
                Trial::test(name, move || suite.run_file(&path))
            });
        libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
    }

    fn run_file(&self, path: &Path) -> Result<(), Failed> {
        let scratch = tempfile::tempdir()?;
        let lines = script::run_lines(&std::fs::read_to_string(path)?, path, &scratch.path().join("t"))?;
        for tool in self.tools.iter().filter(|tool| lines.iter().any(|line| line.command.contains(&tool.name))) {
            tool.built.get_or_init(|| self.build(&tool.name)).clone()?;
        }
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::iter::once(self.binaries().to_owned()).chain(std::env::split_paths(&inherited));
        let search_path = std::env::join_paths(folders)?;
        for line in lines {
            let mut shell = Command::new("bash");
            shell.arg("-c").arg(format!("{}\n{}", script::PRELUDE, line.command));
            let output =
                shell.env("PATH", &search_path).env("FILECHECK", &self.filecheck).current_dir(&scratch).output()?;
            if !output.status.success() {
                let (stdout, stderr) =
                    (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
                let place = format!("{}:{}", path.display(), line.number);
                return Err(format!("{place}: {}\n$ {}\n{stdout}{stderr}", output.status, line.command).into());
            }
        }
        Ok(())
    }

    /// The folder in which Cargo puts this profile's binaries.
    fn binaries(&self) -> &Path {
        self.filecheck.ancestors().nth(2).expect("a test lies in the folder `deps` of its profile")
    }

    /// Cargo builds no other package's binary for a test, so the test asks for it.
    fn build(&self, package: &str) -> Result<(), String> {
        let binaries = self.binaries();
        let profile = binaries.file_name().filter(|&folder| folder != "debug").unwrap_or("dev".as_ref());
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.args(["build", "--quiet", "--package", package, "--profile"]).arg(profile);
        cargo.arg("--target-dir").arg(binaries.parent().unwrap_or(binaries)).current_dir(&self.folder);
        match cargo.output() {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => Err(format!("cannot build {package}:\n{}", String::from_utf8_lossy(&output.stderr))),
            Err(cause) => Err(format!("cannot run cargo: {cause}")),
        }
    }
}
