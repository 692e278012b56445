//! Turns TableGen records into a [`Dialect`], and notes what it has to leave out.

mod attributes;
mod cpp;
mod definitions;
mod format;
mod ops;
mod records;
mod traits;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use records::Fields;
use tblgen::error::{SourceError, SourceLoc};
use tblgen::{Record, RecordKeeper, TableGenParser};

use crate::Error;
use crate::model::{Dialect, Gap, Header};
use crate::names::Names;

struct Reader<'a> {
    keeper: &'a RecordKeeper<'a>,
    record: Record<'a>,
    dialect: Dialect,
    names: Names,
    /// The Rust names of the definitions that are referred to or declared so far.
    declared: HashMap<Record<'a>, String>,
    /// Types, attributes and enums, by their C++ names without `mlir::`.
    by_cpp_name: Vec<(String, Record<'a>)>,
    /// What gaps are noted against.
    subject: Option<(String, String)>,
}

pub(crate) fn read(files: &[&Path], include_dirs: &[PathBuf], name: Option<&str>) -> Result<Dialect, Error> {
    let mut parser = TableGenParser::new();
    let own_dirs = files.iter().filter_map(|file| file.parent());
    for directory in include_dirs.iter().map(PathBuf::as_path).chain(own_dirs) {
        parser = parser.add_include_directory(&directory.to_string_lossy());
    }
    let includes = files.iter().map(|file| include_line(file, include_dirs)).collect::<Result<String, _>>()?;
    let keeper = parser.add_source(&includes).and_then(TableGenParser::parse).map_err(|_| Error::Syntax)?;

    let record = choose_dialect(&keeper, name)?;
    let dialect = Dialect { name: record.text("name").to_owned(), docs: docs(record), ..Dialect::default() };
    let definitions = derived(&keeper, "AttrOrTypeDef").into_iter().chain(derived(&keeper, "EnumInfo"));
    let by_cpp_name = definitions.map(|definition| (cpp::normalized(definition.text("cppType")), definition)).collect();
    let (names, declared) = (Names::of_file(), HashMap::new());
    let mut reader = Reader { keeper: &keeper, record, dialect, names, declared, by_cpp_name, subject: None };
    reader.dialect();
    Ok(reader.dialect)
}

/// TableGen parses one source, so the files are included in one.
fn include_line(file: &Path, include_dirs: &[PathBuf]) -> Result<String, Error> {
    let mut included = include_dirs.iter().map(|directory| directory.join(file));
    let path = included.find(|path| !file.exists() && path.exists()).unwrap_or(file.to_owned());
    let bytes = std::fs::read(&path).map_err(|cause| Error::Unreadable(file.to_owned(), cause))?;
    if [&b"\xef\xbb\xbf"[..], b"\xff\xfe", b"\xfe\xff"].iter().any(|mark| bytes.starts_with(mark)) {
        return Err(Error::ByteOrderMark(file.to_owned()));
    }
    Ok(format!("include \"{}\"\n", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"")))
}

/// The definitions of a class, in the order of the source.
fn derived<'a>(keeper: &'a RecordKeeper, class: &str) -> Vec<Record<'a>> {
    let mut records: Vec<_> = keeper.all_derived_definitions_if_defined(class).collect();
    records.sort_by_key(|record| record.id());
    records
}

/// The named dialect, or else the only one with ops, or else the last that is defined.
fn choose_dialect<'a>(keeper: &'a RecordKeeper, name: Option<&str>) -> Result<Record<'a>, Error> {
    let (dialects, ops) = (derived(keeper, "Dialect"), derived(keeper, "Op"));
    let is_wanted = |dialect: &&Record| match name {
        Some(name) => dialect.text("name") == name,
        None => ops.iter().any(|&op| dialect_of(op) == Some(**dialect)),
    };
    let names = || dialects.iter().map(|dialect| dialect.text("name")).collect::<Vec<_>>().join(", ");
    match (&dialects.iter().filter(is_wanted).collect::<Vec<_>>()[..], name) {
        ([only], _) => Ok(**only),
        ([], None) => dialects.last().copied().ok_or(Error::NoDialect),
        _ if dialects.is_empty() => Err(Error::NoDialect),
        _ => Err(Error::WhichDialect(names())),
    }
}

fn dialect_of(definition: Record<'_>) -> Option<Record<'_>> {
    definition.record("opDialect").or(definition.record("dialect"))
}

/// `dialect.name` of an op, a type or an attribute.
fn qualified_name(definition: Record) -> String {
    let name = definition.text(if definition.subclass_of("Op") { "opName" } else { "mnemonic" });
    let name = if name.is_empty() { definition.text("cppClassName") } else { name };
    format!("{}.{name}", dialect_of(definition).map_or("", |dialect| dialect.text("name")))
}

fn docs(record: Record) -> String {
    let description = record.text("description").trim_end();
    let indented = description.lines().skip(1).filter(|line| !line.trim().is_empty());
    let margin = indented.map(|line| line.len() - line.trim_ascii_start().len()).min().unwrap_or(0);
    let mut lines = description.lines();
    let first = lines.next().map(str::trim);
    let lines: Vec<_> =
        first.into_iter().chain(lines.map(|line| line.get(margin..).unwrap_or("").trim_end())).collect();
    format!("{}\n\n{}", cpp::one_line(record.text("summary")), lines.join("\n").trim()).trim().to_owned()
}

/// Fields that say that C++ exists, and what it does.
const CPP_FIELDS: &[(&str, &str)] = &[
    ("hasVerifier", "its C++ verifier"),
    ("genVerifyDecl", "its C++ verifier"),
    ("hasRegionVerifier", "its C++ verifier of regions"),
    ("hasFolder", "its C++ fold"),
    ("hasCanonicalizer", "its C++ canonicalization patterns"),
    ("hasCanonicalizeMethod", "its C++ canonicalization patterns"),
    ("hasCustomAssemblyFormat", "its C++ parser and printer"),
    ("builders", "its C++ builders"),
    ("extraClassDeclaration", "the C++ of `extraClassDeclaration`"),
    ("extraClassDefinition", "the C++ of `extraClassDefinition`"),
    ("hasStorageCustomConstructor", "its C++ storage constructor"),
    ("genMnemonicAlias", "its alias in printed files"),
    ("useCustomPropertiesEncoding", "its C++ bytecode encoding"),
    ("hasConstantMaterializer", "its C++ constant materializer"),
    ("hasOperationAttrVerify", "its C++ verifier of attributes on ops"),
    ("hasRegionArgAttrVerify", "its C++ verifier of attributes on arguments"),
    ("hasRegionResultAttrVerify", "its C++ verifier of attributes on results"),
    ("hasOperationInterfaceFallback", "its C++ fallback for interfaces"),
    ("hasNonDefaultDestructor", "its C++ destructor"),
    ("isExtensible", "its extension at run time"),
    ("discardableAttrs", "the C++ accessors of its `discardableAttrs`"),
];

impl<'a> Reader<'a> {
    fn dialect(&mut self) {
        self.subject = Some((self.dialect.name.clone(), self.place(self.record)));
        self.note_cpp_fields(self.record);
        for pattern in derived(self.keeper, "Pattern") {
            self.subject = Some((self.dialect.name.clone(), self.place(pattern)));
            self.gap("a rewrite pattern");
        }
        for definition in self.own("AttrOrTypeDef") {
            self.definition(definition);
        }
        for op in self.own("Op") {
            let op = self.op(op);
            self.dialect.ops.extend(op);
        }
        let namespace = cpp::normalized(self.record.text("cppNamespace"));
        for unused in derived(self.keeper, "EnumInfo") {
            let is_wrapped = derived(self.keeper, "EnumAttr").iter().any(|attr| attr.record("enum") == Some(unused));
            if !is_wrapped && cpp::normalized(unused.text("cppNamespace")) == namespace {
                self.path_of(unused);
            }
        }
    }

    fn own(&self, class: &str) -> Vec<Record<'a>> {
        derived(self.keeper, class).into_iter().filter(|&record| dialect_of(record) == Some(self.record)).collect()
    }

    /// The type, attribute or enum that C++ calls so, with or without its namespaces.
    fn definition_of(&self, cpp_name: &str) -> Option<Record<'a>> {
        let suffix = format!("::{cpp_name}");
        let named = self.by_cpp_name.iter().filter(|(name, _)| name == cpp_name || name.ends_with(&suffix));
        let is_builtin = |record| dialect_of(record).is_some_and(|dialect| dialect.text("name") == "builtin");
        let candidates = named.map(|&(_, record)| record).filter(|&record| !is_builtin(record));
        candidates.min_by_key(|&record| dialect_of(record) != Some(self.record))
    }

    /// `FILE:LINE:COLUMN`. The `tblgen` crate shows a location only as part of a message.
    fn place(&self, record: Record<'a>) -> String {
        let message = SourceError::new(record.source_location(), std::fmt::Error);
        let message = message.add_source_info(self.keeper.source_info()).to_string();
        message.lines().find_map(|line| line.split_once(": error: ")).map_or("?", |(place, _)| place).to_owned()
    }

    /// Starts on a definition.
    fn header(&mut self, record: Record<'a>, rust_name: String) -> Header {
        let (name, place) = (qualified_name(record), self.place(record));
        self.subject = Some((name.clone(), place.clone()));
        self.note_cpp_fields(record);
        Header { name, rust_name, docs: docs(record), place }
    }

    fn note_cpp_fields(&mut self, record: Record<'a>) {
        for (field, what) in CPP_FIELDS {
            let has_items = !record.list(field).is_empty() || !record.dag(field).is_empty();
            if has_items || record.flag(field) || !record.text(field).trim().is_empty() {
                self.gap(*what);
            }
        }
    }

    fn gap(&mut self, what: impl Into<String>) {
        let (subject, place) = self.subject.clone().unwrap_or_default();
        let gap = Gap { place, subject, what: what.into() };
        if !self.dialect.gaps.iter().rev().take_while(|known| known.place == gap.place).any(|known| *known == gap) {
            self.dialect.gaps.push(gap);
        }
    }
}
