//! Making and freeing buffers.

use ptxir_core::constraints::{AnyMemRef, I64Attr, Index, RankedMemRef};
use ptxir_core::interfaces::{Effect, EffectKind, Effects};

use crate::declare::declare;

declare! {
    family {
        operands: { dynamic_sizes: [Index], symbols: [Index] },
        attributes: { alignment: Option<I64Attr> },
        results: { memref: RankedMemRef },
        syntax: "`(` $dynamic_sizes `)` (`` `[` $symbols^ `]`)? attr-dict `:` type($memref)",
        implements: [Effects(|op, ir, effects| effects.push(Effect::new(EffectKind::Allocate, ir.result(op, 0))))],
    } {
        /// Makes a buffer that lives until a `memref.dealloc`.
        Alloc = "memref.alloc" {}
        /// Makes a buffer that lives until the enclosing allocation scope ends.
        Alloca = "memref.alloca" {}
    }

    family {} {
        /// Frees a buffer from `memref.alloc`.
        Dealloc = "memref.dealloc" {
            operands: { memref: AnyMemRef },
            syntax: "$memref attr-dict `:` type($memref)",
            implements: [Effects(|op, ir, effects| effects.push(Effect::new(EffectKind::Free, ir.operands(op)[0])))],
        }
    }
}
