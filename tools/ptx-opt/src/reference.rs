//! The reference of dialects and passes, as Markdown that is made from their declarations.

use std::path::Path;

use ptxir_backend::plan::FileError;
use ptxir_core::constraints::AttrSyntax;
use ptxir_core::definition::{Arity, AttributeDef, EnumDef, OpDef, ParametricDef, RegionShape, ValueGroup};
use ptxir_core::{Context, Ident, Registry};
use ptxir_parser::{Syntax, print_attr};
use ptxir_passes::{DeclaredPass, PassRegistry};
use regex_lite::Regex;

use crate::{Error, output};

const BANNER: &str = "<!-- Written by --write-reference. Change the declarations, not this file. -->\n\n";

/// Writes a page for each dialect, one for the passes and an index into `directory`.
pub(crate) fn write(directory: &Path, dialects: Registry, passes: &PassRegistry) -> Result<(), Error> {
    std::fs::create_dir_all(directory).map_err(|cause| Error::Write(FileError::new(directory, cause)))?;
    let ctx = Context::new(dialects);
    let page =
        |name: &str, text: String| output::write(&directory.join(format!("{name}.md")), &format!("{BANNER}{text}"));
    let mut names: Vec<_> = ctx.registry().dialects().iter().map(|dialect| dialect.name).collect();
    names.sort_unstable();
    let mut rows = Vec::new();
    for name in names {
        let is_its = |full: &str| full.split('.').next() == Some(name);
        let mut ops: Vec<_> = ctx.registry().ops().filter(|def| is_its(def.name)).collect();
        ops.sort_unstable_by_key(|def| def.name);
        let registry = ctx.registry();
        let types = registry.types().into_iter().filter(|def| is_its(def.name)).map(|def| parametric(&ctx, "!", def));
        let attrs = registry.attrs().into_iter().filter(|def| is_its(def.name)).map(|def| parametric(&ctx, "#", def));
        let enums = registry.enums().into_iter().filter(|def| is_its(def.name));
        let enums = enums.map(|def| format!("\n## `#{}`\n\n{}.\n", def.name, keywords(def)));
        let sections: String = types.chain(attrs).chain(enums).chain(ops.iter().map(|def| op(&ctx, def))).collect();
        if sections.is_empty() {
            continue;
        }
        page(name, format!("# The `{name}` dialect\n{sections}"))?;
        rows.push([format!("[`{name}`]({name}.md)"), ops.len().to_string()]);
    }
    page("passes", format!("# Passes\n{}", passes.passes().map(|declared| pass(&*declared)).collect::<String>()))?;
    let count = passes.names().count();
    page(
        "README",
        format!(
            "# Reference\n\nThe {count} [passes](passes.md), and the dialects:\n{}",
            table(["Dialect", "Ops"], rows)
        ),
    )
}

/// A doc comment as Markdown. Links to Rust items keep their text.
fn prose(docs: &str) -> String {
    let links = Regex::new(r"\[(`[^`\]]+`)\](\([^)/]*\))?").expect("the pattern is fixed");
    let lines: Vec<_> = docs.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    links.replace_all(lines.join("\n").trim(), "$1").into_owned()
}

fn table<const N: usize>(head: [&str; N], rows: Vec<[String; N]>) -> String {
    let line = |cells: &[String; N]| {
        format!("| {} |\n", cells.each_ref().map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | "))
    };
    let body: String = rows.iter().map(line).collect();
    if rows.is_empty() { body } else { format!("\n| {} |\n|{}\n{body}", head.join(" | "), "---|".repeat(N)) }
}

fn quoted<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ")
}

fn keywords(def: &EnumDef) -> String {
    let how_many = if def.separator.is_some() { "Any of" } else { "One of" };
    format!("{how_many} {}", quoted(def.cases.iter().map(|case| case.0)))
}

fn attribute_row(ctx: &Context, kind: &str, def: &AttributeDef) -> [String; 3] {
    let accepted = match def.constraint.syntax {
        AttrSyntax::Enum(cases) => keywords(cases).replacen("Any", "any", 1).replacen("One", "one", 1),
        _ => def.constraint.summary.to_owned(),
    };
    let default = def.default.map(|make| format!("; `{}` by default", print_attr(ctx, make(ctx))));
    let kind = if def.optional { format!("optional {kind}") } else { kind.to_owned() };
    [format!("`{}`", def.name), kind, accepted + &default.unwrap_or_default()]
}

fn parametric(ctx: &Context, sigil: &str, def: &ParametricDef) -> String {
    let rows = def.params.iter().map(|param| attribute_row(ctx, "parameter", param)).collect();
    format!("\n## `{sigil}{}`\n\n{}\n{}", def.name, prose(def.docs), table(["Name", "Kind", "Accepts"], rows))
}

fn op(ctx: &Context, def: &OpDef) -> String {
    let counted = |kind: &str, arity| match arity {
        Arity::One => kind.to_owned(),
        Arity::Optional => format!("optional {kind}"),
        Arity::Variadic => format!("{kind}s"),
    };
    let row = |name: &str, kind: String, accepted: &str| [format!("`{name}`"), kind, accepted.to_owned()];
    let group = |kind, group: &ValueGroup| row(group.name, counted(kind, group.arity), group.constraint.summary);
    let many = |variadic| if variadic { Arity::Variadic } else { Arity::One };
    let mut rows: Vec<_> = def.operands.iter().map(|operands| group("operand", operands)).collect();
    let written = def.attributes.iter().enumerate().filter(|&(index, _)| Some(index) != def.segment_sizes);
    rows.extend(written.map(|(_, attribute)| attribute_row(ctx, "attribute", attribute)));
    rows.extend(def.results.iter().map(|results| group("result", results)));
    rows.extend(def.regions.iter().map(|region| {
        let shape = match region.shape {
            RegionShape::Block => "one block",
            RegionShape::OptionalBlock => "at most one block",
            RegionShape::Graph => "one block, in which uses may precede definitions",
            _ => "any blocks",
        };
        row(region.name, counted("region", many(region.variadic)), shape)
    }));
    rows.extend(def.successors.iter().map(|next| row(next.name, counted("successor", many(next.variadic)), "a block")));

    let is_hand_written = |name: Ident| ctx.interfaces_of::<Syntax>(name).next().is_some();
    let format = def.syntax.filter(|_| !ctx.registry().find_op(def.name).is_some_and(is_hand_written));
    let format = format.map(|text| text.replace("`\n`", "`\\n`").split_whitespace().collect::<Vec<_>>().join(" "));
    let format = format.map_or(String::new(), |text| format!("\n```\n{} {text}\n```\n", def.name));
    let facts = [
        ("Traits", quoted(def.traits.iter().map(|declared| format!("{declared:?}")))),
        ("Stands in", quoted(def.parents)),
        ("Its blocks end in", quoted(def.terminator)),
    ];
    let facts: Vec<_> =
        facts.iter().filter(|fact| !fact.1.is_empty()).map(|(what, list)| format!("{what}: {list}.")).collect();
    let facts = if facts.is_empty() { String::new() } else { format!("\n{}\n", facts.join(" ")) };
    format!("\n## `{}`\n\n{}\n{format}{}{facts}", def.name, prose(def.docs), table(["Name", "Kind", "Accepts"], rows))
}

fn pass(pass: &dyn DeclaredPass) -> String {
    let info = pass.info();
    let anchor = info.anchor.map_or(String::new(), |def| format!("\nIt runs on `{}`.\n", def().name));
    let row = |(option, default): (&ptxir_passes::OptionInfo, String)| {
        [format!("`{}`", option.name()), quoted(Some(default).filter(|text| !text.is_empty())), prose(option.docs)]
    };
    let options =
        table(["Option", "Default", "Meaning"], info.options.iter().zip(pass.option_values()).map(row).collect());
    format!("\n## `{}`\n\n{}\n{anchor}{options}", info.name, prose(info.docs))
}
