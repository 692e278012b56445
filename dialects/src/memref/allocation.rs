//! Making and freeing buffers.

use ptxir_core::constraints::{AnyMemRef, AnyType, Index, RankedMemRef};
use ptxir_core::interfaces::{Effect, EffectKind, Effects, RegionFlow};
use ptxir_core::{AttrKind, DYNAMIC, Ir, Op, OpState, Result, Rewriter, Trait, View, ensure};
use ptxir_parser::{OpParser, OpPrinter, ResultNames, Syntax};

use super::classes::{Alignment, Flat};
use super::{Store, check_same_memory, has_identity_layout, layout_attr};
use crate::declare::declare;
use crate::flow::{body_style, check_yields};
use crate::shaped::{shape_of, verify_mixed};

declare! {
    family {
        operands: { dynamic_sizes: [Index], symbols: [Index] },
        attributes: { alignment: Option<Alignment> },
        results: { memref: RankedMemRef },
        syntax: "`(` $dynamic_sizes `)` (`` `[` $symbols^ `]`)? attr-dict `:` type($memref)",
        verify: verify_allocation,
        patterns: [never_read],
        implements: [Effects(allocates)],
    } {
        /// Makes a buffer that lives until a `memref.dealloc`.
        Alloc = "memref.alloc" { implements: [ResultNames::fixed(&["alloc"])] }
        /// Makes a buffer that lives until the enclosing allocation scope ends.
        Alloca = "memref.alloca" { verify: verify_scope, implements: [ResultNames::fixed(&["alloca"])] }
    }

    family {} {
        /// Frees a buffer from `memref.alloc`.
        Dealloc = "memref.dealloc" {
            operands: { memref: AnyMemRef },
            syntax: "$memref attr-dict `:` type($memref)",
            implements: [Effects(frees)],
        }

        /// Frees a buffer, and makes one of another size with the elements that fit.
        Realloc = "memref.realloc" {
            operands: { source: Flat, size: Option<Index> },
            attributes: { alignment: Option<Alignment> },
            results: { result: Flat },
            syntax: "$source (`(` $size^ `)`)? attr-dict `:` type($source) `to` type($result)",
            verify: verify_realloc,
            implements: [Effects(|op, ir, effects| {
                super::reads::<0>(op, ir, effects);
                frees(op, ir, effects);
                allocates(op, ir, effects);
            })],
        }

        /// Runs a block, at whose end its `memref.alloca` buffers are freed.
        AllocaScope = "memref.alloca_scope" {
            results: { results: [AnyType] },
            regions: { body: Block },
            traits: [AllocationScope, NoRegionArguments, RecursiveEffects],
            terminator: "memref.alloca_scope.return",
            verify: |op: Op, ir| check_yields(ir, op),
            implements: [RegionFlow::YIELDED, Syntax::new(parse_scope, print_scope)],
        }

        /// Gives the results of a `memref.alloca_scope`.
        AllocaScopeReturn = "memref.alloca_scope.return" {
            operands: { values: [AnyType] },
            traits: [Pure, ReturnLike, Terminator],
            parents: ["memref.alloca_scope"],
            syntax: "attr-dict ($values^ `:` type($values))?",
        }
    }
}

fn allocates(op: Op, ir: &Ir, effects: &mut Vec<Effect>) {
    effects.push(Effect::new(EffectKind::Allocate, ir.result(op, 0)));
}

fn frees(op: Op, ir: &Ir, effects: &mut Vec<Effect>) {
    effects.push(Effect::new(EffectKind::Free, ir.operands(op)[0]));
}

/// A buffer that is only stored to and freed goes, with those ops.
fn never_read(op: Op, rw: &mut Rewriter) -> Option<()> {
    let buffer = rw.result(op, 0);
    let is_blind =
        |user| rw.is::<Dealloc>(user) || rw.cast::<Store>(user).is_some_and(|store| store.value(rw) != buffer);
    let doomed: Vec<Op> = rw.users(buffer).all(is_blind).then(|| rw.users(buffer).chain([op]).collect())?;
    rw.erase_ops(&doomed);
    Some(())
}

fn verify_allocation(op: Alloc, ir: &Ir) -> Result<()> {
    verify_mixed(ir, op, "size", shape_of(ir, op.memref(ir)), op.dynamic_sizes(ir))?;
    let wanted = match layout_attr(ir, ir.ty(op.memref(ir))).map(|layout| layout.kind(ir)) {
        Some(AttrKind::AffineMap(map)) => map.symbols(),
        Some(AttrKind::Strided { strides, offset }) => {
            strides.iter().chain([offset]).filter(|&&n| n == DYNAMIC).count()
        }
        _ => 0,
    };
    let found = op.symbols(ir).len();
    ensure!(ir, op, found == wanted, "has {found} symbol operands, but its layout has {wanted} symbols");
    Ok(())
}

fn verify_scope(op: Op, ir: &Ir) -> Result<()> {
    let has_scope = ir.ancestors(op).any(|outer| ir.has_trait(outer, Trait::AllocationScope));
    ensure!(ir, op, has_scope, "requires an ancestor op with AutomaticAllocationScope trait");
    Ok(())
}

fn verify_realloc(op: Realloc, ir: &Ir) -> Result<()> {
    let types = [op.source(ir), op.result(ir)].map(|value| ir.ty(value));
    ensure!(ir, op, types.iter().all(|&ty| has_identity_layout(ir, ty)), "supports only the identity layout");
    check_same_memory(op.op(), ir)?;
    verify_mixed(ir, op, "size", shape_of(ir, op.result(ir)), op.size(ir).as_slice())
}

fn parse_scope(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    state.result_types = p.optional_arrow_types()?;
    p.region(state, &[])?;
    p.attr_dict(state)
}

fn print_scope(op: AllocaScope, ir: &Ir, p: &mut OpPrinter) {
    p.text(" ");
    if !op.results(ir).is_empty() {
        p.text(" -> (").types_of(op.results(ir)).text(")");
    }
    p.text(" ").region(op.body(ir), body_style(ir, op)).attr_dict(op, &[]);
}
