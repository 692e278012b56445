//! What is known about the integers that sizes are made of.

use std::ops::RangeInclusive;

use ptxir_core::affine::IndexExpr;
use ptxir_core::{Builder, Ir, Type, Value};
use ptxir_dialects::arith::{self, AddI, IndexCast, MulI};
use rustc_hash::{FxHashMap, FxHashSet};

use super::polynomial::{Polynomial, Product, without};

#[derive(Default)]
pub(super) struct Facts {
    /// An `index` or `i64` for each unknown.
    unknowns: Vec<Value>,
    /// The unknowns that are axes of arguments, and so not negative.
    axes: FxHashSet<usize>,
    /// Products that divide the number of cells in some tensor, and so cannot overflow.
    volumes: FxHashSet<Product>,
    /// What assertions have shown unknowns to be, in terms of those that have no entry.
    solved: FxHashMap<usize, Polynomial>,
    /// For each unknown, the solved ones whose values may have it.
    mentions: FxHashMap<usize, FxHashSet<usize>>,
    numbers: FxHashMap<Value, Polynomial>,
    built: FxHashMap<(Polynomial, Type), Value>,
}

impl Facts {
    pub(super) fn add_unknown(&mut self, value: Value) -> Polynomial {
        let number = Polynomial::term(vec![self.unknowns.len()], 1);
        self.unknowns.push(value);
        self.numbers.insert(value, number.clone());
        number
    }

    pub(super) fn add_axis(&mut self, size: Value) -> Polynomial {
        self.axes.insert(self.unknowns.len());
        self.add_unknown(size)
    }

    /// Notes that a tensor has this many cells.
    pub(super) fn add_volume(&mut self, cells: &Polynomial) {
        self.volumes.extend(cells.as_term().map(|(product, _)| product.clone()));
    }

    /// Notes that a difference is 0.
    pub(super) fn add_zero(&mut self, difference: &Polynomial) {
        let Some((unknown, value)) = difference.solve() else { return };
        let put_in =
            |&other: &usize| Some((other, self.solved[&other].substitute(&|it| (it == unknown).then_some(&value))?));
        let changed: Option<Vec<_>> = self.mentions.get(&unknown).into_iter().flatten().map(put_in).collect();
        let Some(changed) = changed else { return };
        for (solved, value) in changed.into_iter().chain([(unknown, value)]) {
            for &mentioned in value.terms().flat_map(|(product, _)| product) {
                self.mentions.entry(mentioned).or_default().insert(solved);
            }
            self.solved.insert(solved, value);
        }
    }

    /// The form that all polynomials have that are known to equal this one.
    pub(super) fn simplify(&self, number: &Polynomial) -> Polynomial {
        number.substitute(&|unknown| self.solved.get(&unknown)).unwrap_or_else(|| number.clone())
    }

    /// What an `index` or `i64` on the host is.
    pub(super) fn number(&self, ir: &Ir, value: Value) -> Option<Polynomial> {
        let constant = ir.constant_int(value).filter(|_| matches!(ir.ty(value), Type::INDEX | Type::I64));
        constant.map(Polynomial::from).or_else(|| self.numbers.get(&value).map(|number| self.simplify(number)))
    }

    /// The values that a number may have, if computing it cannot overflow.
    pub(super) fn range(&self, number: &Polynomial) -> Option<RangeInclusive<i64>> {
        let (mut low, mut high) = (0_i64, 0_i64);
        for (product, factor) in number.terms() {
            let is_bounded = product.iter().all(|unknown| self.axes.contains(unknown))
                && (product.len() <= 1 || self.volumes.iter().any(|volume| without(volume, product).is_some()));
            let (a, b) = match product.is_empty() {
                true => (factor, factor),
                false => (0, factor.checked_mul(IndexExpr::LARGEST_EXTENT).filter(|_| is_bounded)?),
            };
            (low, high) = (low.checked_add(a.min(b))?, high.checked_add(a.max(b))?);
        }
        Some(low..=high)
    }

    /// The one value of this type that stands for a number.
    pub(super) fn build(&mut self, b: &mut Builder, number: &Polynomial, ty: Type) -> Value {
        let key = (number.clone(), ty);
        if let Some(&known) = self.built.get(&key) {
            return known;
        }
        let value = match (number.as_constant(), number.as_term()) {
            (Some(constant), _) => arith::int(b, ty, constant),
            (_, Some((product, 1))) if let [unknown] = product[..] => {
                let value = self.unknowns[unknown];
                if b.ty(value) == ty { value } else { IndexCast::emit(b, value, ty) }
            }
            (_, Some((product, factor))) => {
                let (lhs, rhs) = match factor {
                    1 => (Polynomial::term(product[..1].to_vec(), 1), Polynomial::term(product[1..].to_vec(), 1)),
                    _ => (Polynomial::term(product.clone(), 1), factor.into()),
                };
                let (lhs, rhs) = (self.build(b, &lhs, ty), self.build(b, &rhs, ty));
                MulI::emit(b, lhs, rhs)
            }
            _ => {
                let terms = number.terms().map(|(product, factor)| Polynomial::term(product.clone(), factor));
                let terms: Vec<Value> = terms.map(|term| self.build(b, &term, ty)).collect();
                terms[1..].iter().fold(terms[0], |sum, &term| AddI::emit(b, sum, term))
            }
        };
        self.numbers.extend(number.as_constant().is_none().then(|| (value, number.clone())));
        self.built.insert(key, value);
        value
    }
}
