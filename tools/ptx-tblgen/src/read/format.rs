//! Assembly formats. Most carry over as they are. One that could not read back what it prints is left out.

use std::collections::HashSet;
use std::sync::LazyLock;

use heck::ToShoutySnakeCase;
use ptxir_core::Trait;
use ptxir_core::definition::Arity;
use regex_lite::{Captures, Regex};

use super::Reader;
use crate::model::{Attribute, Group, Op, TypeSource};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| regex(r"`[^`]*`|\$\w+|[\w-]+|\S"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// With single spaces between elements, and none inside a directive's brackets.
fn tidied(format: &str) -> String {
    let mut text = String::new();
    let mut last = "(";
    for token in TOKEN.find_iter(format).map(|token| token.as_str()) {
        let is_call = token == "(" && (last == ">" || last.starts_with(char::is_alphabetic) && !is_bare(last));
        let is_tight = is_call || ["(", "<"].contains(&last) || [")", "<", ">", ",", "^", "?"].contains(&token);
        text += if is_tight { "" } else { " " };
        text += &token.replace('\n', "\\n");
        last = token;
    }
    text
}

/// With the anchor of each group in its first branch.
fn anchored_first(format: &str) -> String {
    const PLAIN: &str = r"(?:`[^`]*`|[^`()^])*";
    regex(&format!(r"\(({PLAIN})\) : \(({PLAIN}\^{PLAIN})\)\?")).replace_all(format, "($2) : ($1)?").into_owned()
}

/// With an optional group for each clause of an `oilist`, anchored on the clause's first field.
fn clauses_in_order(format: &str, op: &Op) -> String {
    const CLAUSES: &str = r"oilist\(((?:`[^`]*`|[\w-]+\([^()]*\)|[^`()])*)\)";
    let may_be_absent = |name: &str| {
        let is_optional = |attribute: &Attribute| attribute.optional || attribute.default.is_some();
        op.operands.iter().any(|group| group.name == name && group.arity != Arity::One)
            || op.attributes.iter().any(|attribute| attribute.name == name && is_optional(attribute))
    };
    let first_field = regex(r" \$(\w+)");
    let group = |clause: &str| {
        let anchor = first_field.captures(clause).filter(|found| may_be_absent(&found[1]))?.get(0)?.end();
        Some(format!("({}^{})?", &clause[..anchor], &clause[anchor..]))
    };
    let expand = |found: &Captures| {
        let groups: Option<Vec<_>> = found[1].split(" | ").map(group).collect();
        groups.map_or(found[0].to_owned(), |groups| groups.join(" "))
    };
    regex(CLAUSES).replace_all(format, expand).into_owned()
}

/// Whether the directive takes no arguments.
fn is_bare(word: &str) -> bool {
    ["attr-dict", "attr-dict-with-keyword", "prop-dict", "operands", "results", "regions", "successors", "params"]
        .contains(&word)
}

fn tokens(format: &str) -> impl Iterator<Item = &str> {
    TOKEN.find_iter(format).map(|token| token.as_str())
}

/// Replaces a directive without arguments by a list of fields.
fn spelled_out<'n>(format: &str, directive: &str, names: impl Iterator<Item = &'n String>, separator: &str) -> String {
    let fields = names.map(|name| format!("${name}")).collect::<Vec<_>>().join(separator);
    let replace = |found: &Captures| if &found[0] == directive { fields.clone() } else { found[0].to_owned() };
    TOKEN.replace_all(format, replace).into_owned()
}

/// Why the format is of no use, if it holds a directive that ptxir lacks or an attribute that would be spelled otherwise.
fn obstacle(format: &str, lacking: &[&str], attributes: &[Attribute]) -> Option<String> {
    let is_spelled =
        |attribute: &&Attribute| tokens(format).any(|token| token.strip_prefix('$') == Some(&attribute.name));
    let directive =
        tokens(format).find(|token| lacking.contains(token)).map(|token| format!("the directive `{token}`"));
    let attribute = attributes.iter().filter(is_spelled).find(|attribute| !attribute.can_be_spelled);
    directive.or(attribute.map(|attribute| format!("MLIR's spelling of `{}`", attribute.name)))
}

impl Reader<'_> {
    pub(super) fn op_format(&mut self, source: &str, op: &Op) -> Option<String> {
        let source = Some(tidied(source)).filter(|source| !source.is_empty())?;
        let mut format = clauses_in_order(&anchored_first(&source), op);
        for attribute in op.attributes.iter().filter(|attribute| attribute.starts_with_space) {
            format = regex(&format!(r"`` (\${}\b)", attribute.name)).replace(&format, "$1").into_owned();
        }
        let format = spelled_out(&format, "regions", op.regions.iter().map(|region| &region.name), " `,` ");
        let format = spelled_out(&format, "successors", op.successors.iter().map(|next| &next.name), " `,` ");
        let index_list = regex(r"custom<DynamicIndexList>\((\$\w+, \$\w+)\)");
        let lacking = ["custom", "oilist", "ref", "prop-dict"];
        let obstacle = obstacle(&index_list.replace_all(&format, ""), &lacking, &op.attributes)
            .or_else(|| untyped(&format, op).map(|name| format!("the C++ that finds the type of `{name}`")));
        self.unless(obstacle, &source)?;
        if tokens(&source).any(|token| token == "oilist") {
            self.gap("the freedom to give the clauses of `oilist` in any order");
        }
        let format = op.groups().fold(format, |format, group| self.with_short_type(format, group));
        Some(index_list.replace_all(&format, "custom<ptxir_parser::INDEX_LIST>($1)").into_owned())
    }

    /// Spells a bare `type($group)` without the type's name where MLIR does.
    fn with_short_type(&mut self, format: String, group: &Group) -> String {
        let bare = regex(&format!(r"(^|[^,] |(?:^| )\()(type\(\${}\))", group.name));
        let Some(path) = group.short_type.as_ref().filter(|_| bare.is_match(&format)) else { return format };
        if group.arity != Arity::One {
            self.gap(format!("the short form of the type of `{}`: it is read and printed in full", group.name));
            return format;
        }
        let directive = format!("SHORT_{}", path.to_shouty_snake_case());
        if self.dialect.short_types.iter().all(|known| known.0 != directive) {
            self.dialect.short_types.push((directive.clone(), path.clone()));
        }
        bare.replace(&format, format!("${{1}}custom<{directive}>($2)")).into_owned()
    }

    pub(super) fn parametric_format(&mut self, source: &str, params: &[Attribute]) -> Option<String> {
        let source = Some(tidied(source)).filter(|source| !source.is_empty())?;
        let listed = spelled_out(&anchored_first(&source), "params", params.iter().map(|param| &param.name), ", ");
        let mut ambiguity = None;
        let mut list = |names: &str, is_keyed: bool| {
            let names: Vec<_> = names.split(", ").map(|name| name.trim_start_matches('$')).collect();
            let item = |(position, name): (usize, &&str)| {
                let comma = if position == 0 { "" } else { "`,` " };
                let key = if is_keyed { format!("`{name}` `=` ") } else { String::new() };
                if !params.iter().any(|param| param.name == *name && param.default.is_some()) {
                    return format!("{comma}{key}${name}");
                }
                // One token must tell whether a group is there, and all but the first start with a comma.
                if position + 1 < names.len() {
                    ambiguity = Some(format!("a way to leave out `{name}` before another parameter"));
                }
                format!("({comma}{key}${name}^)?")
            };
            names.iter().enumerate().map(item).collect::<Vec<_>>().join(" ")
        };
        let lists = regex(r"struct\(([$\w, ]*)\)|\$\w+(?:, \$\w+)+");
        let expand =
            |found: &Captures| list(found.get(1).map_or(&found[0], |names| names.as_str()), found.get(1).is_some());
        let format = lists.replace_all(&listed, expand).into_owned();
        let is_given = |param: &&Attribute| tokens(&format).any(|token| token.strip_prefix('$') == Some(&param.name));
        let missing = params.iter().find(|param| !is_given(param) && param.default.is_none());
        let obstacle = obstacle(&listed, &["custom", "ref"], params)
            .or(obstacle(&format, &["struct"], &[]))
            .or(ambiguity)
            .or(missing.map(|param| format!("a place for `{}`", param.name)));
        self.unless(obstacle, &source)?;
        if tokens(&source).any(|token| token == "struct") {
            self.gap("the freedom to give the keys of `struct` in any order");
        }
        Some(format)
    }

    fn unless(&mut self, obstacle: Option<String>, source: &str) -> Option<()> {
        let Some(obstacle) = obstacle else { return Some(()) };
        self.gap(format!("its assembly format, which needs {obstacle}: {source}"));
        None
    }
}

/// A group whose type neither the format nor a rule gives.
fn untyped<'a>(format: &str, op: &'a Op) -> Option<&'a str> {
    let mut known: HashSet<&str> = op.attributes.iter().map(|attribute| attribute.name.as_str()).collect();
    for found in regex(r"(?:^|[ (])(?:functional-)?type\(([$\w, ]+)\)").captures_iter(format) {
        for argument in found.get(1)?.as_str().split(", ") {
            let groups = match argument {
                "operands" => &op.operands[..],
                "results" => &op.results[..],
                _ => &[],
            };
            known.extend(groups.iter().map(|group| group.name.as_str()).chain(argument.strip_prefix('$')));
        }
    }
    let spelled = known.clone();
    known.extend(op.operands.iter().filter(|group| group.only_type.is_some()).map(|group| group.name.as_str()));
    let sharing = match op {
        _ if op.traits.contains(&Trait::SameType) => op.groups().collect(),
        _ if op.traits.contains(&Trait::SameOperandType) => op.operands.iter().collect(),
        _ => Vec::new(),
    };
    let shared: Vec<_> =
        sharing.iter().skip(1).map(|group| (&group.name, TypeSource::Same(sharing[0].name.clone()))).collect();
    let rules = op.type_rules.iter().map(|rule| (&rule.target, &rule.source));
    let rules: Vec<_> = rules.chain(shared.iter().map(|(target, source)| (*target, source))).collect();
    for _ in 0..rules.len() {
        for &(target, source) in &rules {
            known.insert(match source {
                TypeSource::Same(from) if known.contains(target.as_str()) => from,
                TypeSource::Same(from) | TypeSource::Derived(_, from) if !known.contains(from.as_str()) => continue,
                _ => target,
            });
        }
    }
    // The number of results must show too, unless a list gives it.
    let follows_list = |name: &str| {
        let is_list = |from: &str| op.operands.iter().any(|group| group.name == from && group.arity == Arity::Variadic);
        op.type_rules
            .iter()
            .any(|rule| rule.target == name && matches!(&rule.source, TypeSource::Same(from) if is_list(from)))
    };
    let uncounted = op.results.iter().filter(|group| group.arity != Arity::One);
    let mut uncounted = uncounted.filter(|group| !spelled.contains(group.name.as_str()) && !follows_list(&group.name));
    op.groups().find(|group| !known.contains(group.name.as_str())).or(uncounted.next()).map(|group| group.name.as_str())
}
