//! Tests on a type or an attribute, which can be run or written as Rust.

use ptxir_core::{Context, Type};

use crate::support::{is_attr_named, is_float_named, is_type_named};
use crate::vocabulary::{Phrase, Sort, Subject};

#[derive(Clone, PartialEq)]
pub(crate) enum Predicate {
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
    Not(Box<Predicate>),
    Test(&'static Phrase<bool>),
    /// A measure, a comparison operator and a number.
    Compare(&'static Phrase<Option<i64>>, &'static str, i64),
    /// A test on a type that the subject leads to.
    Of(&'static Phrase<Option<Type>>, Box<Predicate>),
    /// A test on each item of an array.
    Each(Box<Predicate>),
    /// The float type that is spelled so.
    Float(&'static str),
    /// A dialect's type or attribute.
    Named(Sort, String),
    /// C++ without a translation.
    Unknown(String),
}

use Predicate::*;

impl Predicate {
    pub(crate) const TRUE: Self = All(Vec::new());
    const FALSE: Self = Any(Vec::new());

    /// The C++ that has no translation.
    pub(crate) fn unknowns(&self) -> Vec<&str> {
        match self {
            All(parts) | Any(parts) => parts.iter().flat_map(Self::unknowns).collect(),
            Not(inner) | Of(_, inner) | Each(inner) => inner.unknowns(),
            Unknown(cpp) => vec![cpp],
            _ => Vec::new(),
        }
    }

    /// `None` if the answer depends on C++.
    pub(crate) fn holds(&self, ctx: &Context, subject: Subject) -> Option<bool> {
        let (at_most, at_least) = (self.settled(true).run(ctx, subject), self.settled(false).run(ctx, subject));
        (at_most == at_least).then_some(at_most)
    }

    fn run(&self, ctx: &Context, subject: Subject) -> bool {
        match (self, subject) {
            (All(parts), _) => parts.iter().all(|part| part.run(ctx, subject)),
            (Any(parts), _) => parts.iter().any(|part| part.run(ctx, subject)),
            (Not(inner), _) => !inner.run(ctx, subject),
            (Test(test), _) => (test.run)(ctx, subject),
            (Compare(measure, operator, bound), _) => (measure.run)(ctx, subject).is_some_and(|n| match *operator {
                "!=" => n != *bound,
                _ => operator.contains(['<', '=', '>'][(n.cmp(bound) as i8 + 1) as usize]),
            }),
            (Of(step, inner), _) => (step.run)(ctx, subject).is_some_and(|ty| inner.run(ctx, Subject::Type(ty))),
            (Each(inner), Subject::Attr(attr)) => {
                attr.as_array(ctx).is_some_and(|items| items.iter().all(|&item| inner.run(ctx, Subject::Attr(item))))
            }
            (Float(name), Subject::Type(ty)) => is_float_named(ctx, ty, name),
            (Named(_, name), Subject::Type(ty)) => is_type_named(ctx, ty, name),
            (Named(_, name), Subject::Attr(attr)) => is_attr_named(ctx, attr, name),
            _ => false,
        }
    }

    /// Simplified, and with each unknown taking the value that makes the whole accept more if `lenient`, or else less.
    pub(crate) fn settled(&self, lenient: bool) -> Self {
        match self {
            All(parts) | Any(parts) => {
                let is_all = matches!(self, All(_));
                let mut kept = Vec::new();
                for part in parts {
                    let flattened = match (part.settled(lenient), is_all) {
                        (All(inner), true) | (Any(inner), false) => inner,
                        (decisive, _) if decisive == Self::TRUE || decisive == Self::FALSE => return decisive,
                        (other, _) => vec![other],
                    };
                    for part in flattened {
                        kept.extend((!kept.contains(&part)).then_some(part));
                    }
                }
                match kept.len() {
                    1 => kept.remove(0),
                    _ if is_all => All(kept),
                    _ => Any(kept),
                }
            }
            Not(inner) => match inner.settled(!lenient) {
                always if always == Self::TRUE => Self::FALSE,
                never if never == Self::FALSE => Self::TRUE,
                inner => Not(inner.into()),
            },
            // C++ takes a step only after a test has shown that it exists.
            Of(_, inner) | Each(inner) if inner.settled(lenient) == Self::TRUE => Self::TRUE,
            Of(step, inner) => Of(step, inner.settled(lenient).into()),
            Each(inner) => Each(inner.settled(lenient).into()),
            Unknown(_) if lenient => Self::TRUE,
            Unknown(_) => Self::FALSE,
            leaf => leaf.clone(),
        }
    }

    /// An expression of `ctx`, and of `ty` or `attr`. Unknown parts must have been settled.
    pub(crate) fn to_rust(&self) -> String {
        let joined = |parts: &[Self], operator| parts.iter().map(Self::operand).collect::<Vec<_>>().join(operator);
        match self {
            All(parts) if parts.is_empty() => "true".to_owned(),
            Any(parts) if parts.is_empty() => "false".to_owned(),
            All(parts) => joined(parts, " && "),
            Any(parts) => joined(parts, " || "),
            Not(inner) => format!("!({})", inner.to_rust()),
            Test(test) => test.rust.to_owned(),
            Compare(measure, "==", bound) => format!("{} == Some({bound})", measure.rust),
            Compare(measure, operator, bound) => format!("{}.is_some_and(|n| n {operator} {bound})", measure.rust),
            Of(step, inner) => format!("{}.is_some_and(|ty| {})", step.rust, inner.to_rust()),
            Each(inner) => {
                format!("attr.as_array(ctx).is_some_and(|items| items.iter().all(|&attr| {}))", inner.to_rust())
            }
            Float(name) => format!("is_float_named(ctx, ty, {name:?})"),
            Named(Sort::Type, name) => format!("is_type_named(ctx, ty, {name:?})"),
            Named(Sort::Attr, name) => format!("is_attr_named(ctx, attr, {name:?})"),
            Unknown(_) => unreachable!("only settled predicates are written"),
        }
    }

    fn operand(&self) -> String {
        let text = self.to_rust();
        let has_alternatives = matches!(self, Any(_)) || matches!(self, Test(test) if test.rust.contains(") || "));
        if has_alternatives { format!("({text})") } else { text }
    }
}
