//! Attention: a contraction whose left operand is a softmax, along the summed axis, of another contraction.
//!
//! It streams because `exp(s - c) = exp(s - m) exp(m - c)` for a running maximum `m`, and because whatever is the same
//! along a row can be taken out of the sum. So the ops are matched only as far as that needs: the score may be any
//! function of the first product, and the row's values any function of its reductions.

mod expand;
pub(super) mod mask;
mod softmax;
mod stream;
mod tiling;

use ptxir_core::{Ir, Op, Trait, Value};
use ptxir_dialects::arith::{AddF, DivF, ExtF, MaxNumF, MaximumF, MulF, Select, SubF, TruncF};
use ptxir_dialects::math::Exp;
use ptxir_dialects::tensor::MapReduce;
pub(super) use softmax::Softmax;
pub(super) use stream::emit;
pub(super) use tiling::AttentionTiling;

use self::expand::{Expanded, RowFold};
use super::contraction::{Contraction, Product};
use super::formula::{Formula, Node, Term};
use super::space::DEPTH;
use crate::outline::group::access::Accesses;

pub(crate) struct Attention {
    /// In the order of their block.
    pub(super) ops: Vec<MapReduce>,
    /// The queries by the keys.
    pub(super) scores: Product,
    /// The weights by the values.
    pub(super) weighted: Product,
    /// The space, the formula and the epilogue. Its product's total is what [`softmax::Softmax::finish`] gives.
    pub(super) output: Contraction,
    weight: Weight,
    /// The reductions along a row, each after those that it needs.
    folds: Vec<(RowFold, Role)>,
}

/// `exp(score - shift)`, by the factors, and then scaled in turn.
struct Weight {
    score: Node,
    shift: Node,
    /// These change along a row, as a dropout mask does.
    factors: Vec<Node>,
    scalings: Vec<Scaling>,
}

/// A step whose operand is the same along a row.
#[derive(Clone, Copy)]
enum Scaling {
    Times(Node),
    Over(Node),
    /// Zero where the condition has this value.
    ZeroWhere(Node, bool),
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The greatest score.
    Maximum,
    /// The sum of `exp(score - shift)`, for this shift.
    Sum(Node),
    /// It needs no other reduction.
    Plain,
}

/// The float that a node is rounded or widened from, or else the node.
fn uncast(ir: &Ir, formula: &Formula, mut node: Node) -> Node {
    while let Some(&[inner]) = formula.as_op::<ExtF>(ir, node).or(formula.as_op::<TruncF>(ir, node)) {
        node = inner;
    }
    node
}

impl Weight {
    /// Takes a node apart from the outside. `product` is the given node for the first contraction.
    fn of(ir: &Ir, formula: &Formula, mut node: Node, product: Node) -> Option<Self> {
        let (mut factors, mut scalings) = (Vec::new(), Vec::new());
        let is_per_row = |node: Node| !formula.uses(node, DEPTH);
        let is_zero = |node: Node| formula.float_constant(ir, node) == Some(0.0);
        let exponent = loop {
            node = uncast(ir, formula, node);
            let is_product = formula.as_op::<MulF>(ir, node).is_some();
            node = match *formula.operands(node) {
                [exponent] if formula.as_op::<Exp>(ir, node).is_some() => break uncast(ir, formula, exponent),
                [inner, by] if formula.as_op::<DivF>(ir, node).is_some() && is_per_row(by) => {
                    scalings.push(Scaling::Over(by));
                    inner
                }
                [inner, by] | [by, inner] if is_product && is_per_row(by) => {
                    scalings.push(Scaling::Times(by));
                    inner
                }
                [inner, by] | [by, inner] if is_product && formula.needs_only(by, &[product]) => {
                    factors.push(by);
                    inner
                }
                [test, then, otherwise] if formula.as_op::<Select>(ir, node).is_some() && is_per_row(test) => {
                    scalings.push(Scaling::ZeroWhere(test, is_zero(then)));
                    [(then, otherwise), (otherwise, then)].into_iter().find(|&(zero, _)| is_zero(zero))?.1
                }
                _ => return None,
            };
        };
        scalings.reverse();
        let &[score, shift] = formula.as_op::<SubF>(ir, exponent)? else { return None };
        let score = formula.unwidened(ir, score);
        (is_per_row(shift) && formula.needs_only(score, &[product])).then_some(Self { score, shift, factors, scalings })
    }
}

fn role(ir: &Ir, formula: &Formula, fold: &RowFold, weight: &Weight, product: Node) -> Option<Role> {
    let is_maximum = ir.is::<MaximumF>(fold.op)
        || (ir.is::<MaxNumF>(fold.op) && formula.float_constant(ir, fold.init).is_some_and(|init| !init.is_nan()));
    if is_maximum && formula.unwidened(ir, fold.term) == weight.score && formula.needs(weight.shift, fold.total) {
        return Some(Role::Maximum);
    }
    if formula.needs_only(fold.term, &[product]) {
        return Some(Role::Plain);
    }
    let own = Weight::of(ir, formula, fold.term, product).filter(|_| ir.is::<AddF>(fold.op))?;
    (own.score == weight.score && own.factors.is_empty() && own.scalings.is_empty()).then_some(Role::Sum(own.shift))
}

/// Whether the roots can be computed from any given values, since those past the edge of a tile mean nothing.
fn is_total(ir: &Ir, formula: &Formula, roots: &[Node]) -> bool {
    let is_pure = |op: Op| ir.walk(op).all(|inner| ir.has_trait(inner, Trait::Pure) || ir.is_speculatable(inner));
    formula.slice(roots, |_| false).into_iter().all(|node| match *formula.term(node) {
        Term::Apply(op, _) => formula.needs_only(node, &[]) || is_pure(op),
        _ => true,
    })
}

/// The first node of the epilogue that stands between all given values and the results. An epilogue may divide by a
/// row's sum, say, and is computed in the registers of the sums up to there.
fn handover(ir: &Ir, output: &Contraction) -> Option<Node> {
    let Contraction { formula, product, results, effects, .. } = output;
    let roots: Vec<Node> = results.iter().map(|result| result.1).chain(effects.iter().copied()).collect();
    let hides_givens = |cut: Node| {
        let mut rest = formula.slice(&roots, |node| node == cut).into_iter();
        rest.all(|node| node == cut || !matches!(formula.term(node), Term::Given(_)))
    };
    let fits = |ty: ptxir_core::Type| ty.is_float(ir) && ty.bit_width(ir) <= product.sum_type().bit_width(ir);
    let mut nodes = formula.slice(&roots, |_| false).into_iter();
    nodes.find(|&node| formula.needs(node, product.total) && fits(formula.ty(node)) && hides_givens(node))
}

impl Attention {
    /// Whether a score reads memory that changes along a row.
    pub(super) fn has_bias(&self) -> bool {
        self.output.formula.reads(self.weight.score).any(|read| read.uses_var(DEPTH))
    }

    /// The attention that ends in this op, if there is one and streaming suits it.
    pub(super) fn ending_in(ir: &Ir, last: MapReduce, accesses: &Accesses, aligned: &[Value]) -> Option<Self> {
        let mut candidates =
            [false, true].into_iter().flat_map(|is_swapped| Expanded::all(ir, last, accesses, is_swapped, aligned));
        candidates.find_map(|expanded| Self::new(ir, expanded))
    }

    fn new(ir: &Ir, Expanded { ops, scores, folds, mut output }: Expanded) -> Option<Self> {
        let (formula, weighted) = (&output.formula, output.product.clone());
        let weight = Weight::of(ir, formula, weighted.operands[0].node, scores.total)?;
        let with_role = |fold: RowFold| role(ir, formula, &fold, &weight, scores.total).map(|role| (fold, role));
        let folds: Vec<(RowFold, Role)> = folds.into_iter().map(with_role).collect::<Option<_>>()?;
        let handed_over = handover(ir, &output)?;

        let terms = folds.iter().map(|(fold, _)| fold.term);
        let computed: Vec<Node> = terms.chain([weighted.operands[0].node, handed_over]).collect();
        let is_streamable = folds.iter().any(|(_, role)| *role == Role::Maximum)
            && scores.element == weighted.element
            && formula.ty(weight.score).bit_width(ir) <= scores.sum_type().bit_width(ir)
            && formula.needs_only(weighted.operands[1].node, &[])
            && !formula.needs(handed_over, scores.total)
            && is_total(ir, formula, &computed);
        (output.product.total, output.product.init) = (handed_over, None);
        let attention = Self { ops, scores, weighted, output, weight, folds };
        (is_streamable && AttentionTiling::suits(&attention)).then_some(attention)
    }
}
