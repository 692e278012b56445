//! Checking diagnostics against `expected-error @+1 {{text}}` comments.

use std::collections::BTreeMap;

use ptxir_core::{Context, Diagnostic, Location};
use regex_lite::Regex;

use crate::input::Part;
use crate::options::Strictness;

const COMMENT: &str =
    r"expected-(error|note|remark|warning)(-re)? *(?:@([+-][0-9]+|above|below|unknown))? *\{\{(.*)\}\}$";

struct Expectation<'a> {
    severity: &'a str,
    text: &'a str,
    /// What `text` stands for in an `expected-error-re`.
    pattern: Option<Regex>,
    comment: Location,
    is_met: bool,
}

/// The expectations of each line; `None` stands for diagnostics without a place.
type Expectations<'a> = BTreeMap<Option<i64>, Vec<Expectation<'a>>>;

/// An error for each diagnostic or note that the part does not expect, and for each expectation that none meets.
pub(crate) fn mismatches(
    ctx: &Context,
    file: &str,
    part: Part,
    diagnostics: &[Diagnostic],
    strictness: Strictness,
) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    let mut expectations = read(ctx, file, part, &mut faults);
    for diagnostic in diagnostics.iter().flat_map(|main| std::iter::once(main).chain(&main.notes)) {
        let (severity, message) = (diagnostic.severity.name(), &diagnostic.message);
        let position = diagnostic.location.position(ctx);
        let is_in_file = position.is_none_or(|(name, ..)| name.as_str(ctx) == file);
        let candidates = expectations.get_mut(&position.map(|(_, line, _)| line.into())).filter(|_| is_in_file);
        let fitting = candidates.into_iter().flatten().filter(|expected| {
            expected.severity == severity
                && expected.pattern.as_ref().map_or(message.contains(expected.text), |regex| regex.is_match(message))
        });
        match fitting.min_by_key(|expected| expected.is_met) {
            Some(expected) => expected.is_met = true,
            None if strictness == Strictness::OnlyExpected => {}
            None => faults.push(Diagnostic::error(diagnostic.location, format!("unexpected {severity}: {message}"))),
        }
    }
    for Expectation { severity, text, comment, .. } in expectations.values().flatten().filter(|e| !e.is_met) {
        faults.push(Diagnostic::error(*comment, format!("expected {severity} \"{text}\" was not produced")));
    }
    faults
}

fn read<'a>(ctx: &Context, file: &str, part: Part<'a>, faults: &mut Vec<Diagnostic>) -> Expectations<'a> {
    let syntax = Regex::new(COMMENT).expect("the expression is valid");
    let mut expectations = Expectations::new();
    // `@above` and `@below` mean the nearest line that has no expectation itself.
    let (mut last_plain_line, mut waiting) = (0, Vec::new());
    for (text, number) in part.text.lines().zip(part.first_line..) {
        let line = i64::from(number);
        let Some(found) = text.contains("expected-").then(|| syntax.captures(text.trim_end())).flatten() else {
            last_plain_line = line;
            if !waiting.is_empty() {
                expectations.entry(Some(line)).or_default().append(&mut waiting);
            }
            continue;
        };
        let group = |index| found.get(index).map_or("", |group| group.as_str());
        let column = found.get(0).map_or(0, |whole| whole.start()) + 1;
        let comment = Location::file(ctx.ident(file), number, column as u32);
        let Ok(pattern) = found.get(2).map(|_| compile(group(4))).transpose() else {
            faults.push(Diagnostic::error(comment, "invalid regular expression between '{{' and '}}'"));
            continue;
        };
        let list = match group(3) {
            "" => expectations.entry(Some(line)).or_default(),
            "unknown" => expectations.entry(None).or_default(),
            "above" => expectations.entry(Some(last_plain_line)).or_default(),
            "below" => &mut waiting,
            offset => expectations.entry(Some(line.saturating_add(offset.parse().unwrap_or(i64::MAX)))).or_default(),
        };
        list.push(Expectation { severity: group(1), text: group(4), pattern, comment, is_met: false });
    }
    expectations.entry(Some(i64::MAX)).or_default().append(&mut waiting);
    expectations
}

/// Text in which only the parts between `{{` and `}}` are regular expressions.
fn compile(mut text: &str) -> Result<Regex, ()> {
    let mut source = String::new();
    while let Some((literal, rest)) = text.split_once("{{") {
        let (expression, rest) = rest.split_once("}}").ok_or(())?;
        source += &format!("{}({expression})", regex_lite::escape(literal));
        text = rest;
    }
    Regex::new(&(source + &regex_lite::escape(text))).map_err(drop)
}
