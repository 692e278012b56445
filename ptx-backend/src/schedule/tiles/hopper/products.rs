//! `wgmma` on tiles in shared memory, and the descriptors that say how they lie.

use ptxir_core::affine::IndexExpr;
use ptxir_core::{Type, Value};
use ptxir_dialects::arith::{AddI, AndI, ShRUI};
use ptxir_dialects::ptx::{MatrixElement, Pack, Wgmma, WgmmaCommit, WgmmaFence, WgmmaWait};

use super::boxes::ROW_LENGTH;
use super::roles::{GROUP_ROWS, Roles};
use crate::schedule::tiles::code::Code;
use crate::schedule::tiles::layout::{Cell, step};
use crate::schedule::tiles::shared::SharedTile;

/// The depth of one instruction.
pub(super) const STEP: i64 = 16;

// A descriptor counts in units of 16 bytes, and has 14 bits for an address. Its upper word ends with the swizzle.
const UNIT_BYTES: i64 = 16;
const ADDRESS_MASK: i64 = (1 << 14) - 1;
const SWIZZLE_128_BYTES: i64 = 1 << 30;

/// A tile, `offset` bytes after the address `start`. Its rows are the operand's own axis, and its columns the depth.
pub(super) struct Factor<'t> {
    pub(super) tile: &'t SharedTile,
    pub(super) start: Value,
    pub(super) offset: IndexExpr,
}

pub(super) enum Left<'f> {
    Shared(&'f Factor<'f>),
    /// For each step of depth, four words for each 64 rows.
    Registers(&'f [Value]),
}

impl Factor<'_> {
    fn is_transposed(&self) -> bool {
        self.tile.along == 0
    }

    /// Describes what one instruction reads, from the cell `first` and a further `skipped` bytes on.
    fn descriptor(&self, code: &mut Code, first: Cell, skipped: &IndexExpr) -> Value {
        let SharedTile { layout, along, .. } = self.tile;
        let to_next_rows = self.tile.bytes_to(step(1 - along, 8)) / UNIT_BYTES;
        // A step of depth stays within a row, so only a transposed factor reaches the next box.
        let to_next_box = if self.is_transposed() { layout.shape()[1] * ROW_LENGTH * 2 / UNIT_BYTES } else { 1 };
        let offset = (self.offset.clone() + skipped + self.tile.bytes_to(first)).floor_div(UNIT_BYTES);
        let (moving, fixed) = code.offset(&offset);
        let [shift, mask, fields, high] =
            [4, ADDRESS_MASK, fixed + (to_next_box << 16), to_next_rows | SWIZZLE_128_BYTES].map(|it| code.int(it));
        let b = &mut code.b;
        let start = ShRUI::emit(b, self.start, shift);
        let start = AndI::emit(b, start, mask);
        let address = AddI::emit(b, start, moving);
        let low = AddI::emit(b, address, fields);
        Pack::emit(b, low, high, Type::I64)
    }
}

/// Gives values to the products that follow. Each batch of products needs a fence, even if it takes no new values.
pub(super) fn fence(code: &mut Code, values: &[Value]) -> Vec<Value> {
    let fence = WgmmaFence::build(&mut code.b, values);
    code.b.results(fence).to_vec()
}

/// Waits for all batches but the latest `pending`, and takes their sums back.
pub(super) fn wait(code: &mut Code, pending: i64, sums: &[Value]) -> Vec<Value> {
    let wait = WgmmaWait::build(&mut code.b, sums, pending);
    code.b.results(wait).to_vec()
}

/// Starts one batch, which adds this warp group's rows of a product over `depth` to the sums, or overwrites them.
pub(super) fn start(
    code: &mut Code,
    roles: &Roles,
    (lhs, rhs): (Left, &Factor),
    depth: i64,
    (sums, overwrites): (&mut [Value], bool),
) {
    let element = if rhs.tile.element == Type::F16 { MatrixElement::F16 } else { MatrixElement::Bf16 };
    let each = rhs.tile.layout.shape()[0] as usize / 2;
    let repeats = sums.len() / each;
    for (number, first) in (0..depth).step_by(STEP as usize).enumerate() {
        let right = rhs.descriptor(code, [0, first], &0.into());
        for (repeat, sums) in sums.chunks_mut(each).enumerate() {
            let left = match lhs {
                Left::Registers(words) => words[4 * (number * repeats + repeat)..][..4].to_vec(),
                Left::Shared(factor) => {
                    let between_groups = if roles.consumers > 1 { factor.tile.bytes_to([GROUP_ROWS, 0]) } else { 0 };
                    let row = repeat as i64 * roles.consumers * GROUP_ROWS;
                    vec![factor.descriptor(code, [row, first], &(roles.group.clone() * between_groups))]
                }
            };
            let b = &mut code.b;
            let product = Wgmma::build(b, &left, right, sums, element);
            product.set_overwrite(b, overwrites && first == 0);
            product.set_lhs_transposed(b, matches!(lhs, Left::Shared(factor) if factor.is_transposed()));
            product.set_rhs_transposed(b, rhs.is_transposed());
            sums.copy_from_slice(&b.results(product).to_vec());
        }
    }
    WgmmaCommit::build(&mut code.b);
}
