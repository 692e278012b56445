//! Comparison and selection.

use super::float::Mode;
use super::instruction::{Decoder, cheap, costly};
use crate::float::{Format, Rounding};
use crate::program::{Dependence, Formula, Op, Reg};
use crate::syntax::Result;
use crate::types::{Kind, Type};

const SCALARS: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";
const COMPARABLE: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64 f16 f16x2 bf16 bf16x2";

/// The outcomes for which a comparison holds.
#[derive(Clone, Copy)]
struct Relation {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Relation {
    fn read(d: &mut Decoder, ty: Type) -> Result<Relation> {
        let name = d.one_of(match ty.kind {
            Kind::Float(_) => "eq ne lt le gt ge equ neu ltu leu gtu geu num nan",
            Kind::Unsigned => "eq ne lt le gt ge lo ls hi hs",
            Kind::Signed => "eq ne lt le gt ge",
            _ => "eq ne",
        })?;
        let ordered = name.trim_end_matches('u');
        Ok(Relation {
            less: matches!(ordered, "ne" | "lt" | "le" | "lo" | "ls" | "num"),
            equal: matches!(ordered, "eq" | "le" | "ge" | "ls" | "hs" | "num"),
            greater: matches!(ordered, "ne" | "gt" | "ge" | "hi" | "hs" | "num"),
            unordered: ordered != name || name == "nan",
        })
    }

    #[inline]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        less & self.less | equal & self.equal | greater & self.greater | !(less | equal | greater) & self.unordered
    }
}

/// A comparison of two elements, and the operator that combines it with a predicate.
#[derive(Clone, Copy)]
struct Test {
    element: Type,
    relation: Relation,
    ftz: bool,
    /// The result for each outcome (bit 1 of the index) and predicate (bit 0).
    truth_table: u8,
}

impl Test {
    /// Takes the modifiers; the flag says whether a predicate operand follows.
    fn read(d: &mut Decoder, ty: Type) -> Result<(Test, bool)> {
        let relation = Relation::read(d, ty)?;
        let combiner = d.any_of("and or xor");
        let truth_table = match combiner {
            Some("and") => 0b1000,
            Some("xor") => 0b0110,
            _ => 0b1110,
        };
        let ftz = ty.format().is_some() && Mode::plain(ty).has_ftz() && d.flag("ftz");
        Ok((Test { element: ty.element(), relation, ftz, truth_table }, combiner.is_some()))
    }

    fn read_sources(&mut self, d: &mut Decoder, ty: Type, combines: bool) -> Result<[Reg; 3]> {
        let [a, b] = [d.source(ty)?, d.source(ty)?];
        if !combines {
            return Ok([a, b, Reg::ZERO]);
        }
        let predicate = d.predicate()?;
        if predicate.negated {
            self.truth_table = (self.truth_table & 0b0101) << 1 | (self.truth_table & 0b1010) >> 1;
        }
        Ok([a, b, predicate.reg])
    }

    #[inline]
    fn compare(self, a: u64, b: u64) -> bool {
        match self.element.format() {
            Some(format) => {
                self.relation.holds(format.decode(format.flush(a, self.ftz)), format.decode(format.flush(b, self.ftz)))
            }
            None => self.relation.holds(self.element.integer(a), self.element.integer(b)),
        }
    }

    #[inline]
    fn combine(self, outcome: bool, predicate: u64) -> u64 {
        u64::from(self.truth_table) >> (u64::from(outcome) << 1 | predicate & 1) & 1
    }

    fn dependence(self) -> Dependence {
        let decides = |value: &bool| self.combine(false, u64::from(*value)) == self.combine(true, u64::from(*value));
        Dependence::DecidedBy([None, None, [false, true].into_iter().find(decides)])
    }
}

pub(super) fn set_predicate(d: &mut Decoder) -> Result<Op> {
    let ty = d.ty(COMPARABLE)?;
    let (mut test, combines) = Test::read(d, ty)?;
    let (first, second) = d.destination_pair(Type::PRED)?;
    let sources @ [a, b, _] = test.read_sources(d, ty, combines)?;
    let relation = test.relation;
    let first = match ty.format() {
        None if !combines && ty.bits <= 32 => {
            let key = move |value: u64| value as u32 & ty.mask() as u32 ^ ty.sign() as u32;
            cheap(first, [a, b], move |[a, b]| relation.holds(key(a), key(b)).into())
        }
        Some(Format::F32) if !combines && !test.ftz => cheap(first, [a, b], move |[a, b]| {
            relation.holds(f32::from_bits(a as u32), f32::from_bits(b as u32)).into()
        }),
        _ => costly(first, sources, move |[a, b, c]| test.combine(test.compare(a, b), c)),
    };
    let first = Formula { dependence: test.dependence(), ..first };
    if second == Reg::SINK {
        return Ok(Op::Compute(first));
    }
    let second = costly(second, sources, move |[a, b, c]| {
        test.combine(if ty.packed { test.compare(a >> 16, b >> 16) } else { !test.compare(a, b) }, c)
    });
    Ok(Op::ComputeMany(vec![first, Formula { dependence: test.dependence(), ..second }]))
}

pub(super) fn set(d: &mut Decoder) -> Result<Op> {
    let (result, ty) = (d.ty("u16 s16 u32 s32 f32 f16 f16x2 bf16 bf16x2")?, d.ty(COMPARABLE)?);
    if if ty.packed { result.bits != 32 || result.format() == Some(Format::F32) } else { result.packed } {
        return d.unsupported();
    }
    let (mut test, combines) = Test::read(d, ty)?;
    let destination = d.destination(result)?;
    let sources = test.read_sources(d, ty, combines)?;
    let truth = result.format().map_or(u64::MAX, |format| format.encode(1.0, Rounding::NearestEven));
    Ok(Op::Compute(costly(destination, sources, move |[a, b, c]| {
        ty.per_element([a, b], |[a, b]| truth * test.combine(test.compare(a, b), c))
    })))
}

pub(super) fn select(d: &mut Decoder) -> Result<Op> {
    let ty = d.ty(SCALARS)?;
    let (destination, [a, b]) = d.operands(ty, [ty; 2])?;
    let predicate = d.predicate()?;
    let sources = if predicate.negated { [b, a, predicate.reg] } else { [a, b, predicate.reg] };
    let formula = cheap(destination, sources, |[a, b, c]| b ^ (a ^ b) & (c & 1).wrapping_neg());
    Ok(Op::Compute(Formula { dependence: Dependence::Selected, ..formula }))
}

pub(super) fn select_by_sign(d: &mut Decoder) -> Result<Op> {
    let (ty, selector) = (d.ty(SCALARS)?, d.ty("s32 f32")?);
    let ftz = !selector.is_signed() && d.flag("ftz");
    d.costly(ty, [ty, ty, selector], move |[a, b, c]| {
        let takes_a = selector.format().map_or(c as i32 >= 0, |format| format.decode(format.flush(c, ftz)) >= 0.0);
        if takes_a { a } else { b }
    })
}
