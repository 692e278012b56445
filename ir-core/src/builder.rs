//! An [`Ir`] with a place and a location for new ops.

use std::ops::{Deref, DerefMut};

use crate::definition::{Field, OpDef, TypeSource};
use crate::{Attr, Block, InsertPoint, Ir, Location, Mapping, Op, OpState, Trait, Type, Value, View};

/// Makes ops at an insertion point. It dereferences to the [`Ir`], so every query and edit is at hand.
pub struct Builder<'a> {
    ir: &'a mut Ir,
    point: InsertPoint,
    location: Location,
}

/// The builder that a pattern gets, placed before the op it matched. The driver sees its edits in the `Ir`'s journal.
pub type Rewriter<'a> = Builder<'a>;

impl<'a> Builder<'a> {
    /// A builder at any place.
    pub fn new(ir: &'a mut Ir, point: InsertPoint, location: Location) -> Self {
        Self { ir, point, location }
    }

    /// A builder just before an op, whose location the new ops get.
    pub fn before(ir: &'a mut Ir, op: impl View) -> Self {
        let location = ir.location(op);
        Self::new(ir, InsertPoint::Before(op.op()), location)
    }

    /// A builder at the end of a block.
    pub fn at_end(ir: &'a mut Ir, block: Block, location: Location) -> Self {
        Self::new(ir, InsertPoint::End(block), location)
    }

    /// A short-lived builder at another place, with the same location.
    pub fn at(&mut self, point: InsertPoint) -> Builder<'_> {
        Builder::new(self.ir, point, self.location)
    }

    /// A short-lived builder at the end of a block, with the same location.
    pub fn inside(&mut self, block: Block) -> Builder<'_> {
        self.at(InsertPoint::End(block))
    }

    /// Where new ops go.
    pub fn point(&self) -> InsertPoint {
        self.point
    }

    /// Changes where new ops go.
    pub fn set_point(&mut self, point: InsertPoint) {
        self.point = point;
    }

    /// The location that new ops get.
    pub fn current_location(&self) -> Location {
        self.location
    }

    /// Changes the location that new ops get.
    pub fn set_current_location(&mut self, location: Location) {
        self.location = location;
    }

    /// Makes an op at the insertion point.
    pub fn create(&mut self, state: &OpState) -> Op {
        let op = self.ir.new_op(state);
        self.ir.move_op(op, self.point);
        op
    }

    /// Copies an op to the insertion point, as [`Ir::clone_op`] does.
    pub fn insert_clone(&mut self, op: impl View, mapping: &mut Mapping) -> Op {
        let copy = self.ir.clone_op(op, mapping);
        self.ir.move_op(copy, self.point);
        copy
    }

    /// Copies a block's ops to the insertion point, with `arguments` for its arguments. Its terminator is not copied:
    /// what stands for the terminator's operands is returned.
    pub fn inline_clone(&mut self, block: Block, arguments: &[Value], mapping: &mut Mapping) -> Vec<Value> {
        assert_eq!(self.arguments(block).len(), arguments.len(), "a block needs one value for each argument");
        mapping.insert_all(self.arguments(block).iter().copied(), arguments.iter().copied());
        let (last, mut next) = (self.last_op(block), self.first_op(block));
        while let Some(op) = next {
            if self.has_trait(op, Trait::Terminator) {
                return self.operands(op).iter().map(|&value| mapping.value(value)).collect();
            }
            next = self.next_op(op).filter(|_| Some(op) != last);
            self.insert_clone(op, mapping);
        }
        Vec::new()
    }

    /// What the builders that [`op!`](crate::op) writes share. Results are given by group; `None` is inferred.
    #[doc(hidden)]
    pub fn create_declared(
        &mut self,
        def: &'static OpDef,
        operands: &[&[Value]],
        attributes: &[(usize, Attr)],
        results: &[Option<&[Type]>],
        successors: &[&[Block]],
    ) -> Op {
        let mut state = OpState::of(self, def, self.location);
        operands.iter().for_each(|group| state.operands.extend_from_slice(group));
        successors.iter().for_each(|group| state.successors.extend_from_slice(group));
        for &(index, attr) in attributes {
            state.properties[index] = Some(attr);
        }
        if let Some(index) = def.segment_sizes {
            let sizes: Vec<i64> = operands.iter().map(|group| group.len() as i64).collect();
            state.properties[index] = Some(self.dense_array_attr(Type::I32, &sizes));
        }
        for (index, given) in results.iter().enumerate() {
            match given {
                Some(types) => state.result_types.extend_from_slice(types),
                None => self.infer_results(def, index, operands, &mut state),
            }
        }
        state.regions.extend(def.regions.iter().filter(|region| !region.variadic).map(|_| self.ir.new_region()));
        self.create(&state)
    }

    fn infer_results(&self, def: &OpDef, group: usize, operands: &[&[Value]], state: &mut OpState) {
        let rule = def.type_rules.iter().find(|rule| rule.target == Field::Result(group));
        let (field, derive) = match rule.expect("the macro found a rule for this result").source {
            TypeSource::Fixed(ty) => return state.result_types.push(ty),
            TypeSource::Made(make) => return state.result_types.push(make(self)),
            TypeSource::Same(field) => (field, None),
            TypeSource::Derived(field, derive) => (field, Some(derive)),
        };
        let result_type = |source: Option<Type>| {
            let ty = source.and_then(|ty| derive.map_or(Some(ty), |derive| derive(self, ty)));
            ty.unwrap_or_else(|| panic!("'{}' has no result type for what it was built from", def.name))
        };
        match field {
            Field::Operand(source) => {
                state.result_types.extend(operands[source].iter().map(|&value| result_type(Some(self.ty(value)))));
            }
            Field::Attribute(source) => {
                state.result_types.push(result_type(state.properties[source].and_then(|attr| attr.ty(self))));
            }
            _ => unreachable!("the macro infers results only from operands and attributes"),
        }
    }
}

impl Deref for Builder<'_> {
    type Target = Ir;

    #[inline]
    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for Builder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}
