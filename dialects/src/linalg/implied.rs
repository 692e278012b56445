//! Whether a body is the one that an op's custom form leaves out. A body from generic form may be any other.

use ptxir_core::constraints::AttrClass;
use ptxir_core::{Builder, Ir, Location, Op, Trait, Value, ValueDef, View};

use super::structured::Kind;
use super::{Structured, TypeFn};

/// Whether reading the op's custom form would give a body that computes the same.
pub(super) fn has_implied_body(op: Op, ir: &Ir) -> bool {
    let structured = Structured::unchecked(op);
    let body = structured.body(ir);
    let Some(&[yielded]) = ir.last_op(body).map(|end| ir.operands(end)) else { return false };
    // The implied ops of an unknown dialect, such as `complex.mul`, may have effects for all we know.
    let is_plain = |inner| ir.is_effect_free(inner) || !ir.is_registered(inner) && ir.has_used_results(inner);
    if !ir.ops(body).all(|inner| ir.next_op(inner).is_none() || is_plain(inner)) {
        return false;
    }
    let Kind::Named(row) = structured.kind(ir) else { return yielded == ir.arguments(body)[0] };
    let cast = ir.attr(op, "cast").filter(|_| row.takes_cast()).and_then(|cast| TypeFn::read(ir, cast));

    let mut implied = Ir::new(ir.context().clone());
    let region = implied.new_region();
    let block = implied.add_block(region, &ir.types(ir.arguments(body)));
    let elements = implied.arguments(block).to_vec();
    let b = &mut Builder::at_end(&mut implied, block, Location::UNKNOWN);
    let Ok(result) = row.formula_of(ir, op).compute(b, &elements, cast.unwrap_or(TypeFn::Signed)) else { return false };
    Bodies { implied: &implied, ir, arguments: ir.arguments(body) }.agree(result, yielded)
}

struct Bodies<'a> {
    implied: &'a Ir,
    ir: &'a Ir,
    /// Those of the body in `ir`.
    arguments: &'a [Value],
}

impl Bodies<'_> {
    /// Passes may have swapped operands, hoisted constants and set `fastmath` flags, none of which counts.
    fn agree(&self, expected: Value, found: Value) -> bool {
        let Self { implied, ir, arguments } = *self;
        let (model, op) = match (implied.value_def(expected), ir.defining_op(found)) {
            (ValueDef::Argument(_, position), _) => return arguments[position as usize] == found,
            (ValueDef::Result(model, _), Some(op)) => (model, op),
            _ => return false,
        };
        let flags = ir.def(op).attribute_index("fastmath");
        let mut properties = implied.properties(model).iter().zip(ir.properties(op)).enumerate();
        let (wanted, operands) = (implied.operands(model), ir.operands(op));
        let pair_up =
            |order: &mut dyn Iterator<Item = &Value>| wanted.iter().zip(order).all(|(&a, &b)| self.agree(a, b));
        implied.name_id(model) == ir.name_id(op)
            && implied.ty(expected) == ir.ty(found)
            && wanted.len() == operands.len()
            && properties.all(|(index, (a, b))| a == b || Some(index) == flags || !ir.is_registered(op))
            && (pair_up(&mut operands.iter())
                || ir.has_trait(op, Trait::Commutative) && pair_up(&mut operands.iter().rev()))
    }
}
