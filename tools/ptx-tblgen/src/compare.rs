//! Compares a dialect's TableGen source with its declarations in a context.

use std::fmt::{self, Debug};

use ptxir_core::constraints::AttrSyntax;
use ptxir_core::definition::{Arity, EnumDef, EnumStorage, FormatElement, OpDef, ValueGroup};
use ptxir_core::interfaces::{Effects, Verify, VerifySymbolUses};
use ptxir_core::{Context, Ident, Trait};
use ptxir_parser::{parse_attr, parse_type};

use crate::model::{Attribute, Case, Dialect, Group, Header, Op, Storage};
use crate::predicate::Predicate;
use crate::vocabulary::Subject;

/// Constraints are compared by what they say of these.
const SAMPLE_TYPES: &str = "i1; i8; i32; i64; si32; ui8; index; f16; bf16; f32; f64; f8E5M2; none; complex<f32>; \
    tuple<i32>; (i32) -> i32; vector<4xi1>; vector<4xi32>; vector<4xindex>; vector<4xf32>; vector<[4]xf32>; vector<f32>; \
    tensor<4xi1>; tensor<4xi32>; tensor<4xui8>; tensor<4xindex>; tensor<f32>; tensor<?x4xf32>; tensor<*xf32>; \
    memref<4xi8>; memref<4xi32>; memref<2xindex>; memref<f32>; memref<?x4xf32>; memref<*xf32>";
const SAMPLE_ATTRIBUTES: &str = "unit; true; 4 : i32; 4 : i64; -1 : i32; -1 : i64; 3 : i64; 4 : index; 1.0 : f32; \
    \"a\"; @a; @a::@b; i32; (i32) -> i32; memref<4xf32>; []; [1]; [[1]]; [{}]; [\"a\"]; [affine_map<() -> ()>]; {}; \
    affine_map<() -> ()>; affine_set<() : ()>; array<i32: 1>; array<i64: 1>; dense<1> : tensor<2xi32>; \
    dense<1> : tensor<2xi64>; dense<1.0> : tensor<2xf32>";

/// The traits that both sides must agree on.
const TRAITS: &[Trait] = &[
    Trait::AffineScope,
    Trait::AllocationScope,
    Trait::Commutative,
    Trait::Constant,
    Trait::Elementwise,
    Trait::Isolated,
    Trait::NoRegionArguments,
    Trait::NoTerminator,
    Trait::Symbol,
    Trait::SymbolTable,
    Trait::Terminator,
];

/// One way in which a declaration differs from its TableGen source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// `FILE:LINE:COLUMN` of the TableGen definition.
    pub place: String,
    /// The name of the op, type or attribute.
    pub subject: String,
    /// How it differs.
    pub what: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: '{}' {}", self.place, self.subject, self.what)
    }
}

pub(crate) fn compare(dialect: &Dialect, ctx: &Context) -> Vec<Difference> {
    let types = SAMPLE_TYPES.split("; ").map(|text| (text, parse_type(ctx, text).map(Subject::Type)));
    let attributes = SAMPLE_ATTRIBUTES.split("; ").map(|text| (text, parse_attr(ctx, text).map(Subject::Attr)));
    let samples: Vec<_> =
        types.chain(attributes).map(|(text, it)| (text, it.expect("the samples are valid"))).collect();
    let registry = ctx.registry();
    let mut all = Vec::new();
    let mut report = |header: &Header, found: Vec<String>| {
        all.extend(found.into_iter().map(|what| Difference {
            place: header.place.clone(),
            subject: header.name.clone(),
            what,
        }));
    };
    let absent = |is_absent: bool| Vec::from_iter(is_absent.then(|| "is not declared".to_owned()));
    for op in &dialect.ops {
        let found = registry.ops().find(|def| def.name == op.header.name).zip(registry.find_op(&op.header.name));
        let compared = |(def, name)| Comparison { ctx, samples: &samples, op, def, name, found: Vec::new() }.run();
        report(&op.header, found.map_or(absent(true), compared));
    }
    for declared in &dialect.parametrics {
        let name = &declared.header.name;
        let found = if declared.is_type { registry.find_type(name) } else { registry.find_attr(name) };
        report(&declared.header, absent(found.is_none()));
    }
    for declared in dialect.enums.iter().filter(|declared| !matches!(declared.storage, Storage::Integer(_))) {
        let differs = |def: &EnumDef| Vec::from_iter(cases_differ(def, &declared.cases));
        report(&declared.header, registry.find_enum(&declared.header.name).map_or(absent(true), differs));
    }
    all
}

fn cases_differ(def: &EnumDef, there: &[Case]) -> Option<String> {
    // Text shows the numbers only of an enum that is held as an integer.
    let shown = |keyword: &str, value| match def.storage {
        EnumStorage::Integer(_) => format!("{keyword} = {value}"),
        _ => keyword.to_owned(),
    };
    let mut here = Vec::from_iter(def.cases.iter().map(|case| shown(case.0, case.1)));
    let mut there = Vec::from_iter(there.iter().map(|case| shown(&case.keyword, case.value)));
    here.sort_unstable();
    there.sort_unstable();
    (here != there).then(|| format!("has the cases {here:?}, but TableGen has {there:?}"))
}

struct Comparison<'a> {
    ctx: &'a Context,
    samples: &'a [(&'a str, Subject)],
    op: &'a Op,
    def: &'static OpDef,
    name: Ident,
    found: Vec<String>,
}

impl Comparison<'_> {
    fn run(mut self) -> Vec<String> {
        let (op, def) = (self.op, self.def);
        self.groups("operands", def.operands, &op.operands);
        self.groups("results", def.results, &op.results);
        self.same("`operandSegmentSizes`", def.segment_sizes.is_some(), op.has_segment_sizes);
        op.attributes.iter().for_each(|attribute| self.attribute(attribute));
        let is_there = |name| name == "operandSegmentSizes" || op.attributes.iter().any(|it| it.name == name);
        for extra in def.attributes.iter().filter(|attribute| !is_there(attribute.name)) {
            self.found.push(format!("has the attribute `{}`, which TableGen lacks", extra.name));
        }
        let regions = Vec::from_iter(def.regions.iter().map(|region| region.variadic));
        self.same("variadic regions", regions, op.regions.iter().map(|region| region.variadic).collect());
        let successors = Vec::from_iter(def.successors.iter().map(|successor| successor.variadic));
        self.same("variadic successors", successors, op.successors.iter().map(|next| next.variadic).collect());
        for &wanted in TRAITS.iter().filter(|&&wanted| wanted != Trait::NoRegionArguments || !op.has_verifier) {
            self.same(&format!("the trait {wanted:?}"), def.traits.contains(wanted), op.traits.contains(&wanted));
        }
        self.effects();
        // A verifier on either side may ask for a parent or a terminator that the declaration does not.
        if !def.parents.is_empty() && !op.parents.is_empty() || self.has_no_verifier() {
            let sorted = |mut names: Vec<&'_ str>| (names.sort_unstable(), names.join(", ")).1;
            self.same(
                "the parents",
                sorted(def.parents.to_vec()),
                sorted(op.parents.iter().map(String::as_str).collect()),
            );
        }
        if def.terminator.is_some() && op.terminator.is_some() || self.has_no_verifier() {
            self.same("the terminator", def.terminator, op.terminator.as_deref());
        }
        if let Some((here, there)) =
            def.format.and_then(literals).zip(op.syntax.as_ref().filter(|text| !text.contains("custom<")))
        {
            let there = there.split('`').skip(1).step_by(2).filter(|text| !["", " ", "\\n"].contains(text));
            self.same("in its format the words", here.join(" "), there.collect::<Vec<_>>().join(" "));
        }
        self.found
    }

    fn has_verifier_here(&self) -> bool {
        self.ctx.interfaces_of::<Verify>(self.name).next().is_some()
            || self.ctx.interfaces_of::<VerifySymbolUses>(self.name).next().is_some()
    }

    fn has_no_verifier(&self) -> bool {
        !self.op.has_verifier && !self.has_verifier_here()
    }

    fn same<T: PartialEq + Debug>(&mut self, what: &str, here: T, there: T) {
        if here != there {
            self.found.push(format!("has {what}: {here:?}, but TableGen has {there:?}"));
        }
    }

    fn groups(&mut self, what: &str, here: &[ValueGroup], there: &[Group]) {
        let arities: Vec<Arity> = here.iter().map(|group| group.arity).collect();
        self.same(what, arities, there.iter().map(|group| group.arity).collect());
        for (here, there) in here.iter().zip(there).filter(|_| here.len() == there.len()) {
            let accepts = |subject| {
                if let Subject::Type(ty) = subject { Some((here.constraint.accepts)(self.ctx, ty)) } else { None }
            };
            // Where a type follows from another, the constraint on that one decides.
            let has_rules = !self.def.type_rules.is_empty();
            self.found.extend(self.constraint(&there.name, &there.predicate, accepts, has_rules));
        }
    }

    fn attribute(&mut self, there: &Attribute) {
        let name = &there.name;
        let Some(here) = self.def.attributes.iter().find(|here| here.name == name) else {
            return self.found.push(format!("lacks the attribute `{name}`"));
        };
        let may_be_omitted = (here.optional || here.default.is_some(), there.optional || there.default.is_some());
        self.same(&format!("`{name}` optional"), may_be_omitted.0, may_be_omitted.1);
        if let AttrSyntax::Enum(def) = here.constraint.syntax {
            self.found.extend(cases_differ(def, &there.cases).map(|what| format!("in `{name}` {what}")));
        } else {
            let accepts = |subject| {
                if let Subject::Attr(attr) = subject { Some((here.constraint.accepts)(self.ctx, attr)) } else { None }
            };
            self.found.extend(self.constraint(name, &there.predicate, accepts, false));
        }
    }

    /// A sample that one side accepts and the other refuses counts only if the first has nothing else to refuse it by.
    fn constraint(
        &self,
        name: &str,
        there: &Predicate,
        here: impl Fn(Subject) -> Option<bool>,
        has_rules: bool,
    ) -> Option<String> {
        let has_rules_there = !self.op.type_rules.is_empty() || self.op.traits.contains(&Trait::SameType);
        self.samples.iter().find_map(|&(text, sample)| match (here(sample)?, there.holds(self.ctx, sample)?) {
            (true, false) if !self.has_verifier_here() && !has_rules => {
                Some(format!("accepts `{text}` for `{name}`, but TableGen does not"))
            }
            (false, true) if !self.op.has_verifier && !has_rules_there => {
                Some(format!("refuses `{text}` for `{name}`, but TableGen does not"))
            }
            _ => None,
        })
    }

    /// Claiming fewer effects than the source allows wrong results. Claiming more only costs speed.
    fn effects(&mut self) {
        let (here, there) = (|it| self.def.traits.contains(it), |it| self.op.traits.contains(&it));
        let is_effect_free_there = there(Trait::Pure) || there(Trait::NoEffects);
        let lists_effects = self.ctx.interfaces_of::<Effects>(self.name).next().is_some();
        let difference = match () {
            () if self.op.has_computed_effects => None,
            () if here(Trait::Pure) && !there(Trait::Pure) => Some("is `Pure`, but TableGen does not say so"),
            () if here(Trait::NoEffects) && !is_effect_free_there => {
                Some("has `NoEffects`, but TableGen does not say so")
            }
            () if is_effect_free_there
                && !(here(Trait::Pure) || here(Trait::NoEffects) || here(Trait::RecursiveEffects) || lists_effects) =>
            {
                Some("has unknown effects, but TableGen says that it has none")
            }
            () => None,
        };
        self.found.extend(difference.map(str::to_owned));
    }
}

/// The keywords and punctuation of a format, unless a directive hides some.
fn literals(format: &[FormatElement]) -> Option<Vec<&'static str>> {
    let of = |element: &FormatElement| match *element {
        FormatElement::Literal(text) => Some(vec![text]),
        FormatElement::Optional { then, otherwise, .. } => Some([literals(then)?, literals(otherwise)?].concat()),
        FormatElement::Custom { .. } => None,
        _ => Some(Vec::new()),
    };
    Some(format.iter().map(of).collect::<Option<Vec<_>>>()?.concat())
}
