//! The special-function unit's approximations.

use ptxir_core::constraints::UnitAttr;
use ptxir_core::{Ir, Result, Type, ensure, enum_attr, op};

use super::registers::WideFloat;

enum_attr! {
    /// A function that the hardware approximates.
    ApproxFn = "ptx.approx_fn", Bare {
        Ex2 = "ex2", Lg2 = "lg2", Rcp = "rcp", Rsqrt = "rsqrt", Sqrt = "sqrt", Sin = "sin", Cos = "cos", Tanh = "tanh",
    }
}

op! {
    /// `FUNCTION.approx`. With `ftz`, subnormal operands and results are zero; `tanh` has no such form.
    ///
    /// `f64` has `rsqrt`, and `rcp`, which always flushes. Their flushing forms give only the upper 32 bits.
    Approx = "ptx.approx" {
        operands: { operand: WideFloat },
        attributes: { function: ApproxFn, ftz: Option<UnitAttr> },
        results: { result: WideFloat },
        traits: [Pure, SameType],
        syntax: "$function (`ftz` $ftz^)? $operand attr-dict `:` type($result)",
        verify: verify_approx,
    }
}

fn verify_approx(approx: Approx, ir: &Ir) -> Result<()> {
    let function = approx.function(ir);
    let exists = ir.ty(approx.result(ir)) == Type::F32 || matches!(function, ApproxFn::Rcp | ApproxFn::Rsqrt);
    ensure!(ir, approx, exists, "has no 'f64' form of '{}'", function.keyword());
    ensure!(ir, approx, !(function == ApproxFn::Tanh && approx.ftz(ir)), "has no 'ftz' form of 'tanh'");
    Ok(())
}
