//! Assembly formats, as the macros compile them from their strings. The parser and printer interpret them.

use std::any::Any;

/// A part of a declaration, by its position among its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Field {
    /// A group of operands.
    Operand(usize),
    /// A group of results.
    Result(usize),
    /// A declared attribute, or a parameter of a type or attribute.
    Attribute(usize),
    /// A region, or a variadic list of them.
    Region(usize),
    /// A successor, or a variadic list of them.
    Successor(usize),
    /// `operands`: all of them.
    Operands,
    /// `results`: all of them.
    Results,
}

/// One piece of an assembly format.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum FormatElement {
    /// A keyword or punctuation in backticks.
    Literal(&'static str),
    /// `` ` ` ``: a space that the spacing rules would not print.
    Space,
    /// ` `` `: no space where the spacing rules would print one.
    NoSpace,
    /// `` `\n` ``
    Newline,
    /// `$name`, or `operands`.
    Field(Field),
    /// `qualified($name)`: an attribute in full, whatever its constraint's short syntax.
    Qualified(Field),
    /// `type($name)`
    Type(Field),
    /// `functional-type($inputs, $results)`
    FunctionalType(Field, Field),
    /// `attr-dict`: the attributes that the rest of the format does not spell.
    AttrDict,
    /// `attr-dict-with-keyword`
    AttrDictWithKeyword,
    /// `(then ...^)?` or `(then ...^) : (otherwise ...)?`
    Optional {
        /// Printed when the anchor is present; its first element decides in parsing.
        then: &'static [FormatElement],
        /// The position in `then` of the element marked `^`.
        anchor: usize,
        /// What stands in its place otherwise.
        otherwise: &'static [FormatElement],
    },
    /// `custom<PATH>($a, type($b))`
    Custom {
        /// The static at that Rust path: one of the parser crate's directives.
        directive: &'static (dyn Any + Send + Sync),
        /// The fields and types that it reads and prints.
        arguments: &'static [FormatElement],
    },
}
