//! Lists of buffers, with their memory spaces.

use ptxir_core::interfaces::{Effect, EffectKind};
use ptxir_core::{Attr, Diagnostic, Ir, Op, Result, Value};
use ptxir_dialects::memref::space_of;
use rustc_hash::FxHashSet;

use super::access::hands_on;
use super::roots::Tracer;
use super::{Origin, origin, own_effects, walk};

/// The number that NVIDIA's tools give to global memory, which is also what no memory space means.
const GLOBAL_SPACE: i64 = 1;

/// One root buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// The memref that all views of it lead back to. For a global, it is the first that was seen.
    pub root: Value,
    /// Where it comes from.
    pub origin: Origin,
    /// Its memory space; `None` is global memory.
    pub space: Option<Attr>,
}

impl Buffer {
    /// Its memory space in words, such as `global memory` or `space 3`.
    pub(crate) fn describe_space(&self, ir: &Ir) -> String {
        describe_space(ir, self.space)
    }
}

/// Each buffer once, in the order first seen, over any number of additions.
///
/// ```
/// # use ptxir_passes::utils::Buffers;
/// let (ir, module) = ptxir_parser::load(&ptxir_dialects::context(), "example", "
///     func.func @stage(%source: memref<4xf32>) {
///       %tile = memref.alloc() : memref<4xf32, 3>
///       memref.copy %source, %tile : memref<4xf32> to memref<4xf32, 3>
///       return
///     }").unwrap();
/// let mut buffers = Buffers::new();
/// buffers.add_scope(&ir, &[module])?;
/// assert_eq!((buffers.all().len(), buffers.outside_global_memory().count()), (2, 1));
/// # Ok::<(), ptxir_core::Diagnostic>(())
/// ```
#[derive(Debug, Default)]
pub struct Buffers {
    list: Vec<Buffer>,
    tracer: Tracer,
    globals: FxHashSet<Attr>,
}

impl Buffers {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// The buffers that a scope needs: those that it does more to than allocate, hand on and free.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn in_use(ir: &Ir, scope: &[Op]) -> Result<Self> {
        let mut buffers = Self::new();
        for op in walk(ir, scope).filter(|&op| ir.operands(op).iter().any(|&value| ir.ty(value).is_memref(ir))) {
            let effects = own_effects(ir, op);
            let is_needed = |&value: &Value| {
                let on_it = || effects.iter().flatten().filter(move |effect| effect.on == Some(value));
                match on_it().next() {
                    Some(_) => on_it().any(|effect: &Effect| effect.kind != EffectKind::Free),
                    None => effects.is_none() || !hands_on(ir, op),
                }
            };
            buffers.add(ir, ir.operands(op).iter().copied().filter(is_needed))?;
        }
        Ok(buffers)
    }

    /// Adds the roots of the memrefs among some values.
    ///
    /// # Errors
    /// If one buffer is seen in two memory spaces.
    pub fn add(&mut self, ir: &Ir, values: impl IntoIterator<Item = Value>) -> Result<()> {
        let mut recast = None;
        for memref in values.into_iter().filter(|&value| ir.ty(value).is_memref(ir)) {
            self.tracer.trace(ir, memref, |value, sources| {
                let space = space(ir, value);
                if let Some(sources) = sources {
                    let other = sources.iter().find(|&&source| self::space(ir, source) != space);
                    recast = recast.or(other.map(|&source| (source, value)));
                    return;
                }
                match origin(ir, value) {
                    Origin::Global(name) if !self.globals.insert(name) => {}
                    origin => self.list.push(Buffer { root: value, origin, space }),
                }
            });
        }
        let Some((source, view)) = recast else { return Ok(()) };
        let name = |value| describe_space(ir, space(ir, value));
        Err(Diagnostic::error(
            ir.value_location(view),
            format!("a buffer in {} is also seen in {}", name(source), name(view)),
        )
        .with_note(ir.value_location(source), "it comes from here"))
    }

    /// Adds every buffer that the ops of a scope define or use, at any depth.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    pub fn add_scope(&mut self, ir: &Ir, scope: &[Op]) -> Result<()> {
        let values = walk(ir, scope).flat_map(|op| {
            let blocks = ir.regions(op).iter().flat_map(|&region| ir.blocks(region));
            ir.operands(op).iter().chain(blocks.flat_map(|block| ir.arguments(block))).copied().chain(ir.results(op))
        });
        self.add(ir, values)
    }

    /// All of them.
    pub fn all(&self) -> &[Buffer] {
        &self.list
    }

    /// Those in shared, local or any other memory that is not global.
    pub fn outside_global_memory(&self) -> impl Iterator<Item = &Buffer> {
        self.list.iter().filter(|buffer| buffer.space.is_some())
    }
}

fn space(ir: &Ir, memref: Value) -> Option<Attr> {
    space_of(ir, ir.ty(memref)).filter(|space| space.as_int(ir) != Some(GLOBAL_SPACE))
}

fn describe_space(ir: &Ir, space: Option<Attr>) -> String {
    let Some(space) = space else { return "global memory".to_owned() };
    format!("space {}", space.as_int(ir).map_or_else(|| space.describe(ir), |number| number.to_string()))
}
