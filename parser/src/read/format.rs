//! Reads an op by its assembly format.

use ptxir_core::constraints::AttrSyntax;
use ptxir_core::definition::{Arity, Field, FormatElement, OpDef};
use ptxir_core::{Attr, OpState, Result, Type};

use super::groups::{Groups, arity};
use super::lexer::Kind;
use super::{OpParser, Operand};
use crate::{Delimiter, Directive};

/// Where a [`Directive`] puts what it reads, by the position of its argument.
///
/// A method panics if the argument at that position is of another kind.
pub struct ParsedArguments<'a> {
    arguments: &'static [FormatElement],
    groups: &'a mut Groups,
    state: &'a mut OpState,
}

impl ParsedArguments<'_> {
    /// Gives `$name` its operands.
    pub fn set_operands(&mut self, position: usize, operands: &[Operand]) {
        let FormatElement::Field(field) = self.arguments[position] else { panic!("argument {position} is no operand") };
        self.groups.operands.extend_from_slice(operands);
        self.groups.assign_operands(field, self.groups.operands.len() - operands.len());
    }

    /// Gives `type($name)` its types.
    pub fn set_types(&mut self, position: usize, types: &[Type]) {
        let FormatElement::Type(field) = self.arguments[position] else { panic!("argument {position} is no type") };
        self.groups.assign_type_list(field, types);
    }

    /// Gives `$name` its attribute.
    pub fn set_attr(&mut self, position: usize, attr: Attr) {
        let FormatElement::Field(Field::Attribute(index)) = self.arguments[position] else {
            panic!("argument {position} is no attribute")
        };
        self.state.properties[index] = Some(attr);
    }

    /// The op so far. Regions and successors are appended to it, in the order of their declarations.
    pub fn state(&mut self) -> &mut OpState {
        self.state
    }
}

/// The op that a format is being read for.
struct Target<'t> {
    def: &'static OpDef,
    groups: &'t mut Groups,
    state: &'t mut OpState,
}

impl OpParser<'_> {
    pub(super) fn formatted(
        &mut self,
        def: &'static OpDef,
        format: &[FormatElement],
        state: &mut OpState,
    ) -> Result<()> {
        let mut groups = self.spare_groups.pop().unwrap_or_default();
        groups.reset(def);
        self.elements(format, &mut Target { def, groups: &mut groups, state })?;
        self.skip_regions(def.regions.iter().filter(|region| !region.variadic).count(), state);
        self.resolve_groups(def, &mut groups, state)?;
        self.spare_groups.push(groups);
        Ok(())
    }

    /// Makes empty the regions before number `index` that the text left out.
    fn skip_regions(&mut self, index: usize, state: &mut OpState) {
        while state.regions.len() < index {
            self.empty_region(state);
        }
    }

    fn elements(&mut self, elements: &[FormatElement], target: &mut Target) -> Result<()> {
        elements.iter().try_for_each(|element| match *element {
            FormatElement::Literal(token) => self.expect(token),
            FormatElement::Field(Field::Region(index)) => self.region_field(index, target),
            FormatElement::Field(Field::Successor(index)) => self.successor_field(index, target),
            FormatElement::Field(Field::Attribute(index)) => {
                self.attribute_field(index, target.def.attributes[index].constraint.syntax, target)
            }
            FormatElement::Qualified(Field::Attribute(index)) => self.attribute_field(index, AttrSyntax::Full, target),
            FormatElement::Field(field) | FormatElement::Qualified(field) => self.operand_field(field, target),
            FormatElement::Type(field) => self.type_field(field, target),
            FormatElement::FunctionalType(inputs, results) => self.functional_type_field(inputs, results, target),
            FormatElement::AttrDict => self.attr_dict(target.state),
            FormatElement::AttrDictWithKeyword => self.attr_dict_with_keyword(target.state),
            FormatElement::Optional { then, anchor, otherwise } => self.optional_group(then, anchor, otherwise, target),
            FormatElement::Custom { directive, arguments } => {
                let arguments = &mut ParsedArguments { arguments, groups: target.groups, state: target.state };
                (Directive::of(directive).parse)(self, arguments)
            }
            _ => Ok(()),
        })
    }

    fn operand_field(&mut self, field: Field, Target { def, groups, .. }: &mut Target) -> Result<()> {
        let (start, arity) = (groups.operands.len(), arity(def, field));
        if arity == Arity::One || self.at_operand() {
            groups.operands.push(self.operand()?);
            while arity == Arity::Variadic && self.eat(",") {
                groups.operands.push(self.operand()?);
            }
        }
        groups.assign_operands(field, start);
        Ok(())
    }

    fn type_field(&mut self, field: Field, Target { def, groups, .. }: &mut Target) -> Result<()> {
        let (start, arity) = (groups.types.len(), arity(def, field));
        if arity == Arity::One || self.at_type() {
            groups.types.push(self.ty()?);
            while arity == Arity::Variadic && self.eat(",") {
                groups.types.push(self.ty()?);
            }
        }
        groups.assign_types(field, start);
        Ok(())
    }

    fn functional_type_field(&mut self, inputs: Field, results: Field, target: &mut Target) -> Result<()> {
        let types = self.functional_type()?;
        target.groups.assign_type_list(inputs, &types.0);
        target.groups.assign_type_list(results, &types.1);
        Ok(())
    }

    fn attribute_field(&mut self, index: usize, syntax: AttrSyntax, target: &mut Target) -> Result<()> {
        let declared = &target.def.attributes[index];
        if declared.optional && !self.at_short_attribute(syntax) {
            return Ok(());
        }
        let (start, attr) = (self.start, self.short_attribute(syntax)?);
        if !(declared.constraint.accepts)(self.context, attr) {
            let message = format!("invalid kind of attribute specified: expected {}", declared.constraint.summary);
            return Err(self.error_at(self.locate(start), message));
        }
        target.state.properties[index] = Some(attr);
        Ok(())
    }

    fn region_field(&mut self, index: usize, Target { def, state, .. }: &mut Target) -> Result<()> {
        self.skip_regions(index, state);
        match def.regions[index].variadic {
            true if self.at("{") => self.each(Delimiter::None, |parser| parser.region(state, &[]).map(drop)),
            true => Ok(()),
            false => self.region(state, &[]).map(drop),
        }
    }

    fn successor_field(&mut self, index: usize, Target { def, state, .. }: &mut Target) -> Result<()> {
        let is_variadic = def.successors[index].variadic;
        if !is_variadic || self.kind == Kind::BlockName {
            state.successors.push(self.successor()?);
            while is_variadic && self.eat(",") {
                state.successors.push(self.successor()?);
            }
        }
        Ok(())
    }

    fn optional_group(
        &mut self,
        then: &[FormatElement],
        anchor: usize,
        otherwise: &[FormatElement],
        target: &mut Target,
    ) -> Result<()> {
        let is_spacing =
            |element: &_| matches!(element, FormatElement::Space | FormatElement::NoSpace | FormatElement::Newline);
        let first = then.iter().position(|element| !is_spacing(element)).unwrap_or(anchor);
        let rest = if let FormatElement::Custom { .. } = then[first] {
            // A directive says that it is absent by reading nothing.
            let start = self.start;
            self.elements(&then[first..=first], target)?;
            (self.start != start).then(|| &then[first + 1..])
        } else {
            self.at_element(&then[first], target.def).then_some(then)
        };
        let Some(rest) = rest else { return self.elements(otherwise, target) };
        self.elements(rest, target)
    }

    fn at_element(&self, element: &FormatElement, def: &OpDef) -> bool {
        match *element {
            FormatElement::Literal(token) => self.at(token),
            FormatElement::Field(Field::Attribute(index)) => {
                self.at_short_attribute(def.attributes[index].constraint.syntax)
            }
            FormatElement::Qualified(Field::Attribute(_)) => self.at_attribute(),
            FormatElement::Field(Field::Region(_)) | FormatElement::AttrDict => self.at("{"),
            FormatElement::Field(Field::Successor(_)) => self.kind == Kind::BlockName,
            FormatElement::Field(_) | FormatElement::Qualified(_) => self.at_operand(),
            FormatElement::Type(_) | FormatElement::FunctionalType(..) => self.at_type(),
            _ => false,
        }
    }
}
