//! Accumulators that fold one associative and commutative operation.

use ptxir_core::constraints::AttrClass;
use ptxir_core::{Attr, Block, Builder, Ir, Op, Trait, Type, Value};
use ptxir_dialects::arith::*;
use ptxir_dialects::math::Fma;
use ptxir_dialects::scf;
use rustc_hash::FxHashMap;

use super::{Fold, with_nested, yielded};

macro_rules! monoids {
    ($($name:ident),*) => {
        /// An `arith` op whose applications may be regrouped and reordered.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Monoid {
            $($name),*
        }

        impl Monoid {
            pub(crate) fn of(ir: &Ir, op: Op) -> Option<Self> {
                $(if ir.is::<$name>(op) { return Some(Self::$name) })*
                None
            }

            pub(crate) fn emit(self, b: &mut Builder, lhs: Value, rhs: Value) -> Value {
                match self { $(Self::$name => $name::emit(b, lhs, rhs)),* }
            }
        }
    };
}

monoids!(AddF, MulF, MaximumF, MinimumF, MaxNumF, MinNumF, AddI, MulI, AndI, OrI, XOrI, MaxSI, MinSI, MaxUI, MinUI);

impl Monoid {
    /// The value that leaves every other unchanged, for a type that [`has_identities`].
    pub(crate) fn identity(self, ir: &Ir, ty: Type) -> Attr {
        let lowest = || i64::MIN >> (64 - ty.bit_width(ir).unwrap_or(64));
        match self {
            // 0.0 would lose the sign of a sum of negative zeros.
            Self::AddF => ir.float_attr(ty, -0.0),
            Self::MulF => ir.float_attr(ty, 1.0),
            Self::MaximumF => ir.float_attr(ty, f64::NEG_INFINITY),
            Self::MinimumF => ir.float_attr(ty, f64::INFINITY),
            Self::MaxNumF | Self::MinNumF => ir.float_attr(ty, f64::NAN),
            Self::AddI | Self::OrI | Self::XOrI | Self::MaxUI => ir.int_attr(ty, 0),
            Self::MulI => ir.int_attr(ty, 1),
            Self::AndI | Self::MinUI => ir.int_attr(ty, -1),
            Self::MaxSI => ir.int_attr(ty, lowest()),
            Self::MinSI => ir.int_attr(ty, !lowest()),
        }
    }
}

pub(crate) fn has_identities(ir: &Ir, ty: Type) -> bool {
    match ty.float_kind(ir) {
        Some(kind) => kind.encode(0.0).is_some(),
        None => matches!(ty.bit_width(ir), Some(1..=64)) && (ty == Type::INDEX || ty.is_signless_integer(ir)),
    }
}

/// Withdraws an op's promises about its operands, such as `nsw` and `ninf`.
pub(crate) fn drop_promises(ir: &mut Ir, op: Op) {
    ir.set_attr(op, "overflowFlags", None);
    let flags = ir.attr(op, "fastmath").and_then(|flags| FastMath::read(ir, flags));
    if flags.is_some_and(|flags| flags.contains(FastMath::NNAN) || flags.contains(FastMath::NINF)) {
        ir.set_attr(op, "fastmath", None);
    }
}

/// What a value of a combiner is to one accumulator. A value that depends on no accumulator has no role.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The accumulator with this number, with any count of values that have no role folded into it.
    Running(usize, Option<Monoid>),
    Other,
}

/// How a combiner treats its accumulators.
pub(crate) struct Updates {
    roles: FxHashMap<Value, Role>,
    block: Block,
}

impl Updates {
    pub(crate) fn of(ir: &Ir, fold: &Fold) -> Self {
        let starts = fold.accumulators.iter().enumerate();
        let roles = starts.map(|(index, accumulator)| (accumulator.in_combine, Role::Running(index, None))).collect();
        let mut updates = Self { roles, block: fold.combine.block };
        for op in ir.ops(updates.block).flat_map(|op| ir.post_order(op)) {
            updates.visit(ir, op);
        }
        updates
    }

    pub(crate) fn depends_on_accumulators(&self, value: Value) -> bool {
        self.roles.contains_key(&value)
    }

    /// The operation by which an accumulator takes in values that depend on no accumulator, if that is all it does.
    pub(crate) fn monoid(&self, ir: &Ir, index: usize) -> Option<Monoid> {
        let next = yielded(ir, self.block)[index];
        match *self.roles.get(&next)? {
            Role::Running(own, monoid) if own == index && has_identities(ir, ir.ty(next)) => monoid,
            _ => None,
        }
    }

    /// Whether it is only ever safe to run the ops that see an accumulator, so that they may see partial results.
    pub(crate) fn tolerates_partial_results(&self, ir: &Ir) -> bool {
        let is_total = |op| ir.has_trait(op, Trait::Pure) || ir.is_speculatable(op);
        let is_safe = |op| ir.walk(op).all(|inner| is_total(inner) || ir.is::<scf::If>(inner));
        self.dependent_ops(ir).into_iter().all(is_safe)
    }

    /// Withdraws the promises about operands, such as `nsw` and `ninf`, that partial results need not keep.
    pub(crate) fn drop_promises(&self, ir: &mut Ir) {
        self.dependent_ops(ir).into_iter().for_each(|op| drop_promises(ir, op));
    }

    fn dependent_ops(&self, ir: &Ir) -> Vec<Op> {
        let mut ops = with_nested(ir, ir.ops(self.block));
        let sees_one = |op| ir.operands(op).iter().any(|&operand| self.depends_on_accumulators(operand));
        // A loop may carry what its body captures to any op in it.
        ops.retain(|&op| if ir.is::<scf::If>(op) { sees_one(op) } else { ir.walk(op).any(sees_one) });
        ops
    }

    fn visit(&mut self, ir: &Ir, op: Op) {
        let role = |value: &Value| self.roles.get(value).copied();
        if let Some(branch) = ir.cast::<scf::If>(op).filter(|branch| role(&branch.condition(ir)).is_none()) {
            let Some(otherwise) = branch.else_block(ir) else { return };
            let sides = yielded(ir, branch.then_block(ir)).iter().zip(yielded(ir, otherwise));
            let roles: Vec<Option<Role>> = sides.map(|(then, otherwise)| either(role(then), role(otherwise))).collect();
            return self.roles.extend(ir.results(op).zip(roles).filter_map(|(result, role)| Some((result, role?))));
        }
        if ir.walk(op).flat_map(|inner| ir.operands(inner)).all(|operand| role(operand).is_none()) {
            return;
        }
        let step = |running: Role, monoid: Option<Monoid>| match (running, monoid) {
            (Role::Running(index, so_far), Some(monoid)) if so_far.is_none_or(|so_far| so_far == monoid) => {
                Role::Running(index, Some(monoid))
            }
            _ => Role::Other,
        };
        let operands: Vec<Option<Role>> = ir.operands(op).iter().map(role).collect();
        let result = match operands[..] {
            [Some(running), None] if ir.is::<SubF>(op) => step(running, Some(Monoid::AddF)),
            [Some(running), None] if ir.is::<SubI>(op) => step(running, Some(Monoid::AddI)),
            [Some(running), None] | [None, Some(running)] => step(running, Monoid::of(ir, op)),
            [None, None, Some(running)] if ir.is::<Fma>(op) => step(running, Some(Monoid::AddF)),
            [None, then, otherwise] if ir.is::<Select>(op) => either(then, otherwise).unwrap_or(Role::Other),
            // A narrow sum that takes each step in a wider type.
            [Some(running)] if ir.is::<ExtF>(op) => step(running, Some(Monoid::AddF)),
            [Some(running)] if ir.cast::<TruncF>(op).is_some_and(|op| op.rounding(ir).is_none()) => {
                let Role::Running(index, _) = running else { return self.mark(ir, op, Role::Other) };
                let is_back = ir.ty(ir.result(op, 0)) == ir.ty(yielded(ir, self.block)[index]);
                step(running, is_back.then_some(Monoid::AddF))
            }
            _ => Role::Other,
        };
        self.mark(ir, op, result);
    }

    fn mark(&mut self, ir: &Ir, op: Op, role: Role) {
        self.roles.extend(ir.results(op).map(|result| (result, role)));
    }
}

/// The role of a value that is one of two, by a choice that depends on no accumulator.
fn either(a: Option<Role>, b: Option<Role>) -> Option<Role> {
    match (a, b) {
        (None, None) => None,
        (Some(Role::Running(a, first)), Some(Role::Running(b, second)))
            if a == b && first.zip(second).is_none_or(|(first, second)| first == second) =>
        {
            Some(Role::Running(a, first.or(second)))
        }
        _ => Some(Role::Other),
    }
}
