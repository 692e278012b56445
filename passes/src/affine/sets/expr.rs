//! Integer expressions as sums of terms.

use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use ptxir_core::affine::{AffineExpr, AffineOp};

use super::{Constraint, Variable, gcd};

/// The most atoms in an expression. A remainder names its dividend twice, so nested ones would grow without bound.
const SIZE_LIMIT: usize = 512;

/// What an [`Expr`] sums multiples of.
#[derive(Clone, Debug)]
pub(crate) enum Atom<V> {
    Var(V),
    /// A quotient, rounded down. Sets know its meaning only if the divisor is a positive constant.
    Floor(Arc<[Expr<V>; 2]>),
    Min(Arc<[Expr<V>; 2]>),
    /// Two or more atoms, none of them a product. Sets know only that equal products are equal.
    Product(Arc<[Atom<V>]>),
}

/// A constant plus multiples of variables, quotients, minima and products.
///
/// Arithmetic never fails: a result that overflows or grows too large is [lost](Self::is_lost), as is all that is
/// computed from it. Terms keep the order in which they came, so nothing depends on how variables are numbered.
#[derive(Clone, Debug)]
pub(crate) struct Expr<V> {
    /// No atom repeats, and no factor is zero.
    terms: Vec<(Atom<V>, i64)>,
    /// `None` if the expression is lost.
    constant: Option<i64>,
}

impl<V: Variable> PartialEq for Atom<V> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Var(a), Self::Var(b)) => a == b,
            (Self::Floor(a), Self::Floor(b)) | (Self::Min(a), Self::Min(b)) => a == b,
            (Self::Product(a), Self::Product(b)) => {
                let count = |factors: &[Self], wanted: &Self| factors.iter().filter(|&factor| factor == wanted).count();
                a.len() == b.len() && a.iter().all(|factor| count(a, factor) == count(b, factor))
            }
            _ => false,
        }
    }
}

/// Equal forms are equal functions; different forms may be too. A lost expression equals nothing.
impl<V: Variable> PartialEq for Expr<V> {
    fn eq(&self, other: &Self) -> bool {
        !self.is_lost()
            && self.constant == other.constant
            && self.terms.len() == other.terms.len()
            && self.terms.iter().all(|term| other.terms.contains(term))
    }
}

impl<V: Variable> Atom<V> {
    pub(crate) fn factors(&self) -> &[Self] {
        if let Self::Product(factors) = self { factors } else { std::slice::from_ref(self) }
    }

    fn renamed(&self, name: &dyn Fn(V) -> V) -> Self {
        let both = |both: &[Expr<V>; 2]| Arc::new([both[0].renamed(name), both[1].renamed(name)]);
        match self {
            Self::Var(var) => Self::Var(name(*var)),
            Self::Floor(operands) => Self::Floor(both(operands)),
            Self::Min(operands) => Self::Min(both(operands)),
            Self::Product(factors) => Self::Product(factors.iter().map(|factor| factor.renamed(name)).collect()),
        }
    }

    /// Whether this or any atom inside it passes `test`.
    fn any(&self, test: &mut dyn FnMut(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Var(_) => false,
                Self::Floor(both) | Self::Min(both) => both.iter().any(|operand| operand.any_atom(test)),
                Self::Product(factors) => factors.iter().any(|factor| factor.any(test)),
            }
    }
}

impl<V> From<i64> for Expr<V> {
    fn from(constant: i64) -> Self {
        Self { terms: Vec::new(), constant: negatable(Some(constant)) }
    }
}

impl<V: Variable> From<&Expr<V>> for Expr<V> {
    fn from(expr: &Self) -> Self {
        expr.clone()
    }
}

fn negatable(number: Option<i64>) -> Option<i64> {
    number.filter(|&number| number != i64::MIN)
}

impl<V: Variable> Expr<V> {
    const LOST: Self = Self { terms: Vec::new(), constant: None };

    /// A variable.
    pub(crate) fn var(var: V) -> Self {
        Self { terms: vec![(Atom::Var(var), 1)], constant: Some(0) }
    }

    pub(crate) fn atom(atom: Atom<V>) -> Self {
        let expr = Self { terms: vec![(atom, 1)], constant: Some(0) };
        if expr.size() > SIZE_LIMIT { Self::LOST } else { expr }
    }

    /// An affine expression with these values for its dimensions and symbols.
    pub(crate) fn from_affine(expr: &AffineExpr, dims: &[Self], symbols: &[Self]) -> Self {
        match expr {
            AffineExpr::Dim(position) => dims[*position as usize].clone(),
            AffineExpr::Symbol(position) => symbols[*position as usize].clone(),
            AffineExpr::Constant(value) => (*value).into(),
            AffineExpr::Binary(op, both) => {
                let (lhs, rhs) = (Self::from_affine(&both.0, dims, symbols), Self::from_affine(&both.1, dims, symbols));
                match op {
                    AffineOp::Add => lhs + rhs,
                    AffineOp::Mul => lhs * rhs,
                    AffineOp::Mod => lhs.modulo(rhs),
                    AffineOp::FloorDiv => lhs.floor_div(rhs),
                    AffineOp::CeilDiv => lhs.ceil_div(rhs),
                }
            }
        }
    }

    /// Whether it overflowed or grew too large, so that nothing is known of its value.
    pub(crate) fn is_lost(&self) -> bool {
        self.constant.is_none()
    }

    /// The value, if no variable occurs.
    pub(crate) fn as_constant(&self) -> Option<i64> {
        self.constant.filter(|_| self.terms.is_empty())
    }

    pub(crate) fn as_var(&self) -> Option<V> {
        if let ([(Atom::Var(var), 1)], Some(0)) = (&self.terms[..], self.constant) { Some(*var) } else { None }
    }

    pub(crate) fn terms(&self) -> &[(Atom<V>, i64)] {
        &self.terms
    }

    /// The constant that is added to the terms, unless the expression is lost.
    pub(crate) fn offset(&self) -> Option<i64> {
        self.constant
    }

    /// The multiple of `var` that is a term of its own.
    pub(crate) fn factor_of(&self, var: V) -> i64 {
        self.terms.iter().find(|term| term.0 == Atom::Var(var)).map_or(0, |term| term.1)
    }

    pub(crate) fn any_atom(&self, test: &mut dyn FnMut(&Atom<V>) -> bool) -> bool {
        self.terms.iter().any(|term| term.0.any(test))
    }

    /// Whether a variable that passes `test` occurs, at any depth.
    pub(crate) fn any_var(&self, mut test: impl FnMut(V) -> bool) -> bool {
        self.any_atom(&mut |atom| matches!(atom, Atom::Var(var) if test(*var)))
    }

    /// Whether it divides by something that may be zero.
    pub(crate) fn may_fault(&self) -> bool {
        self.any_atom(&mut |atom| matches!(atom, Atom::Floor(both) if both[1].as_constant() <= Some(0)))
    }

    /// The number of atoms, at any depth.
    pub(crate) fn size(&self) -> usize {
        let mut size = 0;
        self.any_atom(&mut |_| {
            size += 1;
            false
        });
        size
    }

    /// Whether it is so far from the limits that a few more sums and quotients cannot lose it.
    pub(crate) fn is_moderate(&self) -> bool {
        let mut numbers = self.terms.iter().map(|term| term.1).chain(self.constant);
        !self.is_lost() && numbers.all(|number| number.abs() <= 1 << 48) && self.size() <= SIZE_LIMIT / 8
    }

    fn add_scaled(mut self, other: &Self, scale: i64) -> Option<Self> {
        let sum = |base: i64, number: i64| negatable(base.checked_add(number.checked_mul(scale)?));
        self.constant = Some(sum(self.constant?, other.constant?)?);
        for (atom, factor) in &other.terms {
            match self.terms.iter_mut().find(|term| term.0 == *atom) {
                Some(term) => term.1 = sum(term.1, *factor)?,
                None => self.terms.push((atom.clone(), sum(0, *factor)?)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        Some(self)
    }

    fn plus_times(self, other: &Self, scale: i64) -> Self {
        self.add_scaled(other, scale).unwrap_or(Self::LOST)
    }

    fn times(&self, other: &Self) -> Self {
        let (Some(own), Some(others)) = (self.constant, other.constant) else { return Self::LOST };
        if self.size() * other.size() > SIZE_LIMIT {
            return Self::LOST;
        }
        let mut product = Self::from(0).plus_times(self, others).plus_times(&(other - others), own);
        for (a, a_factor) in &self.terms {
            for (b, b_factor) in &other.terms {
                let both = Self::atom(Atom::Product([a.factors(), b.factors()].concat().into()));
                product = product.plus_times(&(both * *a_factor), *b_factor);
            }
        }
        product
    }

    /// The quotient, rounded down.
    pub(crate) fn floor_div(&self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        let Some(constant) = self.constant.filter(|_| !divisor.is_lost()) else { return Self::LOST };
        let Some(divisor @ 1..) = divisor.as_constant() else {
            return Self::atom(Atom::Floor(Arc::new([self.clone(), divisor])));
        };
        let (whole, rest): (Vec<_>, Vec<_>) = self.terms.iter().cloned().partition(|term| term.1 % divisor == 0);
        let divided = |terms: Vec<(Atom<V>, i64)>, constant: i64, by: i64| Self {
            terms: terms.into_iter().map(|(atom, factor)| (atom, factor / by)).collect(),
            constant: Some(constant.div_euclid(by)),
        };
        if rest.is_empty() {
            return divided(whole, constant, divisor);
        }
        let kept = if constant % divisor == 0 { 0 } else { constant };
        let common = rest.iter().fold(divisor, |common, term| gcd(common, term.1));
        let (rest, by) = (divided(rest, kept, common), divisor / common);
        let quotient = match &rest.terms[..] {
            [(Atom::Floor(inner), 1)] if inner[1].as_constant() > Some(0) => {
                (&inner[0] + &inner[1] * kept.div_euclid(common)).floor_div(&inner[1] * by)
            }
            _ => Self::atom(Atom::Floor(Arc::new([rest, by.into()]))),
        };
        divided(whole, constant - kept, divisor) + quotient
    }

    /// The quotient, rounded up.
    pub(crate) fn ceil_div(&self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        match divisor.as_constant() {
            Some(divisor @ 1..) => (self + (divisor - 1)).floor_div(divisor),
            _ => -(-self.clone()).floor_div(divisor),
        }
    }

    /// The remainder of [`floor_div`](Self::floor_div).
    pub(crate) fn modulo(&self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        self - self.floor_div(&divisor) * divisor
    }

    /// The lesser of the two.
    pub(crate) fn min(self, other: Self) -> Self {
        match (&self - &other).as_constant() {
            Some(..=0) => self,
            Some(_) => other,
            None if self.is_lost() || other.is_lost() => Self::LOST,
            None => Self::atom(Atom::Min(Arc::new([self, other]))),
        }
    }

    /// The greater of the two.
    pub(crate) fn max(self, other: Self) -> Self {
        -(-self).min(-other)
    }

    /// Gives each variable another name. No two may get the same.
    pub(crate) fn renamed(&self, name: &dyn Fn(V) -> V) -> Self {
        let terms = self.terms.iter().map(|(atom, factor)| (atom.renamed(name), *factor)).collect();
        Self { terms, constant: self.constant }
    }

    /// Replaces each variable.
    pub(crate) fn substitute(&self, value: &dyn Fn(V) -> Self) -> Self {
        self.rebuild(value, &|dividend, divisor| dividend.floor_div(divisor))
    }

    /// Computes the expression again, from new variables and with `divide` for each quotient.
    pub(super) fn rebuild(&self, value: &dyn Fn(V) -> Self, divide: &dyn Fn(Self, Self) -> Self) -> Self {
        let simple = |atom: &Atom<V>| match atom {
            Atom::Var(var) => value(*var),
            Atom::Floor(both) => divide(both[0].rebuild(value, divide), both[1].rebuild(value, divide)),
            Atom::Min(both) => both[0].rebuild(value, divide).min(both[1].rebuild(value, divide)),
            Atom::Product(_) => unreachable!("products do not nest"),
        };
        let start = Expr { terms: Vec::new(), constant: self.constant };
        self.terms.iter().fold(start, |sum, (atom, factor)| {
            let product = atom.factors().iter().map(simple).reduce(Mul::mul).expect("an atom has a factor");
            sum.plus_times(&product, *factor)
        })
    }

    /// `q` and `r` of `q * radix + r`, where no term of `r` has the factor `radix`.
    pub(super) fn digits(&self, radix: &Atom<V>) -> (Self, Self) {
        let mut quotient = Self::from(0);
        for (atom, factor) in &self.terms {
            let mut factors = atom.factors().to_vec();
            if let Some(position) = factors.iter().position(|factor| factor == radix) {
                factors.remove(position);
                quotient = quotient + factors.into_iter().map(Self::atom).fold(Self::from(*factor), Mul::mul);
            }
        }
        let rest = self - &quotient * Self::atom(radix.clone());
        (quotient, rest)
    }

    /// `self == other`
    pub(crate) fn equals(&self, other: impl Into<Self>) -> Constraint<V> {
        Constraint { expr: self - other, is_equality: true }
    }

    /// `self >= other`
    pub(crate) fn at_least(&self, other: impl Into<Self>) -> Constraint<V> {
        Constraint { expr: self - other, is_equality: false }
    }

    /// `self < other`
    pub(crate) fn below(&self, other: impl Into<Self>) -> Constraint<V> {
        (other.into() - 1).at_least(self)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: |$lhs:ident, $rhs:ident| $result:expr;)*) => {$(
        impl<V: Variable, R: Into<Expr<V>>> $trait<R> for Expr<V> {
            type Output = Self;
            fn $method(self, rhs: R) -> Self {
                let ($lhs, $rhs) = (self, rhs.into());
                $result
            }
        }

        impl<V: Variable, R: Into<Expr<V>>> $trait<R> for &Expr<V> {
            type Output = Expr<V>;
            fn $method(self, rhs: R) -> Expr<V> {
                self.clone().$method(rhs)
            }
        }
    )*};
}

operators! {
    Add add: |lhs, rhs| lhs.plus_times(&rhs, 1);
    Sub sub: |lhs, rhs| lhs.plus_times(&rhs, -1);
    Mul mul: |lhs, rhs| match rhs.as_constant() {
        Some(scale) => Expr::from(0).plus_times(&lhs, scale),
        None => lhs.times(&rhs),
    };
}

impl<V: Variable> Neg for Expr<V> {
    type Output = Self;
    fn neg(self) -> Self {
        self * -1
    }
}
