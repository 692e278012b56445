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

use ptxir_core::{Builder, Ir, Op, Result, Value, View, remark};
use ptxir_dialects::ptx::Arch;
use ptxir_dialects::tensor::MapReduce;
use ptxir_passes::Pass;
use ptxir_passes::transforms::LoopInvariantCodeMotion;
use rustc_hash::{FxHashMap, FxHashSet};

use self::attention::{Attention, AttentionTiling};
use self::code::Code;
use self::contraction::Contraction;
use self::cost::Tiling;
use self::hopper::{AttentionPipeline, MatmulPipeline};
use super::{Geometry, ScheduleKernels, Split};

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
        let set = Attention::ending_in(ir, op).map(|attention| attention.ops);
        let set = set.or_else(|| Contraction::of(ir, op).map(|_| vec![op]));
        claimed.extend(set.iter().flatten().copied());
        sets.extend(set);
    }
    sets.reverse();
    sets
}

/// How to cut up the reduction of an op that [`claim`] gave alone, if at all.
pub(crate) fn choose_split(ir: &Ir, op: MapReduce) -> Option<Split> {
    cost::choose_split(&Contraction::of(ir, op)?)
}

impl Tiled {
    /// What the ops of a kernel are, if [`claim`] gave them.
    pub(super) fn of(ir: &Ir, ops: &[MapReduce]) -> Option<Self> {
        match ops {
            &[op] => Some(Self::Contraction(Box::new(Contraction::of(ir, op)?))),
            _ => Some(Self::Attention(Box::new(Attention::ending_in(ir, *ops.last()?)?))),
        }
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
        LoopInvariantCodeMotion::default().run(ir, kernel.op())?;
        Ok(geometry)
    }
}
