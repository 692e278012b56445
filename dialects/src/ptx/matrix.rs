//! The tensor cores of `sm_80`, and the copies and loads that feed them.

use ptxir_core::constraints::{I1, I32, I32Attr, I64, UnitAttr};
use ptxir_core::{Ir, Registry, Result, Type, ensure, enum_attr, op, type_class};

type_class! {
    pub(super) F32 = "f32" => Type::F32;
}

enum_attr! {
    /// What the registers of a matrix operand hold.
    MatrixElement = "ptx.matrix_element", Bare {
        F16 = "f16", Bf16 = "bf16", Tf32 = "tf32",
    }
}

op! {
    /// `mma.sync`: a warp multiplies 16 rows by 8 columns over a depth of 16, or of 8 for `tf32`, and adds `sums`.
    /// Each lane gives 4 registers of `lhs`, 2 of `rhs` and 4 sums, as the PTX manual lays them out.
    Mma = "ptx.mma" {
        operands: { lhs: [I32], rhs: [I32], sums: [F32] },
        attributes: { element: MatrixElement },
        results: { results: [F32] },
        traits: [Convergent],
        types: { results: sums },
        syntax: "$element ` ` `[` $lhs `]` `,` `[` $rhs `]` `,` `[` $sums `]` attr-dict",
        verify: verify_mma,
    }

    /// A warp loads one, two or four matrices from shared memory, each 8 rows of 16 bytes. Lane `8 m + r` gives the
    /// address of row `r` of matrix `m`, and lane `4 r + w` gets word `w` of that row in result `m`. With `trans`, each
    /// matrix of 16-bit elements is transposed.
    LdMatrix = "ptx.ldmatrix" {
        operands: { address: I32 },
        attributes: { offset: I32Attr = 0, trans: Option<UnitAttr> },
        results: { words: [I32] },
        traits: [Convergent],
        syntax: "(`trans` $trans^)? ` ` `[` $address (`+` $offset^)? `]` attr-dict `->` type($words)",
        verify: verify_ldmatrix,
    }

    /// The bits of the nearest `tf32`. Ties go away from zero.
    CvtTf32 = "ptx.cvt.tf32" {
        operands: { operand: F32 },
        results: { result: I32 },
        traits: [Pure],
        types: { result: Type::I32 },
        syntax: "$operand attr-dict",
    }

    /// Starts a copy of 4, 8 or 16 aligned `bytes` from global to shared memory. With `present`, only that many are
    /// read, and the rest become zeros.
    CpAsync = "ptx.cp.async" {
        operands: { shared: I32, global: I64, present: Option<I32>, guard: Option<I1> },
        attributes: { bytes: I32Attr, shared_offset: I32Attr = 0, global_offset: I32Attr = 0 },
        syntax: "$bytes `[` $shared (`+` $shared_offset^)? `]` `=` `[` $global (`+` $global_offset^)? `]`
                 (`present` $present^)? (`if` $guard^)? attr-dict",
        verify: verify_copy,
    }

    /// Makes a group of the copies that this thread has started since its last one.
    CpAsyncCommit = "ptx.cp.async.commit_group" {
        syntax: "attr-dict",
    }

    /// Waits for all of this thread's groups of copies but the latest `pending`.
    CpAsyncWait = "ptx.cp.async.wait_group" {
        attributes: { pending: I32Attr },
        syntax: "$pending attr-dict",
        verify: verify_wait,
    }
}

pub(super) fn register(registry: &mut Registry) {
    registry.enum_attr(MatrixElement::def()).op::<Mma>().op::<LdMatrix>().op::<CvtTf32>();
    registry.op::<CpAsync>().op::<CpAsyncCommit>().op::<CpAsyncWait>();
}

fn verify_mma(mma: Mma, ir: &Ir) -> Result<()> {
    let counts = [mma.lhs(ir).len(), mma.rhs(ir).len(), mma.sums(ir).len()];
    ensure!(ir, mma, counts == [4, 2, 4], "expects [4, 2, 4] registers, but got {counts:?}");
    Ok(())
}

fn verify_ldmatrix(load: LdMatrix, ir: &Ir) -> Result<()> {
    let count = load.words(ir).len();
    ensure!(ir, load, matches!(count, 1 | 2 | 4), "expects 1, 2 or 4 matrices, but got {count}");
    Ok(())
}

fn verify_copy(copy: CpAsync, ir: &Ir) -> Result<()> {
    let bytes = copy.bytes(ir);
    ensure!(ir, copy, matches!(bytes, 4 | 8 | 16), "expects 4, 8 or 16 bytes, but got {bytes}");
    if let Some(present) = copy.present(ir).and_then(|present| ir.constant_int(present)) {
        ensure!(ir, copy, (0..=bytes).contains(&present), "cannot read {present} of its {bytes} bytes");
    }
    Ok(())
}

fn verify_wait(wait: CpAsyncWait, ir: &Ir) -> Result<()> {
    ensure!(ir, wait, wait.pending(ir) >= 0, "expects a number of groups that is not negative");
    Ok(())
}
