//! From a memref back to the buffers that it may be a part of.

use ptxir_core::interfaces::{Callable, Effect, EffectKind, Forwards};
use ptxir_core::{Attr, Ir, Value, ValueDef};
use ptxir_dialects::memref::GetGlobal;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::own_effects;
use crate::analysis::slots::{block_slots, region_slots};

/// Where a root buffer comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The op that defines it allocates it.
    Allocation,
    /// It is an argument of a function.
    Argument,
    /// It is the global with this name. Several roots may name one global.
    Global(Attr),
    /// It cannot be followed further, as with the result of a call. It may be any other buffer.
    Unknown,
}

/// The buffers that a memref may be, or be a view of: one behind views and casts, and several behind a select, a branch or
/// a loop. Ops say what they hand on by [`Forwards`], `RegionFlow` and `Branch`.
///
/// ```
/// # use ptxir_passes::utils::{Origin, origin, roots};
/// let (ir, module) = ptxir_parser::load(&ptxir_dialects::context(), "example", "
///     func.func @pick(%given: memref<?xf32>, %c: i1) -> memref<?xf32> {
///       %fresh = memref.alloc() : memref<4xf32>
///       %cast = memref.cast %fresh : memref<4xf32> to memref<?xf32>
///       %either = arith.select %c, %given, %cast : memref<?xf32>
///       return %either : memref<?xf32>
///     }").unwrap();
/// let either = ir.operands(ir.walk(module).last().unwrap())[0];
/// let origins: Vec<Origin> = roots(&ir, either).into_iter().map(|root| origin(&ir, root)).collect();
/// assert_eq!(origins, [Origin::Argument, Origin::Allocation]);
/// ```
pub fn roots(ir: &Ir, memref: Value) -> Vec<Value> {
    let mut found = Vec::new();
    Tracer::default().trace(ir, memref, |value, sources| found.extend(sources.is_none().then_some(value)));
    found
}

/// Where one of the [`roots`] comes from.
pub fn origin(ir: &Ir, root: Value) -> Origin {
    if let Some(global) = ir.producer::<GetGlobal>(root) {
        return Origin::Global(ir.symbol_ref_attr(global.name(ir)));
    }
    let allocates = |op| own_effects(ir, op).is_some_and(|all| all.contains(&Effect::new(EffectKind::Allocate, root)));
    let is_function_entry = |block| {
        let callable = ir.block_owner(block).filter(|&owner| ir.interface::<Callable>(owner).is_some());
        callable.is_some_and(|owner| ir.entry_block(ir.regions(owner)[0]) == Some(block))
    };
    match ir.value_def(root) {
        ValueDef::Result(op, _) if allocates(op) => Origin::Allocation,
        ValueDef::Argument(block, _) if is_function_entry(block) => Origin::Argument,
        _ => Origin::Unknown,
    }
}

/// Follows memrefs backwards. It visits each value once, so tracing all that a function uses takes linear time.
#[derive(Debug, Default)]
pub(super) struct Tracer(FxHashSet<Value>);

impl Tracer {
    /// Shows `visit` each new value on the way from `memref`, with the values it comes from unless it is a root.
    pub(super) fn trace(&mut self, ir: &Ir, memref: Value, mut visit: impl FnMut(Value, Option<&[Value]>)) {
        let mut pending = vec![memref];
        while let Some(value) = pending.pop() {
            if self.0.insert(value) {
                let sources = sources(ir, value);
                visit(value, sources.as_deref());
                pending.extend(sources.into_iter().flatten().rev());
            }
        }
    }
}

fn sources(ir: &Ir, value: Value) -> Option<SmallVec<[Value; 2]>> {
    let slots = match ir.value_def(value) {
        ValueDef::Result(op, index) => match ir.interface::<Forwards>(op) {
            Some(forwards) => return Some(ir.operands(op)[forwards.0(op, ir, index as usize)].into()),
            None => region_slots(ir, op),
        },
        ValueDef::Argument(block, _) if ir.entry_block(ir.block_region(block)?) == Some(block) => {
            region_slots(ir, ir.block_owner(block)?)
        }
        ValueDef::Argument(block, _) => block_slots(ir, block)?,
        ValueDef::None => return None,
    };
    let slot = slots.into_iter().find(|slot| slot.targets.contains(&value))?;
    Some(slot.sources.iter().map(|source| ir.operands(source.user)[source.index]).collect())
}
