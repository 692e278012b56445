//! The schedules that work on tiles: matrix products and attention. `docs/contractions.md` describes them.
//!
//! `contraction` and `attention` recognise such ops, as a `formula` over a `space` of axes. `cost` picks the tiles, and
//! `layout` says how they lie. `staging` brings operands to a `ring` in `shared` memory, a `multiplier` sums their
//! products, and `epilogue` stores the results.

mod attention;
mod code;
mod contraction;
mod cost;
mod epilogue;
mod evaluate;
mod formula;
mod hopper;
mod layout;
mod matmul;
mod multiplier;
mod ring;
mod shared;
mod space;
mod staging;

use ptxir_core::{Builder, DYNAMIC, Ir, Op, Result, Value, View, remark};
use ptxir_dialects::ptx::Arch;
use ptxir_dialects::tensor::{Extent, MapReduce};
use ptxir_passes::Pass;
use ptxir_passes::transforms::LoopInvariantCodeMotion;
use rustc_hash::{FxHashMap, FxHashSet};

use self::attention::{Attention, AttentionTiling};
use self::code::Code;
use self::contraction::Contraction;
use self::cost::Tiling;
use self::hopper::{AttentionPipeline, MatmulPipeline};
use self::space::{Alignment, Space};
use super::{Geometry, ScheduleKernels, Split};
use crate::outline::group::access::Accesses;

/// What a tiled kernel computes.
pub(super) enum Tiled {
    Contraction(Box<Contraction>),
    Attention(Box<Attention>),
}

/// The sets of ops that are each a tiled kernel of their own, in the order of their block.
pub(crate) fn claim(ir: &Ir, ops: &[MapReduce]) -> Vec<Vec<MapReduce>> {
    let (mut sets, mut claimed) = (Vec::new(), FxHashSet::default());
    for &op in ops.iter().rev() {
        if claimed.contains(&op) {
            continue;
        }
        let set = Attention::ending_in(ir, op, &[]).map(|attention| attention.ops);
        let set = set.or_else(|| Contraction::of(ir, op, &[]).map(|_| vec![op]));
        claimed.extend(set.iter().flatten().copied());
        sets.extend(set);
    }
    sets.reverse();
    sets
}

/// How to cut up the reduction of an op that [`claim`] gave alone, if at all.
pub(crate) fn choose_split(ir: &Ir, op: MapReduce) -> Option<Split> {
    cost::choose_split(&Contraction::of(ir, op, &[])?)
}

/// The sizes of the last axes of the tensors that some ops have in memory.
fn innermost_sizes(ir: &Ir, ops: &[MapReduce]) -> Vec<Value> {
    let is_in_memory = |tensor: Value| ir.producer(tensor).is_none_or(|op: MapReduce| ops.last() == Some(&op));
    let mut sizes = Vec::new();
    for (op, accesses) in ops.iter().filter_map(|&op| Some((op, Accesses::of(ir, op).ok()?))) {
        for access in accesses.reads().chain(&accesses.results).filter(|access| is_in_memory(access.source)) {
            let last = ir.ty(access.source).shape(ir).and_then(|shape| shape.iter().rfind(|&&extent| extent != 1));
            if let (Some(&DYNAMIC), Some(&own)) = (last, access.dynamic.last())
                && let Extent::Dynamic(size) = op.loops(ir)[own]
                && !sizes.contains(&size)
            {
                sizes.push(size);
            }
        }
    }
    sizes
}

impl Tiled {
    /// What the ops of a kernel are, if [`claim`] gave them. `is_aligned` is for the version that may assume more.
    pub(super) fn of(ir: &Ir, ops: &[MapReduce], is_aligned: bool) -> Option<Self> {
        let aligned = if is_aligned { innermost_sizes(ir, ops) } else { Vec::new() };
        match ops {
            &[op] => Some(Self::Contraction(Box::new(Contraction::of(ir, op, &aligned)?))),
            _ => Some(Self::Attention(Box::new(Attention::ending_in(ir, *ops.last()?, &aligned)?))),
        }
    }

    fn space(&self) -> &Space {
        match self {
            Self::Contraction(contraction) => &contraction.space,
            Self::Attention(attention) => &attention.output.space,
        }
    }

    /// The sizes that it assumes to be multiples of [`width`](Self::width).
    pub(super) fn aligned(&self) -> Vec<Value> {
        self.space().alignment.sizes.clone()
    }

    pub(super) fn width(&self) -> i64 {
        let Alignment { sizes, multiple } = &self.space().alignment;
        if sizes.is_empty() { 1 } else { *multiple }
    }

    /// Writes the code of a kernel, whose tensors have become memrefs, before its terminator.
    pub(super) fn emit(
        &self,
        ir: &mut Ir,
        end: Op,
        outputs: FxHashMap<Value, Value>,
        options: &ScheduleKernels,
    ) -> Result<Geometry> {
        let kernel = ir.parent_op(end).expect("the terminator is in its kernel");
        let refuse = |ir: &Ir, why: String| ir.error(kernel, format_args!("cannot be tiled as the options ask: {why}"));
        let is_hopper = Arch::of(ir, kernel)? == Arch::Sm90a;
        let explain =
            |ir: &mut Ir, why: &String| remark!(ir, kernel, "uses neither tensor copies nor wgmma, because {why}");
        let geometry = match self {
            Self::Contraction(contraction)
                if is_hopper
                    && let Ok(pipeline) =
                        MatmulPipeline::choose(ir, contraction, options).inspect_err(|why| explain(ir, why)) =>
            {
                remark!(ir, kernel, "a matrix product {pipeline}");
                pipeline.emit(&mut Code::new(Builder::before(ir, end), pipeline.threads(), outputs))
            }
            Self::Attention(attention)
                if is_hopper
                    && let Ok(pipeline) =
                        AttentionPipeline::choose(ir, attention, options).inspect_err(|why| explain(ir, why)) =>
            {
                remark!(ir, kernel, "an attention {pipeline}");
                pipeline.emit(&mut Code::new(Builder::before(ir, end), pipeline.threads(), outputs))
            }
            Self::Contraction(contraction) => {
                let tiling = Tiling::choose(contraction, options).map_err(|why| refuse(ir, why))?;
                remark!(ir, kernel, "a matrix product {tiling}");
                matmul::emit(&mut Code::new(Builder::before(ir, end), tiling.threads(), outputs), contraction, &tiling)
            }
            Self::Attention(attention) => {
                let tiling = AttentionTiling::choose(attention, options).map_err(|why| refuse(ir, why))?;
                remark!(ir, kernel, "an attention {tiling}");
                attention::emit(&mut Code::new(Builder::before(ir, end), tiling.threads(), outputs), attention, &tiling)
            }
        };
        // What moves is the schedule's own arithmetic, which is no news to the program's author.
        let wanted_remarks = ir.wants_remarks();
        ir.set_wants_remarks(false);
        let hoisted = LoopInvariantCodeMotion::default().run(ir, kernel.op());
        ir.set_wants_remarks(wanted_remarks);
        hoisted.map(|()| geometry)
    }
}
