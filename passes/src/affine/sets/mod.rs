//! Sets of integer points, over variables of any type.
//!
//! Dimensions and symbols are both just variables, and a map is a list of [`Expr`]s.

mod expr;
mod flatten;
mod omega;
#[cfg(test)]
mod tests;

pub(crate) use expr::{Atom, Expr};
use omega::Budget;

/// What may name a variable.
pub(crate) trait Variable: Copy + PartialEq {}

impl<V: Copy + PartialEq> Variable for V {}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// `expr == 0` or `expr >= 0`. [`Expr::equals`], [`Expr::at_least`] and [`Expr::below`] make one.
#[derive(Clone, Debug)]
pub(crate) struct Constraint<V> {
    pub(crate) expr: Expr<V>,
    pub(crate) is_equality: bool,
}

impl<V: Variable> PartialEq for Constraint<V> {
    fn eq(&self, other: &Self) -> bool {
        self.is_equality == other.is_equality && self.expr == other.expr
    }
}

impl<V: Variable> Constraint<V> {
    /// The ways in which it can fail.
    pub(crate) fn negation(&self) -> impl Iterator<Item = Self> + use<V> {
        [self.expr.below(0)].into_iter().chain(self.is_equality.then(|| self.expr.at_least(1)))
    }

    /// Gives each variable another name. No two may get the same.
    pub(crate) fn renamed(&self, name: &dyn Fn(V) -> V) -> Self {
        Self { expr: self.expr.renamed(name), is_equality: self.is_equality }
    }

    /// Whether one look shows that it fails wherever `zero` is zero, as `i < j` does for `i - j`.
    pub(crate) fn fails_where(&self, zero: &Expr<V>) -> bool {
        let fails = |value: i64| value < 0 || self.is_equality && value > 0;
        self.expr.terms().len() == zero.terms().len()
            && [&self.expr + zero, &self.expr - zero].iter().filter_map(Expr::as_constant).any(fails)
    }
}

/// Whether a set has a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Emptiness {
    /// It has none.
    Empty,
    /// It has one.
    Inhabited,
    /// A number overflowed, the work limit was reached, or the answer rests on a product of variables.
    Unknown,
}

/// The integer points that meet all of some constraints, and at least one constraint of each of some clauses.
#[derive(Clone, Debug)]
pub(crate) struct Set<V> {
    constraints: Vec<Constraint<V>>,
    clauses: Vec<Vec<Constraint<V>>>,
}

/// All points.
impl<V> Default for Set<V> {
    fn default() -> Self {
        Self { constraints: Vec::new(), clauses: Vec::new() }
    }
}

impl<V> FromIterator<Constraint<V>> for Set<V> {
    fn from_iter<I: IntoIterator<Item = Constraint<V>>>(constraints: I) -> Self {
        Self { constraints: Vec::from_iter(constraints), clauses: Vec::new() }
    }
}

impl<V> Extend<Constraint<V>> for Set<V> {
    fn extend<I: IntoIterator<Item = Constraint<V>>>(&mut self, constraints: I) {
        self.constraints.extend(constraints);
    }
}

impl<V: Variable> Set<V> {
    /// The points that also meet these constraints.
    #[must_use]
    pub(crate) fn with(&self, constraints: impl IntoIterator<Item = Constraint<V>>) -> Self {
        let mut narrowed = self.clone();
        narrowed.extend(constraints);
        narrowed
    }

    /// Removes the points that meet all of these constraints.
    pub(crate) fn exclude(&mut self, constraints: &[Constraint<V>]) {
        self.clauses.push(constraints.iter().flat_map(Constraint::negation).collect());
    }

    /// Removes the points that are not in `other`.
    pub(crate) fn intersect(&mut self, other: Self) {
        self.constraints.extend(other.constraints);
        for clause in other.clauses {
            if !self.clauses.contains(&clause) {
                self.clauses.push(clause);
            }
        }
    }

    /// Gives each variable another name. No two may get the same.
    pub(crate) fn renamed(&self, name: &dyn Fn(V) -> V) -> Self {
        let all = |constraints: &Vec<Constraint<V>>| constraints.iter().map(|each| each.renamed(name)).collect();
        Self { constraints: all(&self.constraints), clauses: self.clauses.iter().map(all).collect() }
    }

    /// Whether some point meets all of these constraints. The test is exact unless it says [`Emptiness::Unknown`].
    pub(crate) fn emptiness(&self, constraints: &[Constraint<V>]) -> Emptiness {
        flatten::emptiness(self, constraints, &mut Budget::default())
    }

    /// Whether it is proved that no point meets all of these constraints.
    pub(crate) fn rules_out(&self, constraints: &[Constraint<V>]) -> bool {
        self.emptiness(constraints) == Emptiness::Empty
    }

    /// Whether it is proved that every point meets the constraint.
    pub(crate) fn implies(&self, constraint: &Constraint<V>) -> bool {
        constraint.negation().all(|failure| self.rules_out(&[failure]))
    }

    /// A number within 2^40 of zero that `expr` is never below: the greatest, unless a test is undecided.
    pub(crate) fn lowest(&self, expr: &Expr<V>) -> Option<i64> {
        const FAR: i64 = 1 << 40;
        if let Some(constant) = expr.as_constant() {
            return Some(constant);
        }
        // The probes share one limit on their work.
        let budget = &mut Budget::default();
        let mut is_bound = |bound: i64| flatten::emptiness(self, &[expr.below(bound)], budget) == Emptiness::Empty;
        let is_natural = is_bound(0);
        let away = if is_natural { 1 } else { -1 };
        if is_bound(away * FAR) == is_natural {
            return None;
        }
        // Bounds are mostly small, so the search doubles outwards before it halves.
        let (mut near, mut far) = (0, away);
        while far.abs() < FAR && is_bound(far) == is_natural {
            (near, far) = (far, far * 2);
        }
        let (mut proved, mut refuted) = (near.min(far), near.max(far));
        while refuted - proved > 1 {
            let middle = proved.midpoint(refuted);
            *(if is_bound(middle) { &mut proved } else { &mut refuted }) = middle;
        }
        Some(proved)
    }

    /// A number that `expr` is never above, as [`lowest`](Self::lowest) finds one.
    pub(crate) fn highest(&self, expr: &Expr<V>) -> Option<i64> {
        self.lowest(&-expr.clone()).map(|lowest| -lowest)
    }

    /// An expression that equals `expr` at every point, without the quotients and remainders that the bounds decide.
    pub(crate) fn simplify(&self, expr: &Expr<V>) -> Expr<V> {
        expr.rebuild(&Expr::var, &|dividend, divisor| self.quotient(dividend, divisor))
    }

    fn quotient(&self, dividend: Expr<V>, divisor: Expr<V>) -> Expr<V> {
        let Some(divisor @ 1..) = divisor.as_constant() else { return dividend.floor_div(divisor) };
        let mut units: Vec<i64> = dividend.terms().iter().map(|term| gcd(divisor, term.1)).chain([divisor]).collect();
        units.sort_unstable();
        units.dedup();
        // The terms that are no multiple of a unit do not matter, if together they stay between two multiples.
        for unit in units.into_iter().rev().filter(|&unit| unit > 1) {
            let large = dividend.terms().iter().filter(|term| term.1 % unit == 0);
            let whole =
                large.fold(Expr::from(0), |sum, (atom, factor)| sum + Expr::atom(atom.clone()) * (factor / unit));
            let rest = &dividend - &whole * unit;
            let carry = self.lowest(&rest).map(|lowest| Expr::from(lowest.div_euclid(unit)));
            if let Some(carry) = carry.filter(|carry| self.implies(&rest.below((carry + 1) * unit))) {
                return (whole + carry).floor_div(divisor / unit);
            }
        }
        dividend.floor_div(divisor)
    }

    /// Keeps the points where `expr` is zero. `q * n + r` with `-n < r < n` is zero only where `q` and `r` are, which
    /// makes the subscripts of flattened arrays linear.
    pub(crate) fn keep_zeros(&mut self, expr: Expr<V>) {
        let products = expr.terms().iter().filter(|term| matches!(term.0, Atom::Product(_)));
        let digits = products.flat_map(|term| term.0.factors()).find_map(|factor| {
            let ((high, low), radix) = (expr.digits(factor), Expr::atom(factor.clone()));
            (self.implies(&low.below(&radix)) && self.implies(&(&low + &radix).at_least(1))).then_some([high, low])
        });
        match digits {
            Some(digits) => digits.into_iter().for_each(|digit| self.keep_zeros(digit)),
            None => self.constraints.push(expr.equals(0)),
        }
    }
}
