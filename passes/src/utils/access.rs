//! Which buffers a scope reads and writes.

use ptxir_core::interfaces::{Branch, Effect, EffectKind, Effects, Forwards, RegionFlow};
use ptxir_core::{Attr, Ir, Op, Trait, Value};
use ptxir_dialects::memref::{Dim, Rank};
use rustc_hash::FxHashSet;

use super::roots::Tracer;
use super::{Origin, origin, walk};

/// How a scope uses a buffer's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads them.
    In,
    /// It only writes them. Those that it does not write keep their values.
    Out,
    /// It may do both.
    InOut,
}

impl Access {
    /// The name of the argument attribute that an [`Outliner`](super::Outliner) keeps it in.
    pub const ATTRIBUTE: &str = "ptxir.access";

    /// `in`, `out` or `inout`.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::In => "in",
            Self::Out => "out",
            Self::InOut => "inout",
        }
    }
}

/// What a scope does to each root buffer.
///
/// A use that no effect explains, such as returning the buffer, counts as a read. An op with unknown effects reads and
/// writes every buffer. Two arguments are told apart, even if a caller passes one buffer for both.
#[derive(Debug, Default)]
pub struct Accesses {
    read: Touched,
    written: Touched,
}

impl Accesses {
    /// Looks at the ops of a scope, at any depth.
    pub fn of(ir: &Ir, scope: &[Op]) -> Self {
        let mut all = Self::default();
        for op in walk(ir, scope) {
            let any = || vec![Effect::new(EffectKind::Read, None), Effect::new(EffectKind::Write, None)];
            let effects = own_effects(ir, op).unwrap_or_else(any);
            for effect in &effects {
                match effect.kind {
                    EffectKind::Allocate => {}
                    EffectKind::Read => all.read.add(ir, effect.on),
                    _ => all.written.add(ir, effect.on),
                }
            }
            for &memref in ir.operands(op).iter().filter(|&&operand| ir.ty(operand).is_memref(ir)) {
                if !leaves_cells_alone(ir, op) && effects.iter().all(|effect| effect.on != Some(memref)) {
                    all.read.add(ir, Some(memref));
                }
            }
        }
        all
    }

    /// How one of the [`roots`](super::roots) is used; `None` if its cells are not touched.
    pub fn to(&self, ir: &Ir, root: Value) -> Option<Access> {
        match (self.read.contains(ir, root), self.written.contains(ir, root)) {
            (false, false) => None,
            (true, false) => Some(Access::In),
            (false, true) => Some(Access::Out),
            (true, true) => Some(Access::InOut),
        }
    }
}

#[derive(Debug, Default)]
struct Touched {
    tracer: Tracer,
    roots: FxHashSet<Value>,
    globals: FxHashSet<Attr>,
    everything: bool,
}

impl Touched {
    fn add(&mut self, ir: &Ir, memref: Option<Value>) {
        let Some(memref) = memref else { return self.everything = true };
        self.tracer.trace(ir, memref, |value, sources| match sources.is_none().then(|| origin(ir, value)) {
            None => {}
            Some(Origin::Unknown) => self.everything = true,
            Some(Origin::Global(name)) => _ = self.globals.insert(name),
            Some(_) => _ = self.roots.insert(value),
        });
    }

    fn contains(&self, ir: &Ir, root: Value) -> bool {
        self.everything
            || match origin(ir, root) {
                Origin::Global(name) => self.globals.contains(&name),
                Origin::Unknown => !(self.roots.is_empty() && self.globals.is_empty()),
                _ => self.roots.contains(&root),
            }
    }
}

/// Whether the op only measures its memrefs, or hands them on in a way that can be traced.
fn leaves_cells_alone(ir: &Ir, op: Op) -> bool {
    ir.is::<Dim>(op) || ir.is::<Rank>(op) || hands_on(ir, op)
}

pub(super) fn hands_on(ir: &Ir, op: Op) -> bool {
    let has_flow = |op| ir.interface::<RegionFlow>(op).is_some();
    ir.interface::<Forwards>(op).is_some()
        || ir.interface::<Branch>(op).is_some()
        || has_flow(op)
        || (ir.has_trait(op, Trait::Terminator) && ir.parent_op(op).is_some_and(has_flow))
}

/// The effects of the op without those of the ops inside it; `None` if they are unknown.
pub(crate) fn own_effects(ir: &Ir, op: Op) -> Option<Vec<Effect>> {
    let mut effects = Vec::new();
    if ir.has_trait(op, Trait::Pure) || ir.has_trait(op, Trait::NoEffects) {
        return Some(effects);
    }
    match ir.interface::<Effects>(op) {
        Some(declared) => declared.0(op, ir, &mut effects),
        None if ir.has_trait(op, Trait::RecursiveEffects) => {}
        None => return None,
    }
    Some(effects)
}
