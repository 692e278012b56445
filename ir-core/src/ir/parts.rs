//! All of an op at once, for the verifier, which asks much of every op.

use super::{Ir, ValueData, ValueDef};
use crate::definition::OpDef;
use crate::{Attr, Block, Ident, Op, Value};

pub(crate) struct Parts<'a> {
    pub(crate) op: Op,
    pub(crate) name: Ident,
    /// `None` if it is not registered.
    pub(crate) def: Option<&'static OpDef>,
    pub(crate) operands: &'a [Value],
    /// Whether it has neither regions nor successors.
    pub(crate) is_flat: bool,
    properties: &'a [Option<Attr>],
    results: &'a [ValueData],
    parent: Option<Block>,
    order: u64,
}

impl Ir {
    #[inline(always)]
    pub(crate) fn parts(&self, op: Op) -> Parts<'_> {
        let (data, name) = (self.data(op), self.name_id(op));
        let def = self.defs.get(name.index()).copied();
        Parts {
            op,
            name,
            def,
            operands: self.operands.targets(data.operands),
            is_flat: data.flow == 0,
            properties: &self.properties[data.properties as usize..][..def.map_or(1, |def| def.attributes.len())],
            results: &self.values[data.results.range()],
            parent: data.parent,
            order: data.order,
        }
    }
}

impl Parts<'_> {
    /// A number that is equal for ops that are [alike](Self::is_like).
    #[inline]
    pub(crate) fn sample(&self, ir: &Ir) -> usize {
        let operand = self.operands.first().map_or(0, |&value| ir.ty(value).index());
        let result = self.results.first().map_or(0, |result| result.ty.index());
        let property = self.properties.first().copied().flatten().map_or(0, Attr::index);
        [operand, result, property].into_iter().fold(self.name.index(), |sum, id| sum.wrapping_mul(37).wrapping_add(id))
    }

    /// Whether two ops have the same name, declared attributes and types.
    #[inline]
    pub(crate) fn is_like(&self, ir: &Ir, other: &Parts) -> bool {
        self.name == other.name
            && (self.operands.len(), self.results.len()) == (other.operands.len(), other.results.len())
            && self.properties.iter().zip(other.properties).all(|(a, b)| a == b)
            && self.operands.iter().zip(other.operands).all(|(&a, &b)| ir.ty(a) == ir.ty(b))
            && self.results.iter().zip(other.results).all(|(a, b)| a.ty == b.ty)
    }

    /// Whether a value is defined above the op in its own block.
    #[inline]
    pub(crate) fn follows(&self, ir: &Ir, value: Value) -> bool {
        match ir.value_def(value) {
            ValueDef::Result(producer, _) => {
                let producer = &ir.ops[producer.index()];
                producer.parent == self.parent && producer.order < self.order
            }
            ValueDef::Argument(home, _) => Some(home) == self.parent,
            ValueDef::None => false,
        }
    }
}
