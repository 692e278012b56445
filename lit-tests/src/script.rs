//! The commands in a test file.

use std::path::Path;

/// What each command can count on. `not` passes a clean failure only: 101 is a panic, and from 126 up the program did
/// not start or was killed.
pub(crate) const PRELUDE: &str = r#"set -o pipefail
FileCheck() { PTXIR_AS_FILECHECK=1 "$FILECHECK" "$@"; }
not() { "$@"; local status=$?; (( status > 0 && status < 126 && status != 101 )); }"#;

pub(crate) struct RunLine {
    pub(crate) number: usize,
    pub(crate) command: String,
}

/// The `RUN:` lines, joined where they end in a backslash, with paths filled in.
pub(crate) fn run_lines(text: &str, file: &Path, scratch: &Path) -> Result<Vec<RunLine>, &'static str> {
    let (mut lines, mut continues) = (Vec::<RunLine>::new(), false);
    for (line, number) in text.lines().zip(1..) {
        let Some((_, command)) = line.split_once("RUN:") else { continue };
        let command = command.trim();
        let expanded = substitute(command.strip_suffix('\\').unwrap_or(command), file, scratch);
        match lines.last_mut().filter(|_| continues) {
            Some(last) => last.command += &format!(" {expanded}"),
            None => lines.push(RunLine { number, command: expanded }),
        }
        continues = command.ends_with('\\');
    }
    match (lines.is_empty(), continues) {
        (true, _) => Err("the test has no RUN line"),
        (_, true) => Err("the last RUN line ends in a backslash"),
        _ => Ok(lines),
    }
}

fn substitute(command: &str, file: &Path, scratch: &Path) -> String {
    // A backslash keeps a path one word, and unlike quotes it costs nothing in the usual path that needs none.
    let escape = |path: &Path| -> String {
        let is_plain = |character: char| character.is_alphanumeric() || "/._-+".contains(character);
        path.to_string_lossy().chars().flat_map(|c| (!is_plain(c)).then_some('\\').into_iter().chain([c])).collect()
    };
    let (mut expanded, mut rest) = (String::new(), command);
    while let Some((before, after)) = rest.split_once('%') {
        let (value, length) = match after.chars().next() {
            Some('s') => (escape(file), 1),
            Some('S' | 'p') => (escape(file.parent().unwrap_or(file)), 1),
            Some('t') => (escape(scratch), 1),
            next => ("%".to_owned(), usize::from(next == Some('%'))),
        };
        expanded += &(before.to_owned() + &value);
        rest = &after[length..];
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(text: &str) -> Result<Vec<String>, &'static str> {
        let lines = run_lines(text, Path::new("/my tests/a.mlir"), Path::new("/tmp/t"))?;
        Ok(lines.into_iter().map(|line| line.command).collect())
    }

    #[test]
    fn lines_are_joined_and_paths_filled_in() {
        let found = commands("// RUN: a %s\\\r\n// RUN: | b %S/x\nother\n// RUN: c %t.ptx %%s %0\n").unwrap();
        assert_eq!(found, [r"a /my\ tests/a.mlir | b /my\ tests/x", "c /tmp/t.ptx %s %0"]);
    }

    #[test]
    fn a_test_that_would_run_nothing_is_refused() {
        assert!(commands("// CHECK: a\n").is_err());
        assert!(commands("// RUN: a \\\n").is_err());
    }
}
