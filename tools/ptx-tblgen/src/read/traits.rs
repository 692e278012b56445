//! What an op's traits say about its effects, types and regions.

use ptxir_core::Trait;
use ptxir_core::definition::{Arity, RegionShape};
use ptxir_core::interfaces::EffectKind;
use tblgen::Record;

use super::Reader;
use super::cpp::{normalized, one_line, type_function};
use super::records::Fields;
use crate::model::{Likeness, Op, TypeRule, TypeSource};

/// The traits that mean the same here, by their C++ names.
const SAME: &[(&str, Trait)] = &[
    ("AffineScope", Trait::AffineScope),
    ("AutomaticAllocationScope", Trait::AllocationScope),
    ("ConstantLike", Trait::Constant),
    ("Elementwise", Trait::Elementwise),
    ("HasRecursiveMemoryEffects", Trait::RecursiveEffects),
    ("IsCommutative", Trait::Commutative),
    ("IsIsolatedFromAbove", Trait::Isolated),
    ("IsTerminator", Trait::Terminator),
    ("NoRegionArguments", Trait::NoRegionArguments),
    ("NoTerminator", Trait::NoTerminator),
    ("ReturnLike", Trait::ReturnLike),
    ("SameVariadicOperandSize", Trait::SameVariadicSize),
    ("SymbolOpInterface", Trait::Symbol),
    ("SymbolTable", Trait::SymbolTable),
];

/// Traits that add nothing to the declaration: it says as much through others, or through its type rules.
const IMPLIED: &[&str] = &[
    "AlwaysSpeculatableImplTrait",
    "RecursivelySpeculatableImplTrait",
    "SameVariadicResultSize",
    "Scalarizable",
    "Tensorizable",
    "Vectorizable",
];

/// What types can have in common, and the test for it.
const ELEMENT: (&str, &str) = ("element type", "a.element_or_self(ctx) == b.element_or_self(ctx)");
const SHAPE: (&str, &str) = ("shape", "a.shape(ctx) == b.shape(ctx)");
const COMPATIBLE_SHAPE: (&str, &str) =
    ("shape", "a.element(ctx).is_some() == b.element(ctx).is_some() && a.has_compatible_shape(ctx, b)");
const RANK: (&str, &str) = ("rank", "a.shape(ctx).zip(b.shape(ctx)).is_none_or(|(a, b)| a.len() == b.len())");
const COUNT: (&str, &str) = ("number of elements", "a.element_count(ctx) == b.element_count(ctx)");

pub(super) fn flattened(traits: Vec<Record<'_>>) -> Vec<Record<'_>> {
    let expand = |record| match record {
        list if Record::subclass_of(list, "TraitList") => flattened(list.records("traits")),
        _ => [flattened(record.records("baseInterfaces")), vec![record]].concat(),
    };
    traits.into_iter().flat_map(expand).collect()
}

fn cpp_name(record: Record<'_>) -> &str {
    match record.text("cppInterfaceName") {
        "" => record.text("trait").trim_start_matches("::mlir::OpTrait::"),
        interface => interface,
    }
}

/// A trait that is left out, in words.
pub(super) fn description(record: Record) -> String {
    match record {
        _ if record.subclass_of("PredTrait") => format!("the C++ test that {}", one_line(record.text("summary"))),
        _ if record.subclass_of("Interface") => format!("the C++ interface `{}`", cpp_name(record)),
        _ => format!("the C++ trait `{}`", cpp_name(record).trim_end_matches("::Impl")),
    }
}

/// The arguments of `name<...>::Impl`.
fn parameters<'a>(cpp_name: &'a str, name: &str) -> Option<&'a str> {
    cpp_name.strip_prefix(name)?.strip_prefix('<')?.strip_suffix(">::Impl")
}

impl<'a> Reader<'a> {
    /// `None` if the op cannot be declared.
    pub(super) fn traits(&mut self, op: &mut Op, record: Record<'a>) -> Option<()> {
        let all = flattened(record.records("traits"));
        let has = |name| all.iter().any(|&declared| cpp_name(declared) == name);
        if has("AttrSizedResultSegments") {
            self.gap("a declaration: ptxir has no `resultSegmentSizes`");
            return None;
        }
        if !op.successors.is_empty() && !has("IsTerminator") {
            self.gap("a declaration: only a terminator may have successors");
            return None;
        }
        let mut declares_effects = false;
        for &declared in &all {
            let name = cpp_name(declared);
            let is_known = match name {
                _ if declared.subclass_of("SideEffectsTraitBase") => {
                    declared.records("effects").into_iter().for_each(|effect| self.effect(op, effect, None));
                    declares_effects = true;
                    true
                }
                "ConstantLike" if op.attributes.is_empty() || op.results.len() != 1 => false,
                "SymbolOpInterface" if op.attributes.iter().all(|attribute| attribute.name != "sym_name") => false,
                _ if let Some(&(_, same)) = SAME.iter().find(|same| same.0 == name) => {
                    op.traits.extend((!op.traits.contains(&same)).then_some(same));
                    !declared.subclass_of("DeclareInterfaceMethods")
                }
                "ConditionallySpeculatable" => {
                    has("AlwaysSpeculatableImplTrait") || has("RecursivelySpeculatableImplTrait")
                }
                "InferTypeOpInterface" => !declared.subclass_of("DeclareInterfaceMethods"),
                "RegionKindInterface" => has("HasOnlyGraphRegion"),
                "HasOnlyGraphRegion" => reshape(op, |_| RegionShape::Graph),
                "SingleBlock" => {
                    reshape(op, |old| if old == RegionShape::Cfg { RegionShape::OptionalBlock } else { old })
                }
                "AttrSizedOperandSegments" => {
                    op.has_segment_sizes = true;
                    op.operands.iter().filter(|group| group.arity != Arity::One).count() > 1
                }
                _ if let Some(terminator) = parameters(name, "SingleBlockImplicitTerminator") => {
                    op.terminator = self.op_named(terminator);
                    op.terminator.is_some()
                }
                _ if let Some(parents) = parameters(name, "HasParent") => {
                    let parents: Option<_> = parents.split(',').map(|parent| self.op_named(parent)).collect();
                    op.parents = parents.unwrap_or_default();
                    !op.parents.is_empty()
                }
                _ => {
                    IMPLIED.contains(&name)
                        || relate_types(op, declared).or_else(|| liken_types(op, declared)).is_some()
                }
            };
            if !is_known {
                self.gap(description(declared));
                op.has_verifier |= declared.subclass_of("PredTrait") || declared.flag("verify");
                op.has_computed_effects |= ["ConditionallySpeculatable", "MemoryEffectOpInterface"].contains(&name);
            }
        }
        if declares_effects && op.effects.is_empty() && !op.traits.contains(&Trait::RecursiveEffects) {
            op.traits.insert(0, if has("AlwaysSpeculatableImplTrait") { Trait::Pure } else { Trait::NoEffects });
        }
        Some(())
    }

    pub(super) fn effect(&mut self, op: &mut Op, effect: Record<'a>, on: Option<&String>) {
        let kind = match effect.text("effect").strip_prefix("::mlir::MemoryEffects::") {
            Some("Read") => EffectKind::Read,
            Some("Write") => EffectKind::Write,
            Some("Allocate") => EffectKind::Allocate,
            Some("Free") => EffectKind::Free,
            _ => {
                self.gap(format!("the C++ effect `{}`, which counts as a write", effect.text("effect")));
                return op.effects.push((EffectKind::Write, None));
            }
        };
        op.effects.push((kind, on.cloned()));
    }
}

fn reshape(op: &mut Op, shape: fn(RegionShape) -> RegionShape) -> bool {
    op.regions.iter_mut().for_each(|region| region.shape = shape(region.shape));
    true
}

/// Adds the type rules that a trait amounts to.
fn relate_types(op: &mut Op, declared: Record) -> Option<()> {
    let names = |groups: &[crate::model::Group]| groups.iter().map(|group| group.name.clone()).collect::<Vec<_>>();
    let has_first_operand = op.operands.first().is_some_and(|first| first.arity == Arity::One);
    match cpp_name(declared) {
        "SameOperandsAndResultType" if has_first_operand => op.traits.push(Trait::SameType),
        "SameTypeOperands" if has_first_operand => op.traits.push(Trait::SameOperandType),
        "SameOperandsAndResultType" => all_match(op, [names(&op.operands), names(&op.results)].concat(), false)?,
        "SameTypeOperands" => all_match(op, names(&op.operands), false)?,
        _ if declared.subclass_of("AllTypesMatch") => {
            all_match(op, declared.texts("values").into_iter().map(str::to_owned).collect(), true)?;
        }
        _ if declared.subclass_of("TypesMatchWith") => {
            let test = normalized(declared.record("predicate")?.text("predExpr"));
            let is_equality = test.contains("std::equal_to<>()(") || test.starts_with("equal(");
            let (from, target) = (declared.text("lhs").to_owned(), declared.text("rhs").to_owned());
            let (from_arity, target_arity) = (arity(op, &from)?, arity(op, &target)?);
            (is_equality && (from_arity == Arity::Variadic) == (target_arity == Arity::Variadic)).then_some(())?;
            match declared.text("transformer") {
                same if normalized(same) == "$_self" && is_attribute(op, &target) => {
                    all_match(op, vec![from, target], true)?
                }
                _ if is_attribute(op, &target) => return None,
                same if normalized(same) == "$_self" => {
                    op.type_rules.push(TypeRule { target, source: TypeSource::Same(from) })
                }
                cpp => op.type_rules.push(TypeRule { target, source: TypeSource::Derived(type_function(cpp)?, from) }),
            }
        }
        _ => return None,
    }
    Some(())
}

fn liken_types(op: &mut Op, declared: Record) -> Option<()> {
    let operands = || op.operands.iter().map(|group| group.name.clone()).collect();
    let all = || op.groups().map(|group| group.name.clone()).collect();
    let listed = || declared.texts("values").into_iter().map(str::to_owned).collect();
    let (groups, (aspect, test)): (Vec<String>, _) = match cpp_name(declared) {
        "SameOperandsElementType" => (operands(), ELEMENT),
        "SameOperandsShape" => (operands(), COMPATIBLE_SHAPE),
        "SameOperandsAndResultElementType" => (all(), ELEMENT),
        "SameOperandsAndResultShape" => (all(), COMPATIBLE_SHAPE),
        "SameOperandsAndResultRank" => (all(), RANK),
        _ if declared.subclass_of("AllElementTypesMatch") => (listed(), ELEMENT),
        _ if declared.subclass_of("AllShapesMatch") => (listed(), SHAPE),
        _ if declared.subclass_of("AllRanksMatch") => (listed(), RANK),
        _ if declared.subclass_of("AllElementCountsMatch") => (listed(), COUNT),
        _ => return None,
    };
    groups.iter().all(|name| op.groups().any(|group| group.name == *name)).then_some(())?;
    op.likenesses.push(Likeness { groups, aspect, test });
    op.has_verifier = true;
    Some(())
}

fn is_attribute(op: &Op, name: &str) -> bool {
    op.attributes.iter().any(|attribute| attribute.name == name)
}

fn arity(op: &Op, name: &str) -> Option<Arity> {
    let attribute = op.attributes.iter().find(|attribute| attribute.name == name);
    let of_attribute = attribute.map(|attribute| if attribute.optional { Arity::Optional } else { Arity::One });
    op.groups().find(|group| group.name == name).map(|group| group.arity).or(of_attribute)
}

/// Gives the fields one type. If `by_position`, lists match item by item.
fn all_match(op: &mut Op, mut fields: Vec<String>, by_position: bool) -> Option<()> {
    let arities: Vec<_> = fields.iter().map(|field| arity(op, field)).collect::<Option<_>>()?;
    let is_result = |position: &usize| op.results.iter().any(|result| result.name == fields[*position]);
    let are_lists = by_position && arities.iter().all(|&arity| arity == Arity::Variadic);
    // No rule gives an attribute its type, and a builder infers results from the other fields.
    let candidates = (0..fields.len()).filter(|&field| are_lists || arities[field] == Arity::One);
    let source = fields.remove(candidates.min_by_key(|field| (!is_attribute(op, &fields[*field]), is_result(field)))?);
    (!fields.iter().any(|field| is_attribute(op, field))).then_some(())?;
    op.type_rules
        .extend(fields.into_iter().map(|target| TypeRule { target, source: TypeSource::Same(source.clone()) }));
    Some(())
}
