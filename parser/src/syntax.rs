//! The interfaces by which an op shapes its own text.

use ptxir_core::{Ir, Op, OpState, Result, Value, View};

use crate::{OpParser, OpPrinter};

type PrintFn = dyn Fn(Op, &Ir, &mut OpPrinter) + Send + Sync;

/// A hand-written custom form: all that follows the op's name. It takes the place of an assembly format.
pub struct Syntax {
    pub(crate) parse: fn(&mut OpParser, &mut OpState) -> Result<()>,
    pub(crate) print: Box<PrintFn>,
    pub(crate) suits: fn(Op, &Ir) -> bool,
}

impl Syntax {
    /// `parse` fills in a state that has the op's name, location and default properties. `print` is given only ops that
    /// verify, and writes the space after the name itself.
    pub fn new<V: View>(
        parse: fn(&mut OpParser, &mut OpState) -> Result<()>,
        print: fn(V, &Ir, &mut OpPrinter),
    ) -> Self {
        Self { parse, print: Box::new(move |op, ir, printer| print(V::unchecked(op), ir, printer)), suits: |_, _| true }
    }

    /// Keeps the form for the ops that pass `suits`. Others, of which it would lose something, print in generic form.
    #[must_use]
    pub fn only_if(self, suits: fn(Op, &Ir) -> bool) -> Self {
        Self { suits, ..self }
    }
}

type ResultNameFn = dyn Fn(Op, &Ir, usize, &mut String) + Send + Sync;

/// Names an op's results in custom forms: `%cst`, `%c0_i32`. The printer makes the names valid and unique.
pub struct ResultNames(pub(crate) Box<ResultNameFn>);

impl ResultNames {
    /// `name` appends the name of result number N, or nothing to leave it in the group of the result before it.
    pub fn new<V: View>(name: fn(V, &Ir, usize, &mut String)) -> Self {
        Self(Box::new(move |op, ir, index, out| name(V::unchecked(op), ir, index, out)))
    }

    /// The same names for every op of a kind, one for each of its first results.
    pub fn fixed(names: &'static [&'static str]) -> Self {
        Self(Box::new(move |_, _, index, out| out.extend(names.get(index).copied())))
    }
}

type ArgumentNameFn = dyn Fn(Op, &Ir, Value, usize, &mut String) + Send + Sync;

/// Names the arguments of the entry blocks of an op's regions in custom forms: `%in`, `%out`.
pub struct ArgumentNames(pub(crate) Box<ArgumentNameFn>);

impl ArgumentNames {
    /// `name` is given an argument and its position, and appends its name, or nothing for `%argN`.
    pub fn new<V: View>(name: fn(V, &Ir, Value, usize, &mut String)) -> Self {
        Self(Box::new(move |op, ir, value, index, out| name(V::unchecked(op), ir, value, index, out)))
    }
}

/// What encloses a comma-separated list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delimiter {
    /// Nothing.
    None,
    /// `(...)`
    Paren,
    /// `[...]`
    Square,
    /// `<...>`
    Angle,
    /// `{...}`
    Braces,
    /// `(...)`, or nothing for an empty list.
    OptionalParen,
    /// `[...]`, or nothing for an empty list.
    OptionalSquare,
}

impl Delimiter {
    #[inline]
    pub(crate) fn brackets(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::None => None,
            Self::Paren | Self::OptionalParen => Some(("(", ")")),
            Self::Square | Self::OptionalSquare => Some(("[", "]")),
            Self::Angle => Some(("<", ">")),
            Self::Braces => Some(("{", "}")),
        }
    }

    #[inline]
    pub(crate) fn is_optional(self) -> bool {
        matches!(self, Self::OptionalParen | Self::OptionalSquare)
    }
}
