//! The fields of an op.

use ptxir_core::definition::{Arity, RegionShape};
use tblgen::Record;

use super::attributes::class_name;
use super::cpp::one_line;
use super::records::{Fields, as_record};
use super::{Reader, qualified_name};
use crate::model::{Group, OnlyType, Op, Region, Successor, TypeClass, TypeRule, TypeSource};
use crate::names::item_name;
use crate::vocabulary::Sort;

/// ODS constraints that ptxir has: the name there, and the name here.
const STOCK: &[(&str, &str)] = &[
    ("AnyType", "AnyType"),
    ("I1", "I1"),
    ("I32", "I32"),
    ("I64", "I64"),
    ("Index", "Index"),
    ("AnyInteger", "AnyInteger"),
    ("AnySignlessIntegerOrIndex", "IntOrIndex"),
    ("AnyFloat", "AnyFloat"),
    ("BoolLike", "BoolLike"),
    ("SignlessIntegerOrIndexLike", "IntLike"),
    ("FloatLike", "FloatLike"),
    ("AnyShaped", "AnyShaped"),
    ("AnyTensor", "AnyTensor"),
    ("AnyRankedTensor", "RankedTensor"),
    ("AnyRankedOrUnrankedMemRef", "AnyMemRef"),
    ("AnyMemRef", "RankedMemRef"),
];

/// `AddOp`, for `def Index_AddOp`.
pub(super) fn cpp_class(op: Record<'_>) -> &str {
    let name = op.name().unwrap_or("");
    name.split_once('_').map_or(name, |(_, class)| class)
}

/// The entries of a dag. Those without a name are called `kind`, with a number if there are several.
fn entries<'a>(op: Record<'a>, field: &str, kind: &str) -> Vec<(String, Option<Record<'a>>)> {
    let all = op.dag(field);
    let unnamed = |position| if all.len() == 1 { kind.to_owned() } else { format!("{kind}{position}") };
    let entry = |(position, &(name, init)): (usize, &(Option<&str>, _))| {
        (name.map_or_else(|| unnamed(position), str::to_owned), as_record(init))
    };
    all.iter().enumerate().map(entry).collect()
}

impl<'a> Reader<'a> {
    pub(super) fn op(&mut self, record: Record<'a>) -> Option<Op> {
        let rust_name = self.names.fresh(&item_name(cpp_class(record)));
        let mut op = Op { header: self.header(record, rust_name), ..Op::default() };
        op.has_verifier = record.flag("hasVerifier") || record.flag("hasRegionVerifier");
        let mut is_spellable = true;
        for (field, kind) in [("arguments", "operand"), ("results", "result")] {
            for (name, entry) in entries(record, field, kind) {
                let constraint = entry.map(|entry| entry.record("constraint").unwrap_or(entry));
                let Some(constraint) = constraint.filter(|constraint| constraint.subclass_of("Constraint")) else {
                    self.gap(format!("a declaration: `{name}` has no constraint"));
                    return None;
                };
                let is_value = constraint.subclass_of("TypeConstraint");
                for decorator in entry.map(|entry| entry.records("decorators")).unwrap_or_default() {
                    self.effect(&mut op, decorator, is_value.then_some(&name));
                }
                if constraint.subclass_of("VariadicOfVariadic") {
                    self.gap(format!("the inner groups of `{name}`, and with them its assembly format"));
                    is_spellable = false;
                }
                match kind {
                    "result" => op.results.push(self.group(name, constraint)),
                    _ if is_value => op.operands.push(self.group(name, constraint)),
                    _ if constraint.subclass_of("Property") => op.attributes.push(self.property(name, constraint)),
                    _ => op.attributes.push(self.attribute(name, constraint)),
                }
            }
        }
        for derived in
            record.values().filter(|value| as_record(value.init).is_some_and(|it| it.subclass_of("DerivedAttr")))
        {
            self.gap(format!("the attribute `{}`, which C++ derives", derived.name.to_str().unwrap_or("")));
        }
        op.regions = entries(record, "regions", "region").into_iter().map(|entry| self.region(entry)).collect();
        for (name, constraint) in entries(record, "successors", "successor") {
            let variadic = constraint.is_some_and(|constraint| constraint.subclass_of("VariadicSuccessor"));
            if constraint.is_some_and(|constraint| constraint.record("predicate").is_some()) {
                self.gap(format!("the C++ test on `{name}`"));
            }
            op.successors.push(Successor { name, variadic });
        }
        add_only_types(&mut op);
        self.traits(&mut op, record)?;
        op.syntax = self.op_format(record.text("assemblyFormat"), &op).filter(|_| is_spellable);
        Some(op)
    }

    fn group(&mut self, name: String, constraint: Record<'a>) -> Group {
        let arity = match constraint {
            _ if constraint.subclass_of("Variadic") => Arity::Variadic,
            _ if constraint.subclass_of("Optional") => Arity::Optional,
            _ => Arity::One,
        };
        if constraint.number("minSize") > 0 {
            self.gap(format!("the least length of `{name}`"));
        }
        let constraint = constraint.record("baseType").filter(|_| arity != Arity::One).unwrap_or(constraint);
        let (predicate, only_type) = (self.constraint(constraint, Sort::Type), self.only_type(constraint));
        self.note_unknowns(&name, &predicate);
        let stock = STOCK.iter().find(|stock| Some(stock.0) == constraint.own_name());
        let class = match stock {
            Some((_, class)) => format!("constraints::{class}"),
            None if constraint.subclass_of("TypeDef")
                && let Some(path) = self.path_of(constraint) =>
            {
                path
            }
            None => {
                let constant = if let Some(OnlyType::Constant(ty)) = &only_type { Some(ty.clone()) } else { None };
                let summary = one_line(constraint.text("summary"));
                let name = class_name(constraint.own_name(), &summary);
                self.declare_type_class(TypeClass { name, summary, predicate: predicate.settled(true), constant })
            }
        };
        let definition = self.definition_of(&super::cpp::normalized(constraint.text("cppType")));
        let definition = definition.filter(|it| arity != Arity::Variadic && !it.dag("parameters").is_empty());
        let short_type = definition.and_then(|definition| self.path_of(definition));
        Group { name, arity, class, predicate, only_type, short_type }
    }

    fn declare_type_class(&mut self, class: TypeClass) -> String {
        let is_same = |known: &&TypeClass| {
            (&known.summary, &known.predicate, &known.constant) == (&class.summary, &class.predicate, &class.constant)
        };
        if let Some(known) = self.dialect.type_classes.iter().find(is_same) {
            return known.name.clone();
        }
        let name = self.names.fresh(&class.name);
        self.dialect.type_classes.push(TypeClass { name: name.clone(), ..class });
        name
    }

    fn region(&mut self, (name, constraint): (String, Option<Record<'a>>)) -> Region {
        let test = constraint.and_then(|constraint| constraint.record("predicate")).map(|test| test.text("predExpr"));
        let shape = match super::cpp::normalized(test.unwrap_or("true")).as_str() {
            "true" => RegionShape::Cfg,
            "hasNItems($_self,1)" => RegionShape::Block,
            "hasNItemsOrLess($_self,1)" => RegionShape::OptionalBlock,
            _ => {
                self.gap(format!("the test that `{name}` is a {}", constraint.map_or("", |it| it.text("summary"))));
                RegionShape::Cfg
            }
        };
        Region { name, shape, variadic: constraint.is_some_and(|constraint| constraint.subclass_of("VariadicRegion")) }
    }

    /// The op that C++ calls so, with or without its namespaces.
    pub(super) fn op_named(&self, cpp_name: &str) -> Option<String> {
        let cpp_name = super::cpp::normalized(cpp_name);
        let is_it = |op: &Record| {
            let full = format!("::{}::{}", super::cpp::normalized(op.text("cppNamespace")), cpp_class(*op));
            full.ends_with(&format!("::{cpp_name}"))
        };
        let found = self.own("Op").into_iter().chain(super::derived(self.keeper, "Op")).find(is_it).map(qualified_name);
        found.or(match cpp_name.as_str() {
            "ModuleOp" => Some("builtin.module".to_owned()),
            "func::FuncOp" => Some("func.func".to_owned()),
            _ => None,
        })
    }
}

/// Lets builders and formats leave out the types that constraints leave no choice of.
fn add_only_types(op: &mut Op) {
    let operands = op.operands.iter().filter(|group| matches!(group.only_type, Some(OnlyType::Made(_))));
    for group in operands.chain(op.results.iter().filter(|group| group.arity == Arity::One)) {
        let rule = |only| TypeRule { target: group.name.clone(), source: TypeSource::Only(only) };
        op.type_rules.extend(group.only_type.clone().map(rule));
    }
}
