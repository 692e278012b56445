//! A dialect's own types, attributes and enums.

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use tblgen::Record;

use super::records::{Fields, as_record};
use super::{Reader, cpp, dialect_of, docs, qualified_name};
use crate::model::{Attribute, Case, Enum, Header, Parametric, Storage};
use crate::names::{Names, field_name, item_name, starting_with_letter};

/// The enums of ptxir's own dialects that others use.
const SHIPPED: &[(&str, &str)] =
    &[("arith.fastmath", "ptxir_dialects::arith::FastMath"), ("arith.overflow", "ptxir_dialects::arith::Overflow")];

/// The keywords of an `EnumInfo`. Cases are named after them, as in ptxir's own dialects.
pub(super) fn cases(info: Record) -> Vec<Case> {
    let mut names = Names::default();
    let case = |case: Record| {
        let keyword = case.text("str");
        let is_flag = info.subclass_of("BitEnumBase");
        let source = if keyword.contains(char::is_alphanumeric) { keyword } else { case.text("symbol") };
        let name = if is_flag { source.to_shouty_snake_case() } else { source.to_upper_camel_case() };
        let rust_name = names.fresh(&starting_with_letter(name, "N"));
        let (symbol, value) = (case.text("symbol").to_owned(), case.number("value") as u64);
        Case { symbol, rust_name, keyword: keyword.to_owned(), value }
    };
    info.records("enumerants").into_iter().map(case).collect()
}

impl<'a> Reader<'a> {
    /// The Rust path of a type, an attribute or an enum. Another dialect's is in a module beside this one.
    pub(super) fn path_of(&mut self, definition: Record<'a>) -> Option<String> {
        if let Some(name) = self.declared.get(&definition) {
            return Some(name.clone());
        }
        let info = definition.record("enum").unwrap_or(definition);
        let name = item_name(info.text(if info.subclass_of("EnumInfo") { "className" } else { "cppClassName" }));
        if let Some(other) = dialect_of(definition).filter(|&dialect| dialect != self.record) {
            let shipped = SHIPPED.iter().find(|(name, _)| *name == qualified_name(definition));
            let beside = || format!("super::{}::{name}", field_name(other.text("name")));
            return (other.text("name") != "builtin").then(|| shipped.map_or_else(beside, |found| found.1.to_owned()));
        }
        let name = self.names.fresh(&name);
        self.declared.insert(definition, name.clone());
        if definition.subclass_of("EnumInfo") {
            // It belongs to no dialect, so it is declared where it is used.
            let (place, docs) = (self.place(info), docs(info));
            let header = Header { name: format!("{}.{name}", self.dialect.name), rust_name: name.clone(), docs, place };
            self.declare_enum(header, info, Storage::Integer(info.number("bitwidth")));
        }
        Some(name)
    }

    fn declare_enum(&mut self, header: Header, info: Record<'a>, storage: Storage) {
        let separator = info.subclass_of("BitEnumBase").then(|| info.text("separator").to_owned());
        let mut kept: Vec<Case> = Vec::new();
        for case in cases(info) {
            match kept.iter().find(|known| known.value == case.value && separator.is_none()) {
                Some(known) => self.gap(format!("the keyword `{}`, which repeats `{}`", case.keyword, known.keyword)),
                None => kept.push(case),
            }
        }
        let has_groups = separator.is_some() && kept.iter().any(|case| case.value.count_ones() > 1);
        if has_groups && !info.flag("printBitEnumPrimaryGroups") {
            self.gap(format!("MLIR's way to print `{}`, which is without the names of groups", header.rust_name));
        }
        self.dialect.enums.push(Enum { header, storage, cases: kept, separator });
    }

    pub(super) fn definition(&mut self, record: Record<'a>) {
        let rust_name = self.path_of(record).expect("the dialect's own definitions have names");
        let header = self.header(record, rust_name);
        for declared in super::traits::flattened(record.records("traits")) {
            self.gap(super::traits::description(declared));
        }
        if let Some(info) = record.record("enum") {
            let storage = match cpp::one_line(record.text("assemblyFormat")).as_str() {
                "$value" => Storage::Bare,
                "`<` $value `>`" => Storage::Bracketed,
                other => {
                    self.gap(format!("its assembly format \"{other}\": it is spelled <keyword>"));
                    Storage::Bracketed
                }
            };
            return self.declare_enum(header, info, storage);
        }
        let parameters = record.dag("parameters").into_iter().enumerate();
        let params: Vec<_> = parameters
            .map(|(position, (name, init))| {
                let name = name.map_or_else(|| format!("param{position}"), str::to_owned);
                match as_record(init) {
                    Some(parameter) => self.parameter(name, parameter),
                    None => self.value_of_cpp_type(name, init.try_into().unwrap_or(""), ""),
                }
            })
            .collect();
        let syntax = self.parametric_format(record.text("assemblyFormat"), &params);
        self.dialect.parametrics.push(Parametric { header, is_type: record.subclass_of("TypeDef"), params, syntax });
    }

    fn parameter(&mut self, name: String, record: Record<'a>) -> Attribute {
        if record.subclass_of("AttributeSelfTypeParameter") {
            self.gap(format!("a type of its own: `{name}` is a parameter like the others"));
            return self.value_of_cpp_type(name, record.text("cppType"), "");
        }
        let is_stock = record.subclass_of("StringRefParameter") || record.subclass_of("EnumParameter");
        let has_cpp_syntax = !is_stock && ["parser", "printer"].iter().any(|field| !record.text(field).is_empty());
        if has_cpp_syntax {
            self.gap(format!("the C++ parser and printer of `{name}`"));
        }
        let mut param = match record.subclass_of("Constraint") {
            true => self.constrained_parameter(name, record),
            false => self.value_of_cpp_type(name, record.text("cppType"), record.text("defaultValue")),
        };
        param.can_be_spelled &= !has_cpp_syntax;
        param
    }
}
