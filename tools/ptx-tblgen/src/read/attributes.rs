//! Finds the class of an op's attribute or property, or of a parameter.

use tblgen::Record;

use super::cpp::{normalized, one_line};
use super::records::Fields;
use super::{Reader, definitions, qualified_name};
use crate::model::{AttrClass, Attribute, Case, OnlyType};
use crate::names::item_name;
use crate::predicate::Predicate;
use crate::vocabulary::{STEPS, Sort};

/// ODS constraints that ptxir has: the name there, the name here, and the Rust type of a value.
const STOCK: &[(&str, &str, &str)] = &[
    ("AnyAttr", "AnyAttr", "Attr"),
    ("TypedAttrInterface", "TypedAttr", "Attr"),
    ("BoolAttr", "BoolAttr", "bool"),
    ("I32Attr", "I32Attr", "i64"),
    ("I64Attr", "I64Attr", "i64"),
    ("IndexAttr", "IndexAttr", "i64"),
    ("StrAttr", "StrAttr", "&'a str"),
    ("SymbolNameAttr", "SymbolNameAttr", "&'a str"),
    ("FlatSymbolRefAttr", "FlatSymbolRefAttr", "&'a str"),
    ("TypeAttr", "TypeAttr", "Type"),
    ("DictionaryAttr", "DictionaryAttr", "&'a [(ptxir_core::Ident, Attr)]"),
    ("AffineMapAttr", "AffineMapAttr", "&'a ptxir_core::affine::AffineMap"),
    ("IntegerSetAttr", "IntegerSetAttr", "&'a ptxir_core::affine::IntegerSet"),
    ("DenseI32ArrayAttr", "DenseI32Array", "&'a [i64]"),
    ("DenseI64ArrayAttr", "DenseI64Array", "&'a [i64]"),
    ("ArrayAttr", "ArrayOf<constraints::AnyAttr>", "&'a [Attr]"),
];

/// A class while it is being worked out.
#[derive(Clone)]
struct Class {
    path: String,
    /// The Rust type of a value.
    value: String,
    /// The type of the numbers that it holds as `Attr`s.
    number_type: Option<String>,
    can_be_spelled: bool,
    starts_with_space: bool,
    cases: Vec<Case>,
}

impl Class {
    fn new(path: String, value: &str) -> Self {
        Self {
            path,
            value: value.to_owned(),
            number_type: None,
            can_be_spelled: true,
            starts_with_space: false,
            cases: Vec::new(),
        }
    }

    fn stock(name: &str) -> Option<Self> {
        let (_, path, value) = STOCK.iter().find(|stock| stock.0 == name)?;
        Some(Self::new(format!("constraints::{path}"), value))
    }

    /// A Rust expression for the value that C++ spells so.
    fn value(&self, cpp: &str) -> Option<String> {
        let text = normalized(cpp);
        let number = text.trim_end_matches(['u', 'U', 'l', 'L', 'f']);
        let is_empty = text == "{}" || text.ends_with(">()") || text.ends_with(">{}") || text.ends_with("Ref()");
        let case = |cpp: &str| {
            let case = self.cases.iter().find(|case| cpp.rsplit("::").next() == Some(&case.symbol))?;
            Some(format!("{}::{}", self.path, case.rust_name))
        };
        Some(match (self.value.as_str(), &self.number_type) {
            _ if !self.cases.is_empty() => text.split('|').map(case).collect::<Option<Vec<_>>>()?.join(" | "),
            ("bool", _) => {
                ["false", "0", "bool()", "true", "1"].iter().position(|&word| word == text)?.ge(&3).to_string()
            }
            ("i64", _) if text.ends_with("()") && !text.contains("::") => "0".to_owned(),
            ("i64", _) => number.parse::<i64>().ok()?.to_string(),
            ("&'a str", _) if is_empty || text == "std::string()" => "\"\"".to_owned(),
            ("&'a str", _) if !cpp.contains('\\') => format!("{:?}", cpp.trim().strip_prefix('"')?.strip_suffix('"')?),
            (list, _) if is_empty && list.starts_with("&'a [") => "&[]".to_owned(),
            ("&'a [i64]", _) => {
                let items = text.split_once('{')?.1.trim_end_matches([')', '}']).split(',');
                format!("&{:?}", items.map(|item| item.parse().ok()).collect::<Option<Vec<i64>>>()?)
            }
            (_, Some(ty)) if ty.contains('F') => format!("ctx.float_attr({ty}, {:?})", number.parse::<f64>().ok()?),
            (_, Some(ty)) => format!("ctx.int_attr({ty}, {})", number.parse::<i64>().ok()?),
            _ => return None,
        })
    }

    fn attribute(self, name: String, predicate: Predicate, optional: bool, default: Option<String>) -> Attribute {
        let Self { path, can_be_spelled, starts_with_space, cases, .. } = self;
        Attribute { name, class: path, predicate, optional, default, can_be_spelled, starts_with_space, cases }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn attribute(&mut self, name: String, record: Record<'a>) -> Attribute {
        let predicate = self.constraint(record, Sort::Attr);
        let class = self.attr_class(&name, record);
        let (optional, cpp) = (record.flag("isOptional"), record.text("defaultValue"));
        let default = if cpp.is_empty() || class.path == "UnitAttr" {
            None
        } else if optional {
            self.gap(format!("the value `{}` that C++ reads when `{name}` is absent", one_line(cpp)));
            None
        } else {
            self.default(&name, &class, cpp)
        };
        let optional = optional || !cpp.is_empty() && default.is_none();
        class.attribute(name, predicate, optional, default)
    }

    fn default(&mut self, name: &str, class: &Class, cpp: &str) -> Option<String> {
        let value = class.value(cpp);
        if value.is_none() {
            self.gap(format!("the C++ default `{}` of `{name}`", one_line(cpp)));
        }
        value
    }

    fn attr_class(&mut self, name: &str, record: Record<'a>) -> Class {
        let base = record.record("baseAttr");
        match base {
            Some(base) if base.record("predicate") == record.record("predicate") => return self.attr_class(name, base),
            _ if record.own_name() == Some("UnitAttr") => return Class::new("UnitAttr".to_owned(), "()"),
            _ => {}
        }
        if let Some(class) = record.own_name().and_then(Class::stock).or_else(|| self.defined_class(record)) {
            return class;
        }
        let base = match base {
            Some(base) => Some(self.attr_class(name, base)),
            None if record.subclass_of("TypeAttrBase") => Class::stock("TypeAttr"),
            None if record.subclass_of("ArrayAttrBase") => Class::stock("ArrayAttr"),
            None if record.subclass_of("StringBasedAttr") => Class::stock("StrAttr"),
            None => None,
        };
        let mut predicate = self.constraint(record, Sort::Attr);
        if let Some(item) = record.record("elementAttr").filter(|item| item.subclass_of("EnumInfo")) {
            let path = self.path_of(item).expect("an enum is declared where it is used");
            return Class::new(format!("constraints::ArrayOf<{path}>"), "&'a [Attr]");
        } else if base.as_ref().is_some_and(|base| !base.cases.is_empty()) {
            // The base class tests for the enum.
            let parts = record.records("attrConstraints").into_iter().map(|part| self.constraint(part, Sort::Attr));
            predicate = Predicate::All(parts.collect());
        }
        self.note_unknowns(name, &predicate);

        // A format leaves out the type of a number, if the constraint tells it.
        let is_number = record.subclass_of("TypedAttrBase");
        let only_type = record.record("valueType").filter(|_| is_number).and_then(|ty| self.only_type(ty));
        let storage = normalized(record.text("storageType"));
        let array_of = storage.strip_prefix("Dense").and_then(|rest| rest.strip_suffix("ArrayAttr"));
        let syntax = match (&only_type, array_of) {
            (Some(OnlyType::Constant(ty)), _) => format!("AttrSyntax::Number({ty})"),
            (_, Some(element @ ("Bool" | "I8" | "I16" | "I32" | "I64" | "F32" | "F64"))) => {
                format!("AttrSyntax::DenseArray(Type::{})", element.replace("Bool", "I1"))
            }
            _ => "AttrSyntax::Full".to_owned(),
        };
        let mut class = self.declare_attr_class(record.own_name(), record.text("summary"), &predicate, base, syntax);
        if let Some(OnlyType::Constant(ty) | OnlyType::Made(ty)) = &only_type {
            class.number_type = Some(ty.clone());
            class.can_be_spelled = matches!(only_type, Some(OnlyType::Constant(_)));
        }
        class
    }

    /// The class of an enum, or of a dialect's attribute.
    fn defined_class(&mut self, record: Record<'a>) -> Option<Class> {
        let is_enum = record.subclass_of("EnumInfo");
        let path = self.path_of(Some(record).filter(|_| is_enum || record.subclass_of("AttrDef"))?)?;
        let mut class = Class::new(path.clone(), &path);
        class.cases = definitions::cases(record.record("enum").unwrap_or(record));
        class.starts_with_space = record.text("assemblyFormat").trim() == "$value" && !class.cases.is_empty();
        // MLIR puts several flags in quotes.
        class.can_be_spelled = !record.flag("printBitEnumQuoted");
        Some(class)
    }

    pub(super) fn note_unknowns(&mut self, name: &str, predicate: &Predicate) {
        predicate.unknowns().into_iter().for_each(|cpp| self.gap(format!("the C++ test `{cpp}` on `{name}`")));
    }

    fn declare_attr_class(
        &mut self,
        name: Option<&str>,
        summary: &str,
        predicate: &Predicate,
        base: Option<Class>,
        syntax: String,
    ) -> Class {
        let (summary, predicate) = (one_line(summary), predicate.settled(true));
        let base_path = base.as_ref().map(|base| (base.path.clone(), base.value.clone()));
        let syntax = match &base {
            Some(base) if syntax == "AttrSyntax::Full" => format!("<{} as AttrClass>::CONSTRAINT.syntax", base.path),
            _ => syntax,
        };
        let is_same = |known: &&AttrClass| {
            (&known.summary, &known.predicate, &known.base, &known.syntax)
                == (&summary, &predicate, &base_path, &syntax)
        };
        let path = self.dialect.attr_classes.iter().find(is_same).map(|known| known.name.clone());
        let path = path.unwrap_or_else(|| {
            let name = self.names.fresh(&class_name(name, &summary));
            self.dialect.attr_classes.push(AttrClass {
                name: name.clone(),
                summary,
                predicate,
                base: base_path,
                syntax,
            });
            name
        });
        match base {
            Some(base) if base.cases.is_empty() => Class { path, ..base },
            Some(base) => Class::new(path, &base.value),
            None => Class::new(path, "Attr"),
        }
    }

    /// A parameter that is given by a type or attribute constraint.
    pub(super) fn constrained_parameter(&mut self, name: String, record: Record<'a>) -> Attribute {
        if !record.subclass_of("TypeConstraint") {
            return Attribute { optional: false, ..self.attribute(name, record) };
        }
        let predicate = held_type(self.constraint(record, Sort::Type));
        self.note_unknowns(&name, &predicate);
        let (summary, base) = (record.text("summary"), Class::stock("TypeAttr"));
        let class = self.declare_attr_class(None, summary, &predicate, base, "AttrSyntax::Full".to_owned());
        class.attribute(name, predicate, false, None)
    }

    /// A property, which is held as the attribute that it converts to.
    pub(super) fn property(&mut self, name: String, record: Record<'a>) -> Attribute {
        let mut base = record;
        let mut optional = false;
        while let Some(inner) = base.record("baseProperty") {
            optional |= base.subclass_of("OptionalProp");
            base = inner;
        }
        self.note_unknowns(&name, &self.property_constraint(record, base));
        let class = match normalized(base.text("storageType")).as_str() {
            _ if base.subclass_of("_cls_UnitProp") => {
                return Class::new("UnitAttr".to_owned(), "()").attribute(name, Predicate::TRUE, true, None);
            }
            _ if base.subclass_of("EnumProp") && !base.subclass_of("EnumPropWithAttrForm") => {
                let class = base.record("enum").and_then(|info| self.defined_class(info));
                class.map(|class| Class { can_be_spelled: !base.subclass_of("NamedEnumProp"), ..class })
            }
            "int32_t" => Class::stock("I32Attr"),
            "int64_t" => Class::stock("I64Attr"),
            "bool" => Class::stock("BoolAttr"),
            "std::string" => Class::stock("StrAttr"),
            "SmallVector<int32_t>" if base.subclass_of("IntArrayProp") => Class::stock("DenseI32ArrayAttr"),
            "SmallVector<int64_t>" if base.subclass_of("IntArrayProp") => Class::stock("DenseI64ArrayAttr"),
            _ => None,
        };
        let class = class.unwrap_or_else(|| self.any_attribute(&name, base.text("storageType")));
        let cpp = record.text("defaultValue");
        let default = if optional || cpp.is_empty() { None } else { self.default(&name, &class, cpp) };
        if optional {
            self.gap(format!("the array that holds `{name}` in MLIR's generic form"));
        }
        let optional = optional || !cpp.is_empty() && default.is_none();
        class.attribute(name, Predicate::Unknown(String::new()), optional, default)
    }

    fn property_constraint(&self, record: Record<'a>, base: Record<'a>) -> Predicate {
        let is_confined = record.subclass_of("ConfinedProp") || base.subclass_of("ConfinedProp");
        if is_confined { Predicate::Unknown(one_line(record.text("summary"))) } else { Predicate::TRUE }
    }

    fn any_attribute(&mut self, name: &str, cpp_type: &str) -> Class {
        self.gap(format!("the C++ type `{}` of `{name}`, which holds any attribute instead", one_line(cpp_type)));
        Class { can_be_spelled: false, ..Class::new("constraints::AnyAttr".to_owned(), "Attr") }
    }

    /// A parameter that is given by its C++ type. One that may be null is `unit` then.
    pub(super) fn value_of_cpp_type(&mut self, name: String, cpp_type: &str, cpp_default: &str) -> Attribute {
        let ty = normalized(cpp_type);
        let inner = ty.strip_prefix("std::optional<").and_then(|inner| inner.strip_suffix('>'));
        let class = self.class_of_cpp_type(&name, inner.unwrap_or(&ty));
        let class = class.unwrap_or_else(|| self.any_attribute(&name, cpp_type));
        let default = normalized(cpp_default);
        let is_null = default == format!("{ty}()") || ["{}", "nullptr", "std::nullopt"].contains(&default.as_str());
        if is_null && (inner.is_some() || class.value(cpp_default).is_none()) {
            let path = format!("OrUnit<{}>", class.path);
            return Class { path, ..class }.attribute(name, Predicate::TRUE, false, Some("None".to_owned()));
        }
        let default = if default.is_empty() { None } else { self.default(&name, &class, cpp_default) };
        class.attribute(name, Predicate::TRUE, false, default)
    }

    fn class_of_cpp_type(&mut self, name: &str, ty: &str) -> Option<Class> {
        let list = ["ArrayRef<", "SmallVector<"].iter().find_map(|list| ty.strip_prefix(list)?.strip_suffix('>'));
        if let Some(item) = list {
            let item = self.class_of_cpp_type(name, item)?;
            let base = Class::new(format!("constraints::ArrayOf<{}>", item.path), "&'a [Attr]");
            let syntax = format!("AttrSyntax::List(&<{} as AttrClass>::CONSTRAINT.syntax)", item.path);
            let summary = format!("list of {}", item.path.rsplit("::").next()?);
            let class = self.declare_attr_class(None, &summary, &Predicate::TRUE, Some(base), syntax);
            return Some(Class { can_be_spelled: item.can_be_spelled, ..class });
        }
        let definition = self.definition_of(ty);
        // Definitions are constants in Rust, so they cannot hold themselves or each other.
        let is_earlier = |&it: &Record<'a>| {
            let is_pending = self.own("AttrDef").contains(&it) && !it.subclass_of("EnumAttr");
            !is_pending || self.dialect.parametrics.iter().any(|known| known.header.name == qualified_name(it))
        };
        let earlier = definition.filter(is_earlier);
        let full = || "AttrSyntax::Full".to_owned();
        match ty {
            "bool" => Class::stock("BoolAttr"),
            "StringRef" | "std::string" => Class::stock("StrAttr"),
            "AffineMap" => Class::stock("AffineMapAttr"),
            "Type" => Class::stock("TypeAttr"),
            "Attribute" => Class::stock("AnyAttr"),
            "int64_t" | "uint64_t" | "size_t" => Class::stock("I64Attr"),
            "float" | "double" | "APFloat" => {
                let test = self.cpp_predicate("isa<FloatAttr>($_self)", Sort::Attr);
                let class = self.declare_attr_class(None, "float", &test, None, "AttrSyntax::Number(Type::F64)".into());
                Some(Class { number_type: Some("Type::F64".to_owned()), ..class })
            }
            _ if let Some((low, high)) = integer_range(ty) => {
                let test = self.cpp_predicate(&format!("$_self.getInt()>={low}&&$_self.getInt()<={high}"), Sort::Attr);
                Some(self.declare_attr_class(None, ty, &test, Class::stock("I64Attr"), full()))
            }
            _ if let Some(class) = earlier.and_then(|definition| self.defined_class(definition)) => {
                Some(Class { can_be_spelled: true, ..class })
            }
            _ if ty.ends_with("Type") || ty.ends_with("Attr") => {
                let is_type = ty.ends_with("Type");
                let test =
                    self.cpp_predicate(&format!("isa<{ty}>($_self)"), if is_type { Sort::Type } else { Sort::Attr });
                self.note_unknowns(name, &test);
                let (test, base) = if is_type { (held_type(test), Class::stock("TypeAttr")) } else { (test, None) };
                let summary = definition.map_or(ty.to_owned(), qualified_name);
                let class = self.declare_attr_class(Some(&format!("{ty}Param")), &summary, &test, base, full());
                // MLIR leaves out the name of a dialect's type where only that one can stand.
                Some(Class { can_be_spelled: definition.is_none(), ..class })
            }
            _ => None,
        }
    }
}

fn held_type(test: Predicate) -> Predicate {
    let step = STEPS.iter().find(|step| step.cpp == [".getValue()"]).expect("the vocabulary has it");
    Predicate::Of(step, test.into())
}

fn integer_range(cpp_type: &str) -> Option<(i64, i64)> {
    let sized = match cpp_type {
        "int" => "int32_t",
        "unsigned" | "unsignedint" => "uint32_t",
        other => other,
    };
    let width: u32 = sized.trim_start_matches('u').strip_prefix("int")?.strip_suffix("_t")?.parse().ok()?;
    let count = 1_i64.checked_shl(width)?;
    Some(if sized.starts_with('u') { (0, count - 1) } else { (-count / 2, count / 2 - 1) })
}

/// The name of a constraint's `def`, or else the first words of its summary.
pub(super) fn class_name(name: Option<&str>, summary: &str) -> String {
    let words: Vec<_> = summary.split(' ').take(7).collect();
    item_name(name.unwrap_or(&words.join(" ")))
}
