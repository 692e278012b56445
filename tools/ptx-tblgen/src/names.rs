//! Rust names for what TableGen names.

use std::collections::HashSet;

use heck::{ToSnakeCase, ToUpperCamelCase};

/// Rust's keywords, and the names that the declaration macros use themselves.
const TAKEN_BY_FIELDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct \
    super trait true try type typeof unsafe unsized use virtual where while yield \
    attr build builder cast ctx def emit get op params ty";

/// What a generated file imports or uses from the prelude.
const TAKEN_BY_ITEMS: &str = "Attr AttrClass AttrKind AttrSyntax Box Context Dialect Effect EffectKind Effects Err \
    FloatKind Ir None Ok Op Option Registry Result Self Signedness Some String Type TypeKind UnitAttr Vec";

pub(crate) fn field_name(name: &str) -> String {
    let snake = starting_with_letter(name.to_snake_case(), "n");
    if TAKEN_BY_FIELDS.split(' ').any(|taken| taken == snake) { snake + "_" } else { snake }
}

pub(crate) fn starting_with_letter(name: String, prefix: &str) -> String {
    let name: String = name.chars().filter(char::is_ascii).collect();
    if name.starts_with(char::is_alphabetic) { name } else { format!("{prefix}{name}") }
}

/// A name that is upper camel case already keeps its capitals.
pub(crate) fn item_name(name: &str) -> String {
    let is_camel = name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphanumeric);
    starting_with_letter(if is_camel { name.to_owned() } else { name.to_upper_camel_case() }, "N")
}

/// The names in one scope.
#[derive(Default)]
pub(crate) struct Names(HashSet<String>);

impl Names {
    /// The name, with a number after it if it is taken.
    pub(crate) fn fresh(&mut self, name: &str) -> String {
        let mut candidates = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}{number}")));
        candidates.find(|name| name != "Self" && self.0.insert(name.clone())).expect("the numbers do not end")
    }

    pub(crate) fn of_file() -> Self {
        Self(TAKEN_BY_ITEMS.split(' ').map(str::to_owned).collect())
    }
}
