//! The operands and types that an assembly format gives, by declared group, and the types that follow from them.

use std::ops::Range;

use ptxir_core::definition::{Arity, Field, OpDef, TypeSource, ValueGroup};
use ptxir_core::{OpState, Result, Trait, Type};
use smallvec::SmallVec;

use super::{OpParser, Operand};

/// A run of one of the pools.
#[derive(Clone, Copy, Default)]
struct Run(u32, u32);

impl Run {
    fn of(range: Range<usize>) -> Self {
        Self(range.start as u32, range.end as u32)
    }

    fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }

    fn part(self, part: Range<usize>) -> Self {
        Self((self.0 + part.start as u32).min(self.1), (self.0 + part.end as u32).min(self.1))
    }
}

#[derive(Clone, Copy, Default)]
enum GroupTypes {
    #[default]
    Unknown,
    /// One for each value.
    Listed(Run),
    /// One for all values.
    Shared(Type),
}

#[derive(Clone, Copy, Default)]
struct Group {
    operands: Run,
    types: GroupTypes,
}

/// Room for the groups of one op. The parser reuses them, so that an op allocates nothing.
#[derive(Default)]
pub(super) struct Groups {
    pub(super) operands: Vec<Operand>,
    pub(super) types: Vec<Type>,
    /// The operand groups, the result groups, then `operands` and `results` as wholes.
    groups: Vec<Group>,
    first_result: usize,
}

impl Groups {
    pub(super) fn reset(&mut self, def: &OpDef) {
        self.operands.clear();
        self.types.clear();
        self.groups.clear();
        self.groups.resize(def.operands.len() + def.results.len() + 2, Group::default());
        self.first_result = def.operands.len();
    }

    #[inline]
    fn slot(&self, field: Field) -> usize {
        match field {
            Field::Operand(index) => index,
            Field::Result(index) => self.first_result + index,
            Field::Operands => self.groups.len() - 2,
            Field::Results => self.groups.len() - 1,
            _ => unreachable!("only operands and results have groups"),
        }
    }

    /// Gives a field the operands from position `start` of the pool on.
    #[inline]
    pub(super) fn assign_operands(&mut self, field: Field, start: usize) {
        let slot = self.slot(field);
        self.groups[slot].operands = Run::of(start..self.operands.len());
    }

    /// Gives a field the types from position `start` of the pool on.
    #[inline]
    pub(super) fn assign_types(&mut self, field: Field, start: usize) {
        self.set_types(field, GroupTypes::Listed(Run::of(start..self.types.len())));
    }

    pub(super) fn assign_type_list(&mut self, field: Field, types: &[Type]) {
        self.types.extend_from_slice(types);
        self.assign_types(field, self.types.len() - types.len());
    }

    #[inline]
    fn set_types(&mut self, field: Field, types: GroupTypes) {
        let slot = self.slot(field);
        self.groups[slot].types = types;
    }

    #[inline]
    fn get(&self, field: Field) -> Group {
        self.groups[self.slot(field)]
    }

    /// The type of all operands and results, in the common case that needs no inference.
    fn only_type(&self, def: &OpDef) -> Option<Type> {
        let [ty] = self.types[..] else { return None };
        let is_plain = def.traits.contains(Trait::SameType)
            && def.operands.iter().chain(def.results).all(|group| group.arity == Arity::One)
            && self.get(Field::Operands).operands.range().is_empty()
            && matches!(self.get(Field::Operands).types, GroupTypes::Unknown);
        is_plain.then_some(ty)
    }

    fn operands_of(&self, field: Field) -> &[Operand] {
        &self.operands[self.get(field).operands.range()]
    }
}

pub(super) fn arity(def: &OpDef, field: Field) -> Arity {
    match field {
        Field::Operand(index) => def.operands[index].arity,
        Field::Result(index) => def.results[index].arity,
        Field::Operands | Field::Results => Arity::Variadic,
        _ => Arity::One,
    }
}

fn all_groups(def: &OpDef) -> impl Iterator<Item = (Field, &ValueGroup)> {
    let operands = def.operands.iter().enumerate().map(|(index, group)| (Field::Operand(index), group));
    operands.chain(def.results.iter().enumerate().map(|(index, group)| (Field::Result(index), group)))
}

impl OpParser<'_> {
    /// Gives the op its operands, result types and segment sizes.
    pub(super) fn resolve_groups(&mut self, def: &OpDef, groups: &mut Groups, state: &mut OpState) -> Result<()> {
        if let Some(ty) = groups.only_type(def) {
            for index in 0..def.operands.len() {
                self.add_operands(state, groups.operands_of(Field::Operand(index)), ty)?;
            }
            def.results.iter().for_each(|_| state.result_types.push(ty));
            return Ok(());
        }
        self.split_wholes(def, groups, state)?;
        self.infer_types(def, groups, state)?;
        let has_all_results = matches!(groups.get(Field::Results).types, GroupTypes::Listed(_));
        for (field, declared) in all_groups(def) {
            let (operands, is_result) = (groups.operands_of(field), matches!(field, Field::Result(_)));
            match groups.get(field).types {
                _ if is_result && has_all_results => {}
                GroupTypes::Listed(run) if is_result => {
                    state.result_types.extend_from_slice(&groups.types[run.range()])
                }
                GroupTypes::Listed(run) => self.add_typed_operands(state, operands, &groups.types[run.range()])?,
                GroupTypes::Shared(ty) if is_result => {
                    state.result_types.extend((declared.arity == Arity::One).then_some(ty))
                }
                GroupTypes::Shared(ty) => self.add_operands(state, operands, ty)?,
                GroupTypes::Unknown if operands.is_empty() && declared.arity != Arity::One => {}
                GroupTypes::Unknown => {
                    return Err(self.error_at(state.location, format_args!("lacks the type of '{}'", declared.name)));
                }
            }
        }
        if let Some(index) = def.segment_sizes {
            let size = |group| groups.operands_of(Field::Operand(group)).len() as i64;
            let sizes: SmallVec<[i64; 8]> = (0..def.operands.len()).map(size).collect();
            state.properties[index] = Some(self.context.dense_array_attr(Type::I32, &sizes));
        }
        Ok(())
    }

    /// Shares out what the format gave as `operands`, `type(operands)` or `type(results)`.
    fn split_wholes(&self, def: &OpDef, groups: &mut Groups, state: &mut OpState) -> Result<()> {
        let whole = groups.get(Field::Operands);
        let count = whole.operands.range().len();
        if count > 0 {
            let mut shared_out = 0;
            for index in 0..def.operands.len() {
                let part = ValueGroup::range(def.operands, index, count);
                shared_out += part.len();
                groups.groups[index].operands = whole.operands.part(part);
            }
            if shared_out != count {
                return Err(self.error_at(state.location, format_args!("cannot take {count} operands")));
            }
        }
        if let GroupTypes::Listed(all) = whole.types {
            self.check_type_count(&groups.operands, all.range().len())?;
            let mut start = 0;
            for group in &mut groups.groups[..def.operands.len()] {
                let end = start + group.operands.range().len();
                (group.types, start) = (GroupTypes::Listed(all.part(start..end)), end);
            }
        }
        if let GroupTypes::Listed(all) = groups.get(Field::Results).types {
            state.result_types.extend_from_slice(&groups.types[all.range()]);
            for index in 0..def.results.len() {
                let part = all.part(ValueGroup::range(def.results, index, all.range().len()));
                groups.set_types(Field::Result(index), GroupTypes::Listed(part));
            }
        }
        Ok(())
    }

    fn infer_types(&self, def: &OpDef, groups: &mut Groups, state: &OpState) -> Result<()> {
        let is_unknown = |groups: &Groups, field| {
            !matches!(field, Field::Attribute(_)) && matches!(groups.get(field).types, GroupTypes::Unknown)
        };
        let mut unknown = 0;
        for (field, declared) in all_groups(def) {
            match declared.constraint.exact {
                _ if !is_unknown(groups, field) => {}
                Some(ty) if declared.arity == Arity::One || matches!(field, Field::Operand(_)) => {
                    groups.set_types(field, GroupTypes::Shared(ty));
                }
                _ => unknown += 1,
            }
        }
        while unknown > 0 {
            let before = unknown;
            for rule in def.type_rules {
                let (field, types) = match rule.source {
                    TypeSource::Same(source) if is_unknown(groups, source) => {
                        (source, self.follow(def, groups, state, rule.target, None)?)
                    }
                    _ if !is_unknown(groups, rule.target) => continue,
                    TypeSource::Fixed(ty) => (rule.target, GroupTypes::Shared(ty)),
                    // Operands of a fixed type list none, so it is their number that says how many results there are.
                    TypeSource::Same(source @ Field::Operand(_))
                        if let GroupTypes::Shared(ty) = groups.get(source).types
                            && matches!(rule.target, Field::Result(_))
                            && [source, rule.target].map(|field| arity(def, field)) == [Arity::Variadic; 2] =>
                    {
                        let (start, count) = (groups.types.len(), groups.get(source).operands.range().len());
                        groups.types.extend(std::iter::repeat_n(ty, count));
                        (rule.target, GroupTypes::Listed(Run::of(start..start + count)))
                    }
                    TypeSource::Made(make) => (rule.target, GroupTypes::Shared(make(self.context))),
                    TypeSource::Same(source) => (rule.target, self.follow(def, groups, state, source, None)?),
                    TypeSource::Derived(source, derive) => {
                        (rule.target, self.follow(def, groups, state, source, Some(derive))?)
                    }
                    _ => continue,
                };
                groups.set_types(field, types);
                unknown -= usize::from(!matches!(types, GroupTypes::Unknown));
            }
            if unknown == before {
                break;
            }
        }
        Ok(())
    }

    /// The types that a rule gives, from those of its source.
    #[inline]
    fn follow(
        &self,
        def: &OpDef,
        groups: &mut Groups,
        state: &OpState,
        source: Field,
        derive: Option<fn(&ptxir_core::Context, Type) -> Option<Type>>,
    ) -> Result<GroupTypes> {
        let apply = |ty: Type| {
            derive.map_or(Some(ty), |derive| derive(self.context, ty)).ok_or_else(|| {
                let message = format!("cannot have a value of type '{}' there", ty.describe(self.context));
                self.error_at(state.location, message)
            })
        };
        let single = match source {
            Field::Attribute(index) => state.properties[index].and_then(|attr| attr.ty(self.context)),
            _ => match groups.get(source).types {
                GroupTypes::Unknown => None,
                GroupTypes::Shared(ty) => Some(ty),
                GroupTypes::Listed(run) if arity(def, source) == Arity::Variadic => {
                    let start = groups.types.len();
                    for index in run.range() {
                        groups.types.push(apply(groups.types[index])?);
                    }
                    return Ok(GroupTypes::Listed(Run::of(start..groups.types.len())));
                }
                GroupTypes::Listed(run) => groups.types[run.range()].first().copied(),
            },
        };
        single.map_or(Ok(GroupTypes::Unknown), |ty| apply(ty).map(GroupTypes::Shared))
    }
}
