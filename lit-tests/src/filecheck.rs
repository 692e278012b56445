//! LLVM's FileCheck command, on litcheck.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use litcheck_filecheck::litcheck::diagnostics::{FileName, SourceLanguage};
use litcheck_filecheck::litcheck::reporting::PrintDiagnostic;
use litcheck_filecheck::{Config, Options, Test};

/// How many lines of the input a failure shows.
const SHOWN_LINES: usize = 200;

/// Matches the input against the CHECK lines of a file.
#[derive(Parser)]
struct Arguments {
    check_file: PathBuf,
    /// Read this in place of standard input
    #[arg(long)]
    input_file: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

/// The `main` of a program that stands in for `FileCheck`.
pub(crate) fn filecheck_main() -> ExitCode {
    let is_long =
        |argument: &str| argument.len() > 3 && argument.starts_with('-') && argument.as_bytes()[1].is_ascii_lowercase();
    let arguments = std::env::args().map(|argument| if is_long(&argument) { format!("-{argument}") } else { argument });
    match check(Arguments::parse_from(arguments)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::FAILURE
        }
    }
}

fn check(Arguments { check_file, input_file, options }: Arguments) -> Result<(), Box<dyn Error>> {
    let checks = std::fs::read_to_string(&check_file)?;
    let input = input_file.map_or_else(|| std::io::read_to_string(std::io::stdin()), std::fs::read_to_string)?;
    let config = Config { options, ..Config::default() };
    let load = |name: String, text: &str| {
        let text = if config.options.strict_whitespace { text.to_owned() } else { collapse_blanks(text) };
        config.source_manager().load(SourceLanguage::Unknown, FileName::from(name), text)
    };
    let mut test = Test::new(load(check_file.display().to_string(), &checks), &config);
    test.verify(load("<input>".to_owned(), &input)).map(drop).map_err(|report| {
        let shown: Vec<&str> = input.lines().take(SHOWN_LINES).collect();
        format!("{}\nThe input starts with:\n{}", PrintDiagnostic::new_without_color(report), shown.join("\n")).into()
    })
}

/// FileCheck reads any run of spaces and tabs as one space, in patterns too; litcheck does not.
fn collapse_blanks(text: &str) -> String {
    let mut characters: Vec<char> = text.replace("\r\n", "\n").replace('\t', " ").chars().collect();
    characters.dedup_by(|a, b| *a == ' ' && *b == ' ');
    characters.into_iter().collect()
}
