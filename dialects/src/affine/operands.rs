//! The operands of maps and sets: which values may be dimensions and symbols, and how they are spelled.

use ptxir_core::{Ir, Op, OpState, Result, Trait, Type, Value, ValueDef, View, ensure};
use ptxir_parser::{Delimiter, OpParser, OpPrinter};
use smallvec::SmallVec;

use super::{Apply, DelinearizeIndex, For, LinearizeIndex, Parallel};
use crate::{memref, tensor};

/// How many values behind an operand are looked at. Any further ones pass, so a long chain verifies in linear time.
const SEARCH_LIMIT: usize = 64;

/// What a value is asked to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// An affine function of the counters of affine loops, and of symbols.
    Dim,
    /// An index that does not change within the affine scope.
    Symbol,
}

/// Fails unless `operands` are `dims` valid dimensions and then `symbols` valid symbols.
pub(super) fn check_operands(ir: &Ir, op: impl View, operands: &[Value], dims: usize, symbols: usize) -> Result<()> {
    check_count(ir, op, operands, dims + symbols)?;
    let scope = scope_of(ir, op);
    for (position, &value) in operands.iter().enumerate() {
        let (role, name) = if position < dims { (Role::Dim, "dimension id") } else { (Role::Symbol, "symbol") };
        ensure!(ir, op, can_be(ir, scope, value, role), "operand cannot be used as a {name}");
    }
    Ok(())
}

/// Fails if a valid dimension stands for a symbol. An `affine.apply` may take values that are neither.
pub(super) fn check_applied_symbols(ir: &Ir, op: impl View, symbols: &[Value]) -> Result<()> {
    let scope = scope_of(ir, op);
    let is_dim = |&value: &Value| !can_be(ir, scope, value, Role::Symbol) && can_be(ir, scope, value, Role::Dim);
    ensure!(ir, op, !symbols.iter().any(is_dim), "dimensional operand cannot be used as a symbol");
    Ok(())
}

fn scope_of(ir: &Ir, op: impl View) -> Option<Op> {
    ir.ancestors(op.op()).skip(1).find(|&outer| ir.has_trait(outer, Trait::AffineScope))
}

/// Whether the value may be a symbol of the affine ops in the scope that defines it.
pub fn is_symbol(ir: &Ir, value: Value) -> bool {
    let owner = ir.defining_block(value).and_then(|block| ir.block_owner(block));
    let scope = owner.and_then(|owner| ir.ancestors(owner).find(|&outer| ir.has_trait(outer, Trait::AffineScope)));
    can_be(ir, scope, value, Role::Symbol)
}

pub(super) fn check_count(ir: &Ir, op: impl View, operands: &[Value], inputs: usize) -> Result<()> {
    let found = operands.len();
    ensure!(ir, op, found == inputs, "has {found} operands for {inputs} dimensions and symbols");
    Ok(())
}

fn can_be(ir: &Ir, scope: Option<Op>, value: Value, role: Role) -> bool {
    let (mut needs, mut next) = (SmallVec::<[_; 8]>::from_slice(&[(value, role)]), 0);
    while let Some(&(value, role)) = needs.get(next) {
        let Some((inputs, role)) = requirements(ir, scope, value, role) else { return false };
        for &input in inputs {
            if needs.len() < SEARCH_LIMIT && !needs.contains(&(input, role)) {
                needs.push((input, role));
            }
        }
        next += 1;
    }
    true
}

/// The values that must have a role for `value` to have `role`, or `None` if it cannot.
fn requirements(ir: &Ir, scope: Option<Op>, value: Value, role: Role) -> Option<(&[Value], Role)> {
    let holds = Some((&[][..], role));
    if ir.ty(value) != Type::INDEX {
        return None;
    }
    if is_top_level(ir, scope, value) {
        return holds;
    }
    let op = match ir.value_def(value) {
        ValueDef::Result(op, _) => op,
        ValueDef::Argument(block, position) => {
            let owner = ir.block_owner(block)?;
            let is_counter = ir.is::<Parallel>(owner) || (ir.is::<For>(owner) && position == 0);
            return holds.filter(|_| role == Role::Dim && is_counter);
        }
        ValueDef::None => return None,
    };
    if let [source, dimension] = *ir.operands(op)
        && (ir.is::<memref::Dim>(op) || ir.is::<tensor::Dim>(op))
    {
        if is_top_level(ir, scope, source) {
            return holds;
        }
        let dimension = usize::try_from(ir.constant_int(dimension)?).ok()?;
        return Some((memref::extent_operand(ir, source, dimension)?, Role::Symbol));
    }
    match role {
        Role::Dim if ir.is::<Apply>(op) || ir.is::<DelinearizeIndex>(op) || ir.is::<LinearizeIndex>(op) => {
            Some((ir.operands(op), role))
        }
        _ => ir.is_effect_free(op).then(|| (ir.operands(op), Role::Symbol)),
    }
}

/// Whether the value is defined directly in the scope, or outside it.
fn is_top_level(ir: &Ir, scope: Option<Op>, value: Value) -> bool {
    let owner = ir.defining_block(value).and_then(|block| ir.block_owner(block));
    scope.is_some_and(|scope| owner == Some(scope) || !ir.is_defined_inside(value, scope))
}

/// Reads `(%d0, %d1)[%s0]` for a map or set with these counts.
pub(super) fn parse_operands(p: &mut OpParser, state: &mut OpState, dims: usize, symbols: usize) -> Result<()> {
    for (what, delimiter, wanted) in [("dim", Delimiter::Paren, dims), ("symbol", Delimiter::OptionalSquare, symbols)] {
        let operands = p.operands(delimiter)?;
        if operands.len() != wanted {
            let found = operands.len();
            return Err(p.error_at(state.location, format_args!("expected {wanted} {what} operands, but got {found}")));
        }
        p.add_operands(state, &operands, Type::INDEX)?;
    }
    Ok(())
}

pub(super) fn print_operands(p: &mut OpPrinter, operands: &[Value], dims: usize) {
    p.text("(").operands(&operands[..dims]).text(")");
    if operands.len() > dims {
        p.text("[").operands(&operands[dims..]).text("]");
    }
}

/// Reads a map and its operands, and makes the map the op's attribute `name`.
pub(super) fn parse_applied_map(p: &mut OpParser, state: &mut OpState, name: &str) -> Result<()> {
    let (start, attr) = (p.here(), p.attribute()?);
    let map = attr.as_map(p).ok_or_else(|| p.error_at(start, "expected an affine map"))?;
    let (dims, symbols) = (map.dims(), map.symbols());
    p.set_attr(state, name, attr);
    parse_operands(p, state, dims, symbols)
}
