//! Reading and writing pipeline text.

use std::fmt;

use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::{Pair, Pairs};
use ptxir_core::NESTING_LIMIT;

use super::{PassManager, Step};
use crate::pass::AnyPass;
use crate::{OptionInfo, PassRegistry};
use grammar::{Grammar, Rule};

mod grammar {
    #![allow(unreachable_pub, reason = "the derive makes `Rule` public")]

    #[derive(pest_derive::Parser)]
    #[grammar = "manager/pipeline.pest"]
    pub(super) struct Grammar;
}

/// What is wrong with pipeline text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct PipelineError {
    /// What is wrong.
    pub message: String,
    /// Where, in bytes from the start of the text.
    pub offset: usize,
}

type Result<T> = std::result::Result<T, PipelineError>;

fn error<T>(offset: usize, message: impl Into<String>) -> Result<T> {
    Err(PipelineError { message: message.into(), offset })
}

impl PassManager {
    /// Reads a whole pipeline, such as `builtin.module(func.func(cse), inline)`.
    pub fn parse(text: &str, passes: &PassRegistry) -> Result<Self> {
        let steps: Vec<_> = parse(Rule::pipeline, text)?.collect();
        let parts: Vec<_> = steps.iter().flat_map(|step| step.clone().into_inner()).collect();
        match &parts[..] {
            [anchor, nested] if nested.as_rule() == Rule::nested => {
                let mut pipeline = Self::on(anchor.as_str());
                pipeline.read_steps(nested.clone().into_inner(), passes)?;
                Ok(pipeline)
            }
            _ => error(
                0,
                "expected pass pipeline to be wrapped with the anchor operation type, e.g. 'builtin.module(...)'",
            ),
        }
    }

    /// Appends the pass with this name as [`add`](Self::add) does, with options such as `a=1 b=2`.
    pub fn add_by_name(&mut self, name: &str, options: &str, passes: &PassRegistry) -> Result<&mut Self> {
        let mut pass = create(name, 0, passes)?;
        parse(Rule::options, options)?.try_for_each(|option| set_option(&mut *pass, option))?;
        self.add_boxed(pass);
        Ok(self)
    }

    fn read_steps(&mut self, steps: Pairs<Rule>, passes: &PassRegistry) -> Result<()> {
        for step in steps {
            let offset = step.as_span().start();
            let mut parts = step.into_inner();
            let name = parts.next().expect("a step starts with a name").as_str();
            if let Some(nested) = parts.peek().filter(|part| part.as_rule() == Rule::nested) {
                self.nest(name).read_steps(nested.into_inner(), passes)?;
                continue;
            }
            let mut pass = create(name, offset, passes)?;
            parts.try_for_each(|option| set_option(&mut *pass, option))?;
            if let Some(needed) = self.other_anchor(&*pass) {
                let anchor = &self.anchor;
                return error(
                    offset,
                    format!("'{name}' runs on '{needed}', not on '{anchor}'; write '{needed}({name})'"),
                );
            }
            self.steps.push(Step::Pass(pass.into()));
        }
        Ok(())
    }
}

/// The parts of a rule that spans the whole text.
fn parse(rule: Rule, text: &str) -> Result<impl Iterator<Item = Pair<'_, Rule>>> {
    check_brackets(text)?;
    match Grammar::parse(rule, text) {
        Ok(whole) => Ok(whole.flat_map(Pair::into_inner).filter(|part| part.as_rule() != Rule::EOI)),
        Err(failure) => {
            let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = failure.location;
            match text[offset..].chars().next() {
                Some(found) => error(offset, format!("unexpected '{}' in pass pipeline", found.escape_debug())),
                None => error(offset, "unexpected end of pass pipeline"),
            }
        }
    }
}

/// Bounds the grammar's recursion, and names the bracket that is left open. Quoted brackets count towards the limit.
fn check_brackets(text: &str) -> Result<()> {
    let (mut open, mut quote, mut quoted_brackets) = (Vec::new(), None, 0);
    for (offset, character) in text.char_indices() {
        match character {
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            '(' | '{' if quote.is_some() => quoted_brackets += 1,
            '(' | '{' => open.push((offset, character)),
            ')' | '}' if quote.is_none() => drop(open.pop()),
            _ => {}
        }
        if open.len() + quoted_brackets > NESTING_LIMIT {
            return error(offset, format!("pass pipeline is nested deeper than the limit of {NESTING_LIMIT}"));
        }
    }
    match open.pop() {
        Some((offset, bracket)) => error(offset, format!("'{bracket}' in pass pipeline is never closed")),
        None => Ok(()),
    }
}

fn create(name: &str, offset: usize, passes: &PassRegistry) -> Result<Box<dyn AnyPass>> {
    passes.create(name).map_or_else(
        || error(offset, format!("'{name}' does not refer to a registered pass{}", suggest(name, passes.names()))),
        Ok,
    )
}

fn set_option(pass: &mut dyn AnyPass, option: Pair<Rule>) -> Result<()> {
    let (info, offset) = (pass.info(), option.as_span().start());
    let mut parts = option.into_inner().map(|part| part.as_str());
    let (name, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let Some(index) = info.options.iter().position(|option| option.name() == name) else {
        let hint = suggest(name, info.options.iter().map(OptionInfo::name));
        return error(offset, format!("no such option '{name}' for pass '{}'{hint}", info.name));
    };
    pass.set_option(index, value).or_else(|reason| {
        error(offset, format!("invalid value '{value}' for option '{name}' of pass '{}': {reason}", info.name))
    })
}

/// The end of a message about a misspelt name.
pub(super) fn suggest(wrong: &str, known: impl Iterator<Item = impl AsRef<str>>) -> String {
    let scored = known.map(|name| (strsim::osa_distance(wrong, name.as_ref()), name));
    let closest = scored.filter(|(distance, _)| *distance <= wrong.len().div_ceil(3)).min_by_key(|entry| entry.0);
    closest.map(|(_, name)| format!("; did you mean '{}'?", name.as_ref())).unwrap_or_default()
}

impl fmt::Display for PassManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}(", self.anchor)?;
        for (position, step) in self.steps.iter().enumerate() {
            f.write_str(if position == 0 { "" } else { "," })?;
            match step {
                Step::Pass(pass) => write_pass(f, &**pass)?,
                Step::Nested(nested) => nested.fmt(f)?,
            }
        }
        f.write_str(")")
    }
}

fn write_pass(f: &mut fmt::Formatter<'_>, pass: &dyn AnyPass) -> fmt::Result {
    let spell = |(option, value): (&OptionInfo, String)| match option.name() {
        name if value.contains('"') => format!("{name}='{value}'"),
        name if value.contains(|c: char| c.is_whitespace() || "{}()'".contains(c)) => format!("{name}=\"{value}\""),
        name => format!("{name}={value}"),
    };
    let options: Vec<String> = pass.info().options.iter().zip(pass.option_values()).map(spell).collect();
    f.write_str(pass.info().name)?;
    if options.is_empty() { Ok(()) } else { write!(f, "{{{}}}", options.join(" ")) }
}
