//! A block's one or two warp groups of consumers, and the producer that follows them.

use ptxir_core::affine::IndexExpr;
use ptxir_core::{Type, Value};
use ptxir_dialects::ptx::{BarSync, ProxyFence, SetMaxNReg, ShflSync, ShuffleMode};

use super::channel::Channel;
use crate::schedule::gpu::WARP;
use crate::schedule::tiles::code::Code;
use crate::schedule::tiles::layout::Cell;
use crate::schedule::tiles::multiplier::{Multiplier, Unit};

const GROUP_THREADS: i64 = 4 * WARP;
/// The rows of one `wgmma`.
pub(super) const GROUP_ROWS: i64 = 64;

// Three warp groups start with 168 registers a thread, and share them out as 40, 232 and 232.
const PRODUCER_REGISTERS: i64 = 40;
const CONSUMER_REGISTERS: i64 = 232;
/// Where the consumers meet. The whole block has barrier 0.
const CONSUMER_BARRIER: i64 = 1;

pub(super) struct Roles {
    /// Warp groups that multiply.
    pub(super) consumers: i64,
    /// This thread's, among them.
    pub(super) group: IndexExpr,
}

/// For a tile of so many rows.
pub(super) fn consumer_groups(rows: i64) -> i64 {
    (rows / GROUP_ROWS).min(2)
}

pub(super) fn consumer_threads(rows: i64) -> i64 {
    consumer_groups(rows) * GROUP_THREADS
}

pub(super) fn block_threads(rows: i64) -> i64 {
    consumer_threads(rows) + GROUP_THREADS
}

/// The sums of a `wgmma` lie as those of `mma.sync` do, if all warps go down the rows.
pub(super) fn multiplier(element: Type, shape: Cell) -> Multiplier {
    Multiplier::new(Unit::of(element, false), element, shape, [consumer_threads(shape[0]) / WARP, 1])
}

/// Sets up the channels of a block whose tiles have so many rows. Then one thread runs `produce`, and the consumers run
/// `consume` as if they were the whole block.
pub(super) fn split(
    code: &mut Code,
    rows: i64,
    channels: &[&Channel],
    produce: impl FnOnce(&mut Code),
    consume: impl FnOnce(&mut Code, &Roles),
) {
    let (consumers, threads, thread) = (consumer_groups(rows), consumer_threads(rows), code.thread.clone());
    let is_first = code.is_below(&thread, 1);
    code.only_if(is_first, |code| {
        channels.iter().for_each(|channel| channel.initialize(code, threads));
        ProxyFence::build(&mut code.b);
    });
    BarSync::create(&mut code.b);

    let group = uniform(code, &thread.floor_div(GROUP_THREADS));
    let any_group = code.variable(group, consumers + 1);
    let is_producer = code.is_non_negative(&(any_group + -consumers));
    let set_registers = |code: &mut Code, count: i64| {
        if consumers > 1 {
            SetMaxNReg::build(&mut code.b, count).set_increase(&mut code.b, count == CONSUMER_REGISTERS);
        }
    };
    let producer = |code: &mut Code| {
        set_registers(code, PRODUCER_REGISTERS);
        let is_elected = code.is_below(&thread, threads + 1);
        code.only_if(is_elected, produce);
    };
    let consumer = |code: &mut Code| {
        set_registers(code, CONSUMER_REGISTERS);
        (code.thread, code.threads, code.barrier) = (thread.modulo(threads), threads, Some(CONSUMER_BARRIER));
        let group = code.variable(group, consumers);
        consume(code, &Roles { consumers, group });
    };
    code.either(is_producer, producer, consumer);
}

/// A number on which a warp's lanes agree, in a form that lets ptxas know, and keep descriptors in uniform registers.
fn uniform(code: &mut Code, number: &IndexExpr) -> Value {
    let (number, [lane, clamp, members]) = (code.value(number), [0, WARP - 1, -1].map(|it| code.int(it)));
    ShflSync::build(&mut code.b, number, lane, clamp, members, ShuffleMode::Idx, None).result(&code.b)
}
