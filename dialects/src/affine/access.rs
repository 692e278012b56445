//! Reading and writing buffers at affine indices.

use ptxir_core::constraints::{AffineMapAttr, AnyType, Index, RankedMemRef};
use ptxir_core::interfaces::Effects;

use crate::declare::declare;
use crate::memref::{element_of, reads, writes};

declare! {
    /// Reads the element at `map(map_operands)`.
    Load = "affine.load" {
        operands: { memref: RankedMemRef, map_operands: [Index] },
        attributes: { map: AffineMapAttr },
        results: { result: AnyType },
        types: { result: element_of(memref) },
        implements: [Effects(reads::<0>)],
    }

    /// Writes the element at `map(map_operands)`.
    Store = "affine.store" {
        operands: { value: AnyType, memref: RankedMemRef, map_operands: [Index] },
        attributes: { map: AffineMapAttr },
        types: { value: element_of(memref) },
        implements: [Effects(writes::<1>)],
    }
}
