//! Reads the fields of TableGen records. A field that is absent, unset or of another type reads as empty.

use tblgen::{Record, TypedInit};

pub(super) trait Fields<'a>: Copy {
    /// The name of the `def`, unless it has none.
    fn own_name(self) -> Option<&'a str>;
    fn init(self, field: &str) -> Option<TypedInit<'a>>;

    fn text(self, field: &str) -> &'a str {
        self.init(field).and_then(|init| init.try_into().ok()).unwrap_or("")
    }

    fn flag(self, field: &str) -> bool {
        matches!(self.init(field), Some(TypedInit::Bit(bit)) if bit.as_literal() == Some(true))
    }

    fn number(self, field: &str) -> i64 {
        if let Some(TypedInit::Int(number)) = self.init(field) { number.try_into().unwrap_or(0) } else { 0 }
    }

    fn record(self, field: &str) -> Option<Record<'a>> {
        as_record(self.init(field)?)
    }

    fn list(self, field: &str) -> Vec<TypedInit<'a>> {
        if let Some(TypedInit::List(list)) = self.init(field) { list.iter().collect() } else { Vec::new() }
    }

    fn records(self, field: &str) -> Vec<Record<'a>> {
        self.list(field).into_iter().filter_map(as_record).collect()
    }

    fn texts(self, field: &str) -> Vec<&'a str> {
        self.list(field).into_iter().filter_map(|init| init.try_into().ok()).collect()
    }

    /// The arguments of a dag, with their names.
    fn dag(self, field: &str) -> Vec<(Option<&'a str>, TypedInit<'a>)> {
        let Some(TypedInit::Dag(dag)) = self.init(field) else { return Vec::new() };
        let argument = |index| (dag.name(index).filter(|name| !name.is_empty()), dag.get(index));
        (0..dag.num_args()).map(argument).map(|(name, init)| (name, init.unwrap_or(TypedInit::Invalid))).collect()
    }
}

impl<'a> Fields<'a> for Record<'a> {
    fn own_name(self) -> Option<&'a str> {
        self.name().ok().filter(|_| !self.anonymous())
    }

    fn init(self, field: &str) -> Option<TypedInit<'a>> {
        self.value(field).ok().map(|value| value.init)
    }
}

pub(super) fn as_record(init: TypedInit<'_>) -> Option<Record<'_>> {
    init.as_def().ok().map(Record::from)
}
