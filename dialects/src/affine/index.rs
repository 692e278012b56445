//! Index arithmetic.

use ptxir_core::Type;
use ptxir_core::constraints::{AffineMapAttr, Index};

use crate::declare::declare;

declare! {
    family {
        operands: { map_operands: [Index] },
        attributes: { map: AffineMapAttr },
        results: { result: Index },
        traits: [Pure],
        types: { result: Type::INDEX },
    } {
        /// The one result of a map. The operands are its dimensions, then its symbols.
        Apply = "affine.apply" {}
        /// The least result of a map.
        Min = "affine.min" {}
        /// The greatest result of a map.
        Max = "affine.max" {}
    }
}
