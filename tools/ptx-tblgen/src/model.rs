//! A dialect in the terms of ptxir's declarations. Reading TableGen makes it; writing Rust and comparing use it.

use std::fmt;

use ptxir_core::Trait;
use ptxir_core::definition::{Arity, RegionShape};
use ptxir_core::interfaces::EffectKind;

use crate::predicate::Predicate;

/// What TableGen files declare for one dialect.
#[derive(Default)]
pub struct Dialect {
    pub(crate) name: String,
    pub(crate) docs: String,
    pub(crate) ops: Vec<Op>,
    pub(crate) enums: Vec<Enum>,
    pub(crate) parametrics: Vec<Parametric>,
    pub(crate) type_classes: Vec<TypeClass>,
    pub(crate) attr_classes: Vec<AttrClass>,
    /// The directives that read and print a type without its name: the name of each, and the path of its type.
    pub(crate) short_types: Vec<(String, String)>,
    pub(crate) gaps: Vec<Gap>,
}

/// Something that the TableGen files say and the generated Rust does not, mostly because it is written in C++.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// `FILE:LINE:COLUMN` of the definition that it belongs to.
    pub place: String,
    /// The name of that op, type, attribute or dialect.
    pub subject: String,
    /// What is missing.
    pub what: String,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: note: '{}' lacks {}", self.place, self.subject, self.what)
    }
}

/// What every definition has.
#[derive(Default)]
pub(crate) struct Header {
    /// `dialect.name`
    pub(crate) name: String,
    pub(crate) rust_name: String,
    pub(crate) docs: String,
    pub(crate) place: String,
}

#[derive(Default)]
pub(crate) struct Op {
    pub(crate) header: Header,
    pub(crate) operands: Vec<Group>,
    pub(crate) results: Vec<Group>,
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) regions: Vec<Region>,
    pub(crate) successors: Vec<Successor>,
    pub(crate) traits: Vec<Trait>,
    pub(crate) type_rules: Vec<TypeRule>,
    pub(crate) likenesses: Vec<Likeness>,
    /// Each with the operands or results that it is on, if it is known.
    pub(crate) effects: Vec<(EffectKind, Option<String>)>,
    pub(crate) parents: Vec<String>,
    pub(crate) terminator: Option<String>,
    pub(crate) syntax: Option<String>,
    pub(crate) has_segment_sizes: bool,
    /// Whether it refuses more than its constraints say.
    pub(crate) has_verifier: bool,
    /// Whether C++ says what its effects are, or when it may run where it did not.
    pub(crate) has_computed_effects: bool,
}

impl Op {
    pub(crate) fn groups(&self) -> impl Iterator<Item = &Group> {
        self.operands.iter().chain(&self.results)
    }
}

/// Operands or results.
pub(crate) struct Group {
    pub(crate) name: String,
    pub(crate) arity: Arity,
    /// The Rust path of its class.
    pub(crate) class: String,
    pub(crate) predicate: Predicate,
    pub(crate) only_type: Option<OnlyType>,
    /// The Rust path of its type, if MLIR leaves that type's name out of `type($name)`.
    pub(crate) short_type: Option<String>,
}

/// How to get the one type that a constraint accepts.
#[derive(Clone, PartialEq)]
pub(crate) enum OnlyType {
    /// The path of a constant.
    Constant(String),
    /// An expression of `ctx`.
    Made(String),
}

/// An attribute of an op, or a parameter of a type or attribute.
pub(crate) struct Attribute {
    pub(crate) name: String,
    /// The Rust path of its class.
    pub(crate) class: String,
    pub(crate) predicate: Predicate,
    pub(crate) optional: bool,
    /// A Rust expression for a value of the class.
    pub(crate) default: Option<String>,
    /// Whether `$name` in a format spells it as it does in MLIR.
    pub(crate) can_be_spelled: bool,
    /// Whether MLIR prints it with a space of its own in front, as it does the keyword of `#dialect<name keyword>`.
    pub(crate) starts_with_space: bool,
    /// Its keywords, if it is an enum.
    pub(crate) cases: Vec<Case>,
}

pub(crate) struct Region {
    pub(crate) name: String,
    pub(crate) shape: RegionShape,
    pub(crate) variadic: bool,
}

pub(crate) struct Successor {
    pub(crate) name: String,
    pub(crate) variadic: bool,
}

pub(crate) struct TypeRule {
    pub(crate) target: String,
    pub(crate) source: TypeSource,
}

/// Groups whose types must have something in common.
pub(crate) struct Likeness {
    pub(crate) groups: Vec<String>,
    /// What they share, in words.
    pub(crate) aspect: &'static str,
    /// A Rust expression of `ctx` and of two types, `a` and `b`.
    pub(crate) test: &'static str,
}

pub(crate) enum TypeSource {
    Only(OnlyType),
    Same(String),
    /// A function of `support.rs`, and the field that it is applied to.
    Derived(&'static str, String),
}

pub(crate) struct Enum {
    pub(crate) header: Header,
    pub(crate) storage: Storage,
    pub(crate) cases: Vec<Case>,
    /// For a set of flags, what stands between two.
    pub(crate) separator: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Storage {
    /// With this many bits.
    Integer(i64),
    Bracketed,
    Bare,
}

#[derive(Clone)]
pub(crate) struct Case {
    /// Its name in C++.
    pub(crate) symbol: String,
    pub(crate) rust_name: String,
    pub(crate) keyword: String,
    pub(crate) value: u64,
}

/// A dialect's own type or attribute.
pub(crate) struct Parametric {
    pub(crate) header: Header,
    pub(crate) is_type: bool,
    pub(crate) params: Vec<Attribute>,
    pub(crate) syntax: Option<String>,
}

/// A class that ptxir does not have already.
pub(crate) struct TypeClass {
    pub(crate) name: String,
    pub(crate) summary: String,
    pub(crate) predicate: Predicate,
    pub(crate) constant: Option<String>,
}

/// A class that ptxir does not have already.
pub(crate) struct AttrClass {
    pub(crate) name: String,
    pub(crate) summary: String,
    pub(crate) predicate: Predicate,
    /// The class that gives its values and its syntax, with the Rust type of those values.
    pub(crate) base: Option<(String, String)>,
    /// A Rust expression for its `AttrSyntax`.
    pub(crate) syntax: String,
}
