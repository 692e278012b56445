//! The schedules of `sm_90a`. `docs/contractions.md` describes them.
//!
//! A block's warp groups have two `roles`. One thread of the producer copies `boxes` of the operands into the stages of
//! a `channel`, and the consumers take their `products` straight from there.

mod attention;
mod boxes;
mod channel;
mod matmul;
mod products;
mod roles;

pub(super) use self::attention::AttentionPipeline;
pub(super) use self::matmul::MatmulPipeline;
