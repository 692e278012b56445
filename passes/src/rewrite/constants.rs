//! Keeping one op for each constant, at the start of the nearest isolated op.

use std::collections::hash_map::Entry;

use ptxir_core::{Attr, Block, Builder, Ident, InsertPoint, Ir, Location, Op, Trait, Type, Value};
use rustc_hash::FxHashMap;

/// Has the dialect of the op named `origin` build a constant, if it can.
pub(crate) fn materialize(b: &mut Builder, origin: Ident, attr: Attr, ty: Type) -> Option<Value> {
    b.dialect_of(origin)?.materialize_constant?(b, attr, ty)
}

/// The constants inside one op, its root.
pub(crate) struct ConstantPool {
    root: Op,
    known: FxHashMap<Key, Op>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    home: Block,
    name: Ident,
    value: Option<Attr>,
    ty: Type,
}

impl ConstantPool {
    pub(crate) fn new(root: Op) -> Self {
        Self { root, known: FxHashMap::default() }
    }

    /// Replaces a constant op by an equal one seen before, or else hoists it. Returns the value that remains.
    pub(crate) fn adopt(&mut self, ir: &mut Ir, op: Op) -> Value {
        let key = self.key(ir, op);
        let (home, known) = (key.home, self.known.get(&key).copied());
        if known == Some(op) {
            return ir.result(op, 0);
        }
        if let Some(kept) = known.filter(|&kept| self.is_current(ir, kept, &key)) {
            let value = ir.result(kept, 0);
            // An op that stands for constants from several places has no one location.
            if ir.location(kept) != ir.location(op) && ir.location(kept) != Location::UNKNOWN {
                ir.set_location(kept, Location::UNKNOWN);
            }
            ir.replace_op(op, &[value]);
            return value;
        }
        self.known.insert(key, op);
        if !self.is_hoisted(ir, op, home) {
            ir.move_op(op, InsertPoint::start(ir, home));
        }
        ir.result(op, 0)
    }

    /// A value equal to `attr` that `place` may use, made as by [`materialize`].
    pub(crate) fn materialize(&mut self, ir: &mut Ir, origin: Ident, place: Op, attr: Attr, ty: Type) -> Option<Value> {
        let value = materialize(&mut Builder::before(ir, place), origin, attr, ty)?;
        Some(match ir.defining_op(value).filter(|&op| Self::is_constant(ir, op)) {
            Some(op) => self.adopt(ir, op),
            None => value,
        })
    }

    /// Forgets a constant that is about to be erased. Folding a long chain would otherwise fill the table with those.
    pub(crate) fn forget(&mut self, ir: &Ir, op: Op) {
        if let Entry::Occupied(known) = self.known.entry(self.key(ir, op))
            && *known.get() == op
        {
            known.remove();
        }
    }

    /// Whether the op is of the kind that a pool keeps.
    pub(crate) fn is_constant(ir: &Ir, op: Op) -> bool {
        ir.has_trait(op, Trait::Constant) && ir.operands(op).is_empty() && ir.results(op).len() == 1
    }

    fn key(&self, ir: &Ir, op: Op) -> Key {
        let is_boundary =
            |outer| outer == self.root || ir.has_trait(outer, Trait::Isolated) || !ir.is_registered(outer);
        let outermost = ir.ancestors(op).find(|&inner| ir.parent_op(inner).is_none_or(is_boundary));
        let home = outermost.and_then(|outermost| ir.entry_block(ir.parent_region(outermost)?));
        Key {
            home: home.expect("a pool's constants lie inside its root"),
            name: ir.name_id(op),
            value: ir.property(op, 0),
            ty: ir.ty(ir.result(op, 0)),
        }
    }

    /// A pattern may have erased, moved or changed a known op, so it is checked again.
    fn is_current(&self, ir: &Ir, op: Op, key: &Key) -> bool {
        ir.is_live(op) && ir.parent_block(op) == Some(key.home) && self.key(ir, op) == *key
    }

    fn is_hoisted(&self, ir: &Ir, op: Op, home: Block) -> bool {
        let is_known = |other| Self::is_constant(ir, other) && self.known.get(&self.key(ir, other)) == Some(&other);
        ir.parent_block(op) == Some(home) && ir.previous_op(op).is_none_or(is_known)
    }
}
