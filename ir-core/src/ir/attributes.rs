//! An op's attributes: the declared ones (properties), by position, and a dictionary of the others.

use super::{Change, Ir};
use crate::constraints::AttrClass;
use crate::{Attr, Ident, Op, View};

impl Ir {
    /// The declared attributes, in the order of [`OpDef::attributes`](crate::definition::OpDef::attributes). An
    /// unregistered op has one entry: its whole `<...>`.
    #[inline]
    pub fn properties(&self, op: impl View) -> &[Option<Attr>] {
        let data = self.data(op.op());
        let count = if self.is_registered(op) { self.def(op).attributes.len() } else { 1 };
        &self.properties[data.properties as usize..][..count]
    }

    /// Declared attribute number `index`.
    #[inline]
    pub fn property(&self, op: impl View, index: usize) -> Option<Attr> {
        self.properties(op)[index]
    }

    /// The value of a declared attribute, for the accessors that [`op!`](crate::op) writes.
    #[doc(hidden)]
    pub fn required_property<C: AttrClass>(&self, op: Op, index: usize) -> C::Value<'_> {
        self.property(op, index).and_then(|attr| C::read(self, attr)).unwrap_or_else(|| self.malformed(op, index))
    }

    #[cold]
    fn malformed(&self, op: Op, index: usize) -> ! {
        panic!("'{}' lacks a valid '{}'; verify it first", self.name(op), self.def(op).attributes[index].name)
    }

    /// Sets declared attribute number `index`; `None` removes it, or restores its default.
    pub fn set_property(&mut self, op: impl View, index: usize, attr: Option<Attr>) {
        self.store_property(op.op(), index, attr);
    }

    fn store_property(&mut self, op: Op, index: usize, attr: Option<Attr>) {
        let attr = attr.or(self.default_property(op, index));
        let slot = self.data(op).properties as usize + index;
        self.properties[slot] = attr;
        self.note(Change::Modified(op));
    }

    /// The default of declared attribute number `index`.
    pub fn default_property(&self, op: impl View, index: usize) -> Option<Attr> {
        self.default_properties(self.name_id(op))[index]
    }

    /// The attributes that the op does not declare, sorted by name.
    pub fn discardable_attrs(&self, op: impl View) -> &[(Ident, Attr)] {
        self.discardable_dictionary(op).and_then(|attr| attr.as_dictionary(self)).unwrap_or(&[])
    }

    /// The same as one attribute, unless there are none.
    #[inline]
    pub fn discardable_dictionary(&self, op: impl View) -> Option<Attr> {
        self.data(op.op()).discardable
    }

    /// The attribute with this name, declared or not.
    pub fn attr(&self, op: impl View, name: &str) -> Option<Attr> {
        self.find_attr(op.op(), name)
    }

    fn find_attr(&self, op: Op, name: &str) -> Option<Attr> {
        match self.def(op).attribute_index(name) {
            Some(index) => self.property(op, index),
            None => self.discardable_dictionary(op)?.entry(self, name),
        }
    }

    /// Sets or removes the attribute with this name, declared or not.
    pub fn set_attr(&mut self, op: impl View, name: &str, attr: Option<Attr>) {
        self.store_attr(op.op(), name, attr);
    }

    fn store_attr(&mut self, op: Op, name: &str, attr: Option<Attr>) {
        if let Some(index) = self.def(op).attribute_index(name) {
            return self.set_property(op, index, attr);
        }
        let name = self.ident(name);
        let others = self.discardable_attrs(op).iter().copied().filter(|entry| entry.0 != name);
        let entries: Vec<_> = others.chain(attr.map(|attr| (name, attr))).collect();
        self.data_mut(op).discardable = (!entries.is_empty()).then(|| self.dictionary_attr(entries));
        self.note(Change::Modified(op));
    }
}
