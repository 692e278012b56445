//! The little of the `llvm` and `dlti` dialects that Polygeist leaves in loop nests: attributes, which are kept as text,
//! and one op.

use ptxir_core::constraints::AnyType;
use ptxir_core::{Dialect, Registry, Rewriter, op};

use crate::arith;
use crate::interpreter::{Datum, Semantics};

op! {
    /// Any value of its type, as a C variable has before it is assigned. A number becomes 0.
    Undef = "llvm.mlir.undef" {
        results: { result: AnyType },
        traits: [Pure],
        syntax: "attr-dict `:` type($result)",
        patterns: [is_zero],
    }
}

fn is_zero(op: Undef, rw: &mut Rewriter) -> Option<()> {
    let ty = rw.ty(op.result(rw));
    let zero = match ty.float_kind(rw) {
        Some(kind) => kind.encode(0.0).map(|_| arith::float(rw, ty, 0.0))?,
        None => ty.is_signless_integer(rw).then(|| arith::int(rw, ty, 0))?,
    };
    rw.replace_op(op, &[zero]);
    Some(())
}

/// Adds both dialects to a registry.
pub fn register(registry: &mut Registry) {
    arith::register(registry);
    registry.dialect(Dialect::new("llvm").partial()).dialect(Dialect::new("dlti").partial());
    registry.attach::<Undef>(Semantics::new(|_: Undef, _, _| Ok(Datum::Poison)));
}
