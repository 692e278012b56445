//! Translates the C++ of ODS constraints: predicates, type builders and ways from one type to another.

use std::sync::LazyLock;

use ptxir_core::FloatKind;
use regex_lite::Regex;
use tblgen::Record;

use super::Reader;
use super::records::Fields;
use crate::model::OnlyType;
use crate::predicate::Predicate;
use crate::vocabulary::{MEASURES, STEPS, Sort, TESTS};

/// What makes one spelling of the many that C++ allows. Calls become methods, so that all is a chain on `$_self`.
static REWRITES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    const CHAIN: &str = r"\$_self(?:\.\w+\(\))*";
    let rules = [
        (r"\s+|/\*.*?\*/".to_owned(), ""),
        (r"(^|[^\w])(?:::)?(?:(?:mlir|llvm)::)+".to_owned(), "$1"),
        (r"(^|[^\w>])::".to_owned(), "$1"),
        (format!(r"\bcast<[\w:]+>\(({CHAIN})\)"), "$1"),
        (format!(r"(^|[^\w.])(isa<[\w:,]+>|getElementTypeOrSelf|getI1SameShape|is_sorted)\(({CHAIN})\)"), "$1$3.$2()"),
        (r"\.asArrayRef\(\)".to_owned(), ""),
        (r"^all_of\(\$_self,(\[&\]\(auto.*)\)$".to_owned(), "$$_self.all_of($1)"),
        (r"\.(is\w*Integer)\((\d+)\)".to_owned(), ".$1()==$2"),
    ];
    rules.into_iter().map(|(pattern, with)| (Regex::new(&pattern).expect("the pattern is fixed"), with)).collect()
});

pub(super) fn normalized(cpp: &str) -> String {
    let mut text = cpp.to_owned();
    loop {
        let rewrite = |text: String, (pattern, with): &(Regex, &str)| pattern.replace_all(&text, *with).into_owned();
        let next = REWRITES.iter().fold(text.clone(), rewrite);
        let next = enclosed(&next).unwrap_or(&next);
        if next == text {
            return text;
        }
        text = next.to_owned();
    }
}

fn is_balanced(text: &str) -> bool {
    let step = |depth: usize, c| match c {
        '(' | '{' => Some(depth + 1),
        ')' | '}' => depth.checked_sub(1),
        _ => Some(depth),
    };
    text.chars().try_fold(0, step) == Some(0)
}

fn enclosed(text: &str) -> Option<&str> {
    text.strip_prefix('(')?.strip_suffix(')').filter(|inner| is_balanced(inner))
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The function of `support.rs` that a `TypesMatchWith` transformer amounts to.
pub(super) fn type_function(cpp: &str) -> Option<&'static str> {
    let chain = normalized(cpp);
    let chain = chain.strip_prefix("$_self")?;
    let step = STEPS.iter().find(|step| step.sort == Sort::Type && step.cpp.contains(&chain))?;
    step.rust.split('(').next()
}

/// `Float8E5M2Type`, `Float32Type` or `F32` as `f8E5M2` or `f32`.
fn float_name(cpp: &str) -> Option<&'static str> {
    let bare = cpp.strip_suffix("Type").unwrap_or(cpp);
    let name = match bare {
        "BFloat16" | "BF16" => "bf16".to_owned(),
        "FloatTF32" | "TF32" => "tf32".to_owned(),
        _ => format!("f{}", bare.strip_prefix("Float").or(bare.strip_prefix('F'))?),
    };
    FloatKind::from_name(&name).map(FloatKind::name)
}

impl<'a> Reader<'a> {
    /// The predicate of a constraint.
    pub(super) fn constraint(&self, constraint: Record<'a>, sort: Sort) -> Predicate {
        constraint.record("predicate").map_or(Predicate::TRUE, |predicate| self.predicate(predicate, sort))
    }

    fn predicate(&self, record: Record<'a>, sort: Sort) -> Predicate {
        let children = record.records("children");
        let all = |sort| children.iter().map(|&child| self.predicate(child, sort)).collect::<Vec<_>>();
        // A lambda's parameter is substituted inside the `Concat` that says what it stands for.
        let about = |subject: &str| match subject.strip_prefix("$_self") {
            Some(chain) => follow(chain, sort, &|rest, sort| rest.is_empty().then(|| Predicate::All(all(sort)))),
            None => subject.chars().all(char::is_alphanumeric).then(|| Predicate::All(all(sort))),
        };
        let translated = match record.record("kind").and_then(Fields::own_name) {
            None => return self.cpp_predicate(record.text("predExpr"), sort),
            Some("PredCombinerAnd") => Some(Predicate::All(all(sort))),
            Some("PredCombinerOr") => Some(Predicate::Any(all(sort))),
            Some("PredCombinerNot") => Some(Predicate::Not(Predicate::All(all(sort)).into())),
            Some("PredCombinerSubstLeaves") if record.text("pattern") == "$_self" => {
                about(&normalized(record.text("replacement")))
            }
            _ if normalized(record.text("prefix")).starts_with("all_of($_self,") && sort == Sort::Attr => {
                Some(Predicate::Each(Predicate::All(all(sort)).into()))
            }
            _ => normalized(record.text("suffix")).strip_prefix(";}").and_then(enclosed).and_then(about),
        };
        let spelled = || ["replacement", "prefix", "suffix"].map(|field| record.text(field)).join(" ... ");
        translated.unwrap_or_else(|| Predicate::Unknown(one_line(&spelled()).trim_matches([' ', '.']).to_owned()))
    }

    pub(super) fn cpp_predicate(&self, cpp: &str, sort: Sort) -> Predicate {
        let text = normalized(cpp);
        for (operator, combine) in [("||", Predicate::Any as fn(_) -> _), ("&&", Predicate::All)] {
            let split = text.match_indices(operator).map(|(at, _)| at).find(|&at| is_balanced(&text[..at]));
            if let Some(at) = split.filter(|_| !text.contains('?')) {
                return combine([&text[..at], &text[at + 2..]].map(|part| self.cpp_predicate(part, sort)).into());
            }
        }
        let translated = match text.strip_prefix('!') {
            Some(rest) if !rest.contains(['=', '?']) || enclosed(rest).is_some() => {
                Some(Predicate::Not(self.cpp_predicate(rest, sort).into()))
            }
            _ if text == "true" => Some(Predicate::TRUE),
            _ => text.strip_prefix("$_self").and_then(|chain| follow(chain, sort, &|rest, sort| self.test(rest, sort))),
        };
        translated.unwrap_or_else(|| Predicate::Unknown(one_line(enclosed(cpp).unwrap_or(cpp))))
    }

    fn test(&self, cpp: &str, sort: Sort) -> Option<Predicate> {
        if let Some(test) = TESTS.iter().find(|test| test.sort == sort && test.cpp.contains(&cpp)) {
            return Some(Predicate::Test(test));
        }
        for measure in MEASURES.iter().filter(|measure| measure.sort == sort) {
            let Some(rest) = measure.cpp.iter().find_map(|name| cpp.strip_prefix(name)) else { continue };
            let operator =
                ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|operator| rest.starts_with(operator))?;
            return Some(Predicate::Compare(measure, operator, rest[operator.len()..].parse().ok()?));
        }
        let asked = cpp.strip_prefix(".is")?.strip_suffix("()")?;
        let class = asked.strip_prefix("a<").and_then(|class| class.strip_suffix('>')).unwrap_or(asked);
        match (sort, class) {
            _ if class.contains(',') => {
                let each = class.split(',').map(|class| self.test(&format!(".isa<{class}>()"), sort));
                Some(Predicate::Any(each.collect::<Option<_>>()?))
            }
            (Sort::Type, "Type") | (Sort::Attr, "Attribute") => Some(Predicate::TRUE),
            (Sort::Type, _) if let Some(name) = float_name(class) => Some(Predicate::Float(name)),
            _ => Some(Predicate::Named(sort, super::qualified_name(self.definition_of(class)?))),
        }
    }

    /// The type that a constraint's `builderCall` makes.
    pub(super) fn only_type(&mut self, constraint: Record<'a>) -> Option<OnlyType> {
        let call = normalized(constraint.text("builderCall"));
        let call = call.strip_prefix("$_builder.get")?;
        let constant = |name: &str| Some(OnlyType::Constant(format!("Type::{}", name.to_uppercase())));
        let interned = |kind: String| Some(OnlyType::Made(format!("ctx.intern_type(TypeKind::{kind})")));
        if let Some(arguments) = call.strip_prefix("IntegerType").and_then(enclosed) {
            let (width, signedness) = match arguments.split_once(',') {
                None if ["1", "8", "16", "32", "64"].contains(&arguments) => return constant(&format!("i{arguments}")),
                None => (arguments, "Signless"),
                Some((width, signed)) => (width, if signed == "true" { "Signed" } else { "Unsigned" }),
            };
            let width: u32 = width.parse().ok()?;
            return interned(format!("Integer {{ width: {width}, signedness: Signedness::{signedness} }}"));
        }
        let class = call.strip_suffix("()")?;
        let class = class.strip_prefix("Type<").and_then(|class| class.strip_suffix('>')).unwrap_or(class);
        match (class, float_name(class)) {
            ("IndexType", _) => constant("index"),
            ("NoneType", _) => constant("none"),
            ("I1Type" | "I8Type" | "I16Type" | "I32Type" | "I64Type", _) => constant(class.trim_end_matches("Type")),
            (_, Some(name @ ("f16" | "bf16" | "f32" | "f64"))) => constant(name),
            (_, Some(name)) => interned(format!("Float(FloatKind::{})", name.to_uppercase())),
            _ => {
                let definition = self.definition_of(class).filter(|definition| definition.dag("parameters").is_empty());
                Some(OnlyType::Made(format!("{}::get(ctx).ty()", self.path_of(definition?)?)))
            }
        }
    }
}

/// Takes steps along a chain of calls until `finish` knows the rest of it.
fn follow(chain: &str, sort: Sort, finish: &dyn Fn(&str, Sort) -> Option<Predicate>) -> Option<Predicate> {
    finish(chain, sort).or_else(|| {
        STEPS.iter().filter(|step| step.sort == sort).find_map(|step| {
            let rest = step.cpp.iter().find_map(|call| chain.strip_prefix(call))?;
            Some(Predicate::Of(step, follow(rest, Sort::Type, finish)?.into()))
        })
    })
}
