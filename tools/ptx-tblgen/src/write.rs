//! Writes a dialect as Rust.

use std::fmt::Write;

use ptxir_core::definition::Arity;

use crate::model::*;
use crate::names::field_name;

const IMPORTS: &str = "#[allow(unused_imports)]
use ptxir_core::{
    Attr, AttrKind, Context, Dialect, FloatKind, Ir, Op, Registry, Signedness, Type, TypeKind,
    constraints::{self, AttrClass, AttrSyntax, OrUnit, UnitAttr},
    interfaces::{Effect, EffectKind, Effects},
};
";

/// Appends a line to a `String`, which cannot fail.
macro_rules! line {
    ($out:expr, $($text:tt)*) => { _ = writeln!($out, $($text)*) };
}

pub(crate) fn dialect(dialect: &Dialect) -> String {
    let mut out = String::new();
    for op in &dialect.ops {
        declaration(&mut out, dialect, "op", &op.header, &op_sections(op));
    }
    for Parametric { header, is_type, params, syntax } in &dialect.parametrics {
        let sections =
            [fields("params", params.iter().map(attribute)), syntax.as_ref().map(|text| format!("syntax: {text:?}"))];
        declaration(&mut out, dialect, if *is_type { "ty" } else { "attr" }, header, &sections);
    }
    dialect.enums.iter().for_each(|declared| enumeration(&mut out, dialect, declared));
    dialect.type_classes.iter().for_each(|class| type_class(&mut out, class));
    dialect.attr_classes.iter().for_each(|class| attr_class(&mut out, class));
    dialect.short_types.iter().for_each(|(name, path)| short_type(&mut out, name, path));
    for function in include_str!("support.rs").split("\n\n").filter_map(|text| text.strip_prefix("pub(crate) ")) {
        let name = function.trim_start_matches("fn ").split_inclusive('(').next().unwrap_or(function);
        if [" ", "(", "!"].iter().any(|before| out.contains(&format!("{before}{name}"))) {
            line!(out, "\n{}", function.trim_end());
        }
    }
    let banner = "// Written by ptx-tblgen. Each `Lacks` comment is something in the TableGen source that is not here.";
    format!("{banner}\n\n{IMPORTS}{}{out}", register(dialect))
}

fn register(dialect: &Dialect) -> String {
    let mut out = "\n".to_owned();
    let is_declared = |gap: &&Gap| headers(dialect).any(|header| header.name == gap.subject);
    for gap in dialect.gaps.iter().filter(|gap| !is_declared(gap)) {
        line!(out, "// Lacks {} ({}, {}).", gap.what, gap.subject, gap.place);
    }
    docs(&mut out, "", format!("Adds the `{}` dialect to a registry.\n\n{}", dialect.name, dialect.docs).trim());
    line!(out, "pub fn register(registry: &mut Registry) {{\n    registry.dialect(Dialect::new({:?}));", dialect.name);
    for Parametric { header, is_type, .. } in &dialect.parametrics {
        line!(out, "    registry.{}({}::def());", if *is_type { "ty" } else { "attr" }, header.rust_name);
    }
    for declared in dialect.enums.iter().filter(|declared| !matches!(declared.storage, Storage::Integer(_))) {
        line!(out, "    registry.enum_attr({}::def());", declared.header.rust_name);
    }
    dialect.ops.iter().for_each(|op| line!(out, "    registry.op::<{}>();", op.header.rust_name));
    out + "}\n"
}

fn headers(dialect: &Dialect) -> impl Iterator<Item = &Header> {
    let ops = dialect.ops.iter().map(|op| &op.header);
    ops.chain(dialect.parametrics.iter().map(|it| &it.header)).chain(dialect.enums.iter().map(|it| &it.header))
}

/// Doc comments in which rustdoc finds no Rust to run.
fn docs(out: &mut String, indent: &str, text: &str) {
    let mut is_code = false;
    for text in text.lines() {
        let trimmed = text.trim_start();
        let margin = &text[..text.len() - trimmed.len()];
        let is_fence = trimmed.starts_with("```") && !trimmed.trim_start_matches('`').contains('`');
        let margin = if is_code && !is_fence { margin.to_owned() } else { " ".repeat(margin.len().min(3)) };
        let language = if is_fence && !is_code && trimmed.ends_with('`') { "text" } else { "" };
        line!(out, "{}", format!("{indent}/// {margin}{}{language}", trimmed.replace('\r', "")).trim_end());
        is_code ^= is_fence;
    }
}

fn open(out: &mut String, dialect: &Dialect, name_of_macro: &str, header: &Header) {
    line!(out, "\n// {}", header.place);
    for gap in dialect.gaps.iter().filter(|gap| gap.subject == header.name) {
        line!(out, "// Lacks {}.", gap.what);
    }
    line!(out, "ptxir_core::{name_of_macro}! {{");
    docs(out, "    ", if header.docs.is_empty() { &header.name } else { &header.docs });
}

fn declaration(out: &mut String, dialect: &Dialect, name_of_macro: &str, header: &Header, sections: &[Option<String>]) {
    open(out, dialect, name_of_macro, header);
    line!(out, "    {} = {:?} {{", header.rust_name, header.name);
    sections.iter().flatten().for_each(|section| line!(out, "        {section},"));
    line!(out, "    }}\n}}");
}

fn section(name: &str, [open, close]: [&str; 2], items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<_> = items.collect();
    let short = format!("{name}: {open}{}{close}", items.join(", "));
    let long = || {
        let lines: String = items.iter().map(|item| format!("            {item},\n")).collect();
        format!("{name}: {}\n{lines}        {}", open.trim(), close.trim())
    };
    (!items.is_empty()).then(|| if short.len() <= 110 { short } else { long() })
}

fn fields(name: &str, items: impl Iterator<Item = String>) -> Option<String> {
    section(name, ["{ ", " }"], items)
}

fn list(name: &str, items: impl Iterator<Item = String>) -> Option<String> {
    section(name, ["[", "]"], items)
}

fn field(name: &str, arity: Arity, class: &str) -> String {
    let rust_name = field_name(name);
    let head = if rust_name == name { rust_name } else { format!("{rust_name} as {name:?}") };
    match arity {
        Arity::One => format!("{head}: {class}"),
        Arity::Optional => format!("{head}: Option<{class}>"),
        Arity::Variadic => format!("{head}: [{class}]"),
    }
}

fn attribute(attribute: &Attribute) -> String {
    let text = field(&attribute.name, if attribute.optional { Arity::Optional } else { Arity::One }, &attribute.class);
    attribute.default.as_ref().map_or(text.clone(), |value| format!("{text} = {value}"))
}

fn op_sections(op: &Op) -> Vec<Option<String>> {
    let group = |group: &Group| field(&group.name, group.arity, &group.class);
    let arity = |variadic| if variadic { Arity::Variadic } else { Arity::One };
    let rule = |TypeRule { target, source }: &TypeRule| {
        let source = match source {
            TypeSource::Only(OnlyType::Constant(ty)) => ty.clone(),
            TypeSource::Only(OnlyType::Made(ty)) => format!("|ctx| {ty}"),
            TypeSource::Same(from) => field_name(from),
            TypeSource::Derived(function, from) => format!("{function}({})", field_name(from)),
        };
        format!("{}: {source}", field_name(target))
    };
    let verifier = |Likeness { groups, aspect, test }: &Likeness| {
        let positions = |all: &[Group]| Vec::from_iter((0..all.len()).filter(|&at| groups.contains(&all[at].name)));
        let (operands, results) = (positions(&op.operands), positions(&op.results));
        let what = format!("the same {aspect} for {}", groups.join(", "));
        Some(format!(
            "verify: |op: Op, ir| verify_alike(ir, op, (&{operands:?}, &{results:?}), {what:?}, |ctx, a, b| {{\n            {test}\n        }})"
        ))
    };
    let sections = [
        fields("operands", op.operands.iter().map(group)),
        fields("results", op.results.iter().map(group)),
        fields("attributes", op.attributes.iter().map(attribute)),
        fields("regions", op.regions.iter().map(|it| field(&it.name, arity(it.variadic), &format!("{:?}", it.shape)))),
        fields("successors", op.successors.iter().map(|it| field(&it.name, arity(it.variadic), "Block"))),
        list("traits", op.traits.iter().map(|declared| format!("{declared:?}"))),
        fields("types", op.type_rules.iter().map(rule)),
        list("parents", op.parents.iter().map(|parent| format!("{parent:?}"))),
        op.terminator.as_ref().map(|name| format!("terminator: {name:?}")),
        op.syntax.as_ref().map(|text| format!("syntax: {text:?}")),
        effects(op),
    ];
    sections.into_iter().chain(op.likenesses.iter().map(verifier)).collect()
}

/// An op whose effects C++ adds to gets none declared, and so counts as having all.
fn effects(op: &Op) -> Option<String> {
    let mut body = String::new();
    for (kind, on) in &op.effects {
        let position = |groups: &[Group]| groups.iter().position(|group| Some(&group.name) == on.as_ref());
        let values = match (position(&op.operands), position(&op.results)) {
            (Some(group), _) => format!("ir.operand_group(op, {group}).iter().copied()"),
            (_, Some(group)) => format!("ir.result_group(op, {group})"),
            _ => {
                line!(body, "            effects.push(Effect::new(EffectKind::{kind:?}, None));");
                continue;
            }
        };
        line!(body, "            effects.extend({values}.map(|on| Effect::new(EffectKind::{kind:?}, on)));");
    }
    let subject = if body.contains("ir.") { "op, ir" } else { "_, _" };
    let is_complete = !body.is_empty() && !op.has_computed_effects;
    is_complete.then(|| format!("implements: [Effects(|{subject}, effects| {{\n{body}        }})]"))
}

fn enumeration(out: &mut String, dialect: &Dialect, Enum { header, storage, cases, separator }: &Enum) {
    open(out, dialect, if separator.is_some() { "flags_attr" } else { "enum_attr" }, header);
    let storage = match storage {
        Storage::Integer(width) => format!("Integer(Type::I{width})"),
        Storage::Bracketed => "Bracketed".to_owned(),
        Storage::Bare => "Bare".to_owned(),
    };
    let spelling = separator.as_ref().map_or(storage.clone(), |separator| format!("{separator:?}, {storage}"));
    line!(out, "    {} = {:?}, {spelling} {{", header.rust_name, header.name);
    for Case { rust_name, keyword, value, .. } in cases {
        let value = if separator.is_some() { value.to_string() } else { (*value as i64).to_string() };
        line!(out, "        {rust_name} = {keyword:?}: {value},");
    }
    line!(out, "    }}\n}}");
}

fn closure(subject: &str, body: &str) -> String {
    let used =
        |name| if body.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name) { name } else { "_" };
    format!("|{}, {}| {}", used("ctx"), used(subject), body.replace('\n', " "))
}

fn type_class(out: &mut String, TypeClass { name, summary, predicate, constant }: &TypeClass) {
    let test = constant
        .as_ref()
        .map_or_else(|| format!(":\n        {}", closure("ty", &predicate.to_rust())), |ty| format!(" => {ty}"));
    line!(out, "\nptxir_core::type_class! {{\n    pub {name} = {summary:?}{test};\n}}");
}

fn attr_class(out: &mut String, AttrClass { name, summary, predicate, base, syntax }: &AttrClass) {
    let test = predicate.to_rust();
    let (value, read, make) = match base {
        Some((base, value)) => {
            let filter = if test == "true" { String::new() } else { format!(".filter(|_| {test})") };
            let class = format!("<{base} as AttrClass>");
            (
                value.as_str(),
                format!("{class}::read(ctx, attr){filter}"),
                format!("|ctx, value| {class}::make(ctx, value)"),
            )
        }
        None => ("Attr", format!("Some(attr).filter(|_| {test})"), "|_, attr| attr".to_owned()),
    };
    line!(out, "\nptxir_core::attr_class! {{\n    pub {name}: {value} = {summary:?}, {syntax},");
    line!(out, "        {},\n        {make};\n}}", closure("attr", &read));
}

fn short_type(out: &mut String, name: &str, path: &str) {
    line!(
        out,
        "
static {name}: ptxir_parser::Directive = ptxir_parser::Directive::new(
    |parser, arguments| parser.short_type({path}::def()).map(|ty| arguments.set_types(0, &[ty])),
    |arguments, _, printer| _ = printer.short_type(arguments.types(0)[0]),
);"
    );
}
