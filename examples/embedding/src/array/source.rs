//! Reads the language's source text, and builds its IR with the typed builders.
//!
//! ```text
//! program   = ("input" NAME "[" extents "]")* (NAME "=" sum | "output" sum)*
//! sum       = product (("+" | "-") product)*
//! product   = atom (("*" | "/") atom)*
//! atom      = NUMBER | NAME | "(" sum ")" | ("sum" | "max" | "transpose") "(" sum ")"
//! ```

use std::collections::HashMap;
use std::iter::Peekable;

use ptxir_core::builtin::Module;
use ptxir_core::{Builder, Diagnostic, Ir, Location, NESTING_LIMIT, Result, Type, Value, View};
use ptxir_dialects::func::Func;

use super::{Array, Fill, Operator, Reduce, Transpose, Zip, shape_of};

/// The operators, from the loosest to the tightest.
const LEVELS: [[(&str, Operator); 2]; 2] =
    [[("+", Operator::Add), ("-", Operator::Sub)], [("*", Operator::Mul), ("/", Operator::Div)]];

/// A verified module whose function `main` takes the inputs and returns the outputs.
pub fn read(ir: &mut Ir, name: &str, source: &str) -> Result<Module> {
    let file = ir.ident(name);
    let start = Location::file(file, 1, 1);
    let source = source.trim_start_matches('\u{feff}');
    let lines = source.lines().zip(1..).map(|(line, number)| (line.split('#').next().unwrap_or(line), number));
    let tokens = lines.flat_map(|(line, number)| {
        words(line).map(move |(at, word)| (word, Location::file(file, number, at as u32 + 1)))
    });
    let mut reader =
        Reader { tokens: tokens.collect::<Vec<_>>().into_iter().peekable(), last: start, names: HashMap::new() };

    let (names, types) = reader.inputs(ir)?;
    let module = Module::create(ir, start);
    let (body, mut outcome) = (module.block(ir), Ok(()));
    Func::define(&mut Builder::at_end(ir, body, start), "main", &types, |b, arguments| {
        reader.names.extend(names.into_iter().zip(arguments.iter().copied()));
        let mut outputs = Vec::new();
        outcome = reader.statements(b, &mut outputs);
        outputs
    });
    outcome.and_then(|()| ptxir_core::verify(ir, module.op())).map(|()| module)
}

/// The names, numbers and single marks of a line, each with its offset.
fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_wordy = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let mut end = 0;
    std::iter::from_fn(move || {
        let rest = line[end..].trim_start();
        let (start, first) = (line.len() - rest.len(), rest.chars().next()?);
        end =
            start + if is_wordy(first) { rest.find(|c| !is_wordy(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        Some((start, &line[start..end]))
    })
}

struct Reader<'a> {
    tokens: Peekable<std::vec::IntoIter<(&'a str, Location)>>,
    /// Where the last token was.
    last: Location,
    names: HashMap<&'a str, Value>,
}

impl<'a> Reader<'a> {
    fn inputs(&mut self, ir: &Ir) -> Result<(Vec<&'a str>, Vec<Type>)> {
        let (mut names, mut types) = (Vec::new(), Vec::new());
        while self.eat("input") {
            names.push(self.next()?);
            self.expect("[")?;
            let mut shape = Vec::new();
            while !self.eat("]") {
                if !shape.is_empty() {
                    self.expect(",")?;
                }
                shape.push(self.next()?.parse().map_err(|_| self.error("expected an extent"))?);
            }
            types.push(Array::get(ir, &shape).ty());
        }
        Ok((names, types))
    }

    fn statements(&mut self, b: &mut Builder, outputs: &mut Vec<Value>) -> Result<()> {
        while let Ok(name) = self.next() {
            if name == "output" {
                outputs.push(self.expression(b, 0, 0)?);
            } else {
                self.expect("=")?;
                let value = self.expression(b, 0, 0)?;
                self.names.insert(name, value);
            }
        }
        Ok(())
    }

    fn expression(&mut self, b: &mut Builder, level: usize, depth: usize) -> Result<Value> {
        let Some(operators) = LEVELS.get(level) else { return self.atom(b, depth) };
        let mut lhs = self.expression(b, level + 1, depth)?;
        while let Some(&(_, operator)) = operators.iter().find(|(mark, _)| self.eat(mark)) {
            let (place, rhs) = (self.last, self.expression(b, level + 1, depth)?);
            b.set_current_location(place);
            lhs = Zip::create(b, operator, lhs, rhs);
        }
        Ok(lhs)
    }

    fn atom(&mut self, b: &mut Builder, depth: usize) -> Result<Value> {
        let (word, place) = (self.next()?, self.last);
        if !["(", "sum", "max", "transpose"].contains(&word) {
            b.set_current_location(place);
            let named = self.names.get(word).copied();
            let number = || Some(Fill::emit(b, word.parse().ok()?, Array::get(b, &[]).ty()));
            return named.or_else(number).ok_or_else(|| self.error(format!("'{word}' is no number and no known name")));
        }
        if depth == NESTING_LIMIT {
            return Err(self.error("this is nested too deeply"));
        }
        if word != "(" {
            self.expect("(")?;
        }
        let inner = self.expression(b, 0, depth + 1)?;
        self.expect(")")?;
        b.set_current_location(place);
        match word {
            "(" => Ok(inner),
            "transpose" => Ok(Transpose::emit(b, inner)),
            _ if shape_of(b, inner).is_empty() => {
                Err(Diagnostic::error(place, "a single number has no axis to reduce"))
            }
            _ => Ok(Reduce::emit(b, inner, if word == "sum" { Operator::Add } else { Operator::Max })),
        }
    }

    fn next(&mut self) -> Result<&'a str> {
        let (word, place) = self.tokens.next().ok_or_else(|| self.error("expected more after this"))?;
        self.last = place;
        Ok(word)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.tokens.peek().is_some_and(|&(word, _)| word == wanted) && self.next().is_ok()
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.next()? == wanted { Ok(()) } else { Err(self.error(format!("expected '{wanted}'"))) }
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.last, message)
    }
}
