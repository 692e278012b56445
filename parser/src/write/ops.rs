//! Ops: their results, operands and attributes, and the generic form.

use std::borrow::Borrow;

use ptxir_core::{Attr, DYNAMIC, Ident, Location, Op, Value, View};
use smallvec::SmallVec;

use super::aliases::Entity;
use super::attributes::ShowType;
use super::{OpPrinter, RegionStyle};
use crate::{Delimiter, Syntax, Types};

type Entries<'a> = SmallVec<[(&'a str, Attr); 8]>;

fn by_name(mut entries: Entries) -> Entries {
    entries.sort_unstable_by_key(|entry| entry.0);
    entries
}

impl<'a> OpPrinter<'a> {
    pub(super) fn operation(&mut self, op: Op) {
        let (ir, def) = (self.ir, self.ir.def(op));
        let location = self.options.debug_info.then(|| ir.location_attr(ir.location(op)));
        if let Some(location) = location {
            self.aliases.visit(ir, Entity::Attr(location), true);
        }
        self.result_names(op);
        match (ir.interface::<Syntax>(op), def.format) {
            _ if self.options.generic => self.generic_form(op),
            (Some(syntax), _) if !(syntax.suits)(op, ir) => self.generic_form(op),
            (Some(syntax), _) => (syntax.print)(op, ir, self.op_name(def.name)),
            (None, Some(format)) => self.op_name(def.name).formatted(op, format),
            (None, None) => self.generic_form(op),
        }
        if location.is_some() {
            self.text(" loc(").location(ir.location(op)).text(")");
        }
    }

    /// `%0:2, %name = `
    fn result_names(&mut self, op: Op) {
        let mut results = self.ir.results(op).map(|result| self.names.value(result)).peekable();
        while let Some(name) = results.next() {
            match name.strip_suffix("#0") {
                None => self.out.push_str(name),
                Some(group) => {
                    let is_member = |name: &&str| name.contains('#') && !name.ends_with("#0");
                    let count = 1 + std::iter::from_fn(|| results.next_if(is_member)).count();
                    self.out.extend([group, ":", itoa::Buffer::new().format(count)]);
                }
            }
            self.out.push_str(if results.peek().is_some() { ", " } else { " = " });
        }
    }

    fn op_name(&mut self, name: &str) -> &mut Self {
        let short = name.strip_prefix(self.default_dialect).and_then(|rest| rest.strip_prefix('.'));
        self.text(short.filter(|short| !short.contains('.')).unwrap_or(name))
    }

    fn generic_form(&mut self, op: Op) {
        let ir = self.ir;
        self.string(ir.name(op)).text("(").operands(ir.operands(op)).text(")");
        if !ir.successors(op).is_empty() {
            self.text("[").list(ir.successors(op), |printer, &block| printer.successor(block)).text("]");
        }
        self.generic_properties(op);
        if !ir.regions(op).is_empty() {
            self.text(" (")
                .list(ir.regions(op), |printer, &region| printer.blocks(region, RegionStyle::FULL, true))
                .text(")");
        }
        self.generic_attributes_and_types(op);
    }

    fn generic_properties(&mut self, op: Op) {
        let ir = self.ir;
        if !ir.is_registered(op) {
            if let Some(properties) = ir.property(op, 0) {
                self.text(" <").write_attr(properties, ShowType::Always).text(">");
            }
        } else if ir.properties(op).iter().any(Option::is_some) {
            let entries = by_name(self.properties(op, &|_, _| true));
            self.text(" <").entries(entries).text(">");
        }
    }

    fn generic_attributes_and_types(&mut self, op: Op) {
        let ir = self.ir;
        let inputs: Types = ir.operands(op).iter().map(|&value| ir.ty(value)).collect();
        let results: Types = ir.results(op).map(|value| ir.ty(value)).collect();
        // MLIR numbers aliases in this order, which is not that of the text.
        for &ty in inputs.iter().chain(&results) {
            self.aliases.visit(ir, Entity::Type(ty), false);
        }
        self.visit_entries(&self.attributes(op, &|_, _| true, &[]));
        self.optional_dictionary(ir.discardable_attrs(op)).text(" : ").functional_type(&inputs, &results);
    }

    /// The declared attributes that are present and pass `keep`.
    fn properties(&self, op: Op, keep: &dyn Fn(usize, Attr) -> bool) -> Entries<'a> {
        let declared = self.ir.def(op).attributes.iter().zip(self.ir.properties(op)).enumerate();
        declared.filter_map(|(index, (def, attr))| Some((def.name, attr.filter(|&attr| keep(index, attr))?))).collect()
    }

    /// The same with the undeclared ones, without the `elided`, sorted by name.
    fn attributes(&self, op: Op, keep: &dyn Fn(usize, Attr) -> bool, elided: &[&str]) -> Entries<'a> {
        let mut entries = self.properties(op, keep);
        entries.extend(self.ir.discardable_attrs(op).iter().map(|&(name, attr)| (name.as_str(self.ir), attr)));
        entries.retain(|entry| !elided.contains(&entry.0));
        by_name(entries)
    }

    fn visit_entries(&mut self, entries: &[(&str, Attr)]) {
        for &(_, attr) in entries {
            self.aliases.visit(self.ir, Entity::Attr(attr), false);
        }
    }

    /// ` {a = 1}` or nothing: the op's attributes but the `elided`, those at their defaults, and `operandSegmentSizes`.
    pub fn attr_dict(&mut self, op: impl View, elided: &[&str]) -> &mut Self {
        self.remaining_attributes(op.op(), " ", &|_| false, elided)
    }

    /// ` attributes {a = 1}` or nothing.
    pub fn attr_dict_with_keyword(&mut self, op: impl View, elided: &[&str]) -> &mut Self {
        self.remaining_attributes(op.op(), " attributes ", &|_| false, elided)
    }

    pub(super) fn remaining_attributes(
        &mut self,
        op: Op,
        prefix: &str,
        is_spelled: &dyn Fn(usize) -> bool,
        elided: &[&str],
    ) -> &mut Self {
        let (ir, def) = (self.ir, self.ir.def(op));
        let keep = |index, attr| {
            def.segment_sizes != Some(index)
                && ir.default_property(op, index) != Some(attr)
                && !is_spelled(index)
                && !elided.contains(&def.attributes[index].name)
        };
        let is_kept = |(index, attr): (usize, &Option<Attr>)| attr.is_some_and(|attr| keep(index, attr));
        if ir.discardable_dictionary(op).is_none() && !ir.properties(op).iter().enumerate().any(is_kept) {
            return self;
        }
        self.prefixed_entries(prefix, self.attributes(op, &keep, elided))
    }

    /// ` {a = 1}` or nothing, in the order given.
    pub fn optional_dictionary(&mut self, entries: &[(Ident, Attr)]) -> &mut Self {
        self.prefixed_entries(" ", entries.iter().map(|&(name, attr)| (name.as_str(self.ir), attr)).collect())
    }

    fn prefixed_entries(&mut self, prefix: &str, entries: Entries) -> &mut Self {
        self.visit_entries(&entries);
        if entries.is_empty() { self } else { self.text(prefix).entries(entries) }
    }

    /// `%name`
    #[inline]
    pub fn operand(&mut self, value: Value) -> &mut Self {
        self.out.push_str(self.names.value(value));
        self
    }

    /// `%a, %b`
    pub fn operands(&mut self, values: impl IntoIterator<Item = impl Borrow<Value>>) -> &mut Self {
        self.list(values, |printer, value| printer.operand(*value.borrow()))
    }

    /// `%a, %b : i32, f32`, or nothing.
    pub fn operands_with_types(&mut self, values: &[Value]) -> &mut Self {
        if values.is_empty() { self } else { self.operands(values).text(" : ").types_of(values) }
    }

    /// `[%a, 4]`: the items, with the next operand for each that is [`DYNAMIC`].
    pub fn index_list(&mut self, delimiter: Delimiter, operands: &[Value], items: &[i64]) -> &mut Self {
        let brackets = delimiter.brackets().filter(|_| !(delimiter.is_optional() && items.is_empty()));
        let ((open, close), mut operands) = (brackets.unwrap_or_default(), operands.iter());
        self.text(open).list(items, |printer, &item| match (item == DYNAMIC).then(|| operands.next()).flatten() {
            Some(&value) => printer.operand(value),
            None => printer.integer(item),
        });
        self.text(close)
    }

    /// An argument's ` loc(...)`, if locations are shown. It cannot be an alias itself, but its parts can.
    pub(super) fn argument_location(&mut self, location: Location) -> &mut Self {
        if !self.options.debug_info {
            return self;
        }
        self.aliases.visit(self.ir, Entity::Attr(self.ir.location_attr(location)), false);
        let kind = location.kind(self.ir);
        self.text(" loc(").spell_location(&kind).text(")")
    }
}
