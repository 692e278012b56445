//! Expressions as affine maps, sets and values.

use ptxir_core::affine::{self, AffineExpr, AffineMap, IntegerSet};
use ptxir_core::{Builder, Ir, Value};
use ptxir_dialects::affine::{Apply, is_symbol};
use ptxir_dialects::arith;

use super::index::{Condition, Index, Var};
use super::sets::Atom;

/// Numbers the values of expressions from [`Reader::rewriting`](super::index::Reader::rewriting) as dimensions and symbols.
struct Writer<'a> {
    ir: &'a Ir,
    dims: Vec<Value>,
    symbols: Vec<Value>,
}

impl Writer<'_> {
    fn expr(&mut self, expr: &Index) -> AffineExpr {
        let (mut rest, mut remainders) = (expr.clone(), Vec::new());
        for (atom, factor) in expr.terms() {
            let Atom::Floor(both) = atom else { continue };
            let Some(divisor) = both[1].as_constant().filter(|&divisor| divisor > 0 && factor % divisor == 0) else {
                continue;
            };
            let shorter = &rest + both[0].modulo(divisor) * (factor / divisor);
            if !shorter.is_lost() && shorter.terms().len() + 1 < rest.terms().len() {
                remainders.push(self.expr(&both[0]).modulo(divisor) * -(factor / divisor));
                rest = shorter;
            }
        }
        let terms = rest.terms().iter().map(|(atom, factor)| self.atom(atom) * *factor);
        let offset = rest.offset().expect("a lost expression is refused before any edit");
        terms.chain(remainders).fold(AffineExpr::Constant(0), |sum, term| sum + term) + offset
    }

    fn atom(&mut self, atom: &Atom<Var>) -> AffineExpr {
        match atom {
            Atom::Var(var) if is_symbol(self.ir, var.value) => {
                AffineExpr::Symbol(position(&mut self.symbols, var.value))
            }
            Atom::Var(var) => AffineExpr::Dim(position(&mut self.dims, var.value)),
            Atom::Floor(both) => self.expr(&both[0]).floor_div(self.expr(&both[1])),
            Atom::Product(factors) => factors.iter().fold(1.into(), |product, factor| product * self.atom(factor)),
            Atom::Min(_) => unreachable!("only the analysing reader makes minima"),
        }
    }
}

fn position(values: &mut Vec<Value>, value: Value) -> u32 {
    if !values.contains(&value) {
        values.push(value);
    }
    values.iter().take_while(|&&known| known != value).count() as u32
}

/// The map with these results, and its operands.
pub(super) fn to_map(ir: &Ir, exprs: &[Index]) -> (AffineMap, Vec<Value>) {
    let mut writer = Writer { ir, dims: Vec::new(), symbols: Vec::new() };
    let results: Vec<AffineExpr> = exprs.iter().map(|expr| writer.expr(expr)).collect();
    (AffineMap::new(writer.dims.len(), writer.symbols.len(), results), [writer.dims, writer.symbols].concat())
}

/// The set with these constraints, and its operands.
pub(super) fn to_set(ir: &Ir, conditions: &[Condition]) -> (IntegerSet, Vec<Value>) {
    let (map, operands) = to_map(ir, &conditions.iter().map(|each| each.expr.clone()).collect::<Vec<_>>());
    let constraint = |(expr, each): (&AffineExpr, &Condition)| affine::Constraint {
        expr: expr.clone(),
        is_equality: each.is_equality,
    };
    (IntegerSet::new(map.dims(), map.symbols(), map.results().iter().zip(conditions).map(constraint)), operands)
}

/// A value that equals the expression.
pub(super) fn materialize(b: &mut Builder, expr: &Index) -> Value {
    if let Some(var) = expr.as_var() {
        return var.value;
    }
    if let Some(constant) = expr.as_constant() {
        return arith::index(b, constant);
    }
    let (map, operands) = to_map(b, std::slice::from_ref(expr));
    Apply::emit(b, &operands, &map)
}
