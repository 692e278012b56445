//! Quotients and remainders, and putting them together again.

use std::sync::Arc;

use super::{Atom, IndexExpr};

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl IndexExpr {
    /// The quotient by a positive number, rounded down.
    pub fn floor_div(&self, divisor: i64) -> Self {
        assert!(divisor > 0, "an index is divided only by a positive number");
        let (whole, rest) = self.split(divisor);
        if let Some((step, steps, _)) = rest.coarsen(divisor) {
            return whole + &if step == divisor { steps } else { steps.floor_div(divisor / step) };
        }
        let inner_quotient = rest.terms.iter().find_map(|term| match term {
            (atom @ Atom::FloorDiv(dividend, inner), 1) => Some((atom, dividend, *inner, inner.checked_mul(divisor)?)),
            _ => None,
        });
        let quotient = match (inner_quotient, &rest.terms[..]) {
            // (x / a + y) / b = (x + a y) / (a b)
            (Some((atom, dividend, inner, both)), _) => {
                ((rest.clone() - &atom.clone().into()) * inner + &**dividend).floor_div(both)
            }
            // (x mod a b) / b = (x / b) mod a, the one form that a digit has.
            (_, [(Atom::Mod(dividend, modulus), 1)]) if rest.offset == 0 && modulus % divisor == 0 => {
                dividend.floor_div(divisor).modulo(modulus / divisor)
            }
            _ => Atom::FloorDiv(Arc::new(rest.clone()), divisor).into(),
        };
        whole + &quotient
    }

    /// The remainder by a positive number, never negative.
    pub fn modulo(&self, modulus: i64) -> Self {
        assert!(modulus > 0, "an index is divided only by a positive number");
        let (_, rest) = self.split(modulus);
        if let Some((step, steps, within)) = rest.coarsen(modulus) {
            return if step == modulus { within } else { steps.modulo(modulus / step) * step + &within };
        }
        // An inner remainder that only drops multiples of this modulus changes nothing.
        for (atom, factor) in &rest.terms {
            if let Atom::Mod(dividend, inner) = atom
                && inner * factor % modulus == 0
            {
                let mut unwrapped = rest.clone();
                unwrapped.add_term(atom, -factor);
                unwrapped.add_scaled(dividend, *factor);
                return unwrapped.modulo(modulus);
            }
        }
        Atom::Mod(Arc::new(rest), modulus).into()
    }

    /// `(whole, rest)` with `self = whole * unit + rest`, where `rest` has the terms that `unit` does not divide.
    fn split(&self, unit: i64) -> (Self, Self) {
        let (mut whole, mut rest) =
            (Self::from(self.offset.div_euclid(unit)), Self::from(self.offset.rem_euclid(unit)));
        for (atom, factor) in &self.terms {
            match factor % unit {
                0 => whole.terms.push((atom.clone(), factor / unit)),
                _ => rest.terms.push((atom.clone(), *factor)),
            }
        }
        (whole, rest)
    }

    /// `(step, steps, within)` with `self = steps * step + within` and `0 <= within < step`, for the largest step
    /// found that divides `unit`.
    fn coarsen(&self, unit: i64) -> Option<(i64, Self, Self)> {
        let mut factors: Vec<i64> = self.terms.iter().map(|term| term.1.abs()).collect();
        factors.sort_unstable_by(|a, b| b.cmp(a));
        let smaller = factors.into_iter().scan(unit, |step, factor| {
            *step = gcd(*step, factor);
            Some(*step).filter(|&step| step > 1)
        });
        std::iter::once(unit).chain(smaller).find_map(|step| {
            let (steps, within) = self.split(step);
            let (low, high) = within.range().into_inner();
            let carry = low.div_euclid(step);
            (carry == high.div_euclid(step)).then(|| (step, steps + carry, within + -carry * step))
        })
    }

    /// Joins each remainder with the quotient, or the next digit, that it was split from.
    pub(super) fn join_digits(mut self) -> Self {
        while let Some(joined) = self.terms.iter().find_map(|(atom, factor)| self.join(atom, *factor)) {
            self = joined;
        }
        self
    }

    /// The expression with one of its remainders joined, if that leaves fewer divisions.
    fn join(&self, remainder: &Atom, factor: i64) -> Option<Self> {
        let Atom::Mod(dividend, modulus) = remainder else { return None };
        let is_other_division = |(atom, _): &&(Atom, i64)| atom != remainder && atom.dividend().is_some();
        self.terms.iter().find(is_other_division)?;
        let weight = factor.checked_mul(*modulus)?;
        let quotient = dividend.floor_div(*modulus);
        // `x mod m` is `x - m (x / m)`, which cancels a quotient in `sum` that has `scale * m` as its factor.
        let cancel = |sum: &Self, scale: i64| {
            let mut divisions = quotient.terms.iter().filter(|term| term.0.dividend().is_some()).peekable();
            let is_present = |(atom, own): &(Atom, i64)| Some(sum.factor_of(atom)) == own.checked_mul(scale * modulus);
            (divisions.peek().is_some() && divisions.all(is_present)).then(|| {
                let mut sum = sum.clone();
                sum.add_scaled(dividend, scale);
                sum.add_scaled(&quotient, -scale * modulus);
                sum
            })
        };
        let mut others = self.clone();
        others.add_term(remainder, -factor);
        // m (y mod n) + x mod m = (m y + x mod m) mod m n
        let with_next_digit = |(atom, next_weight): &(Atom, i64)| {
            let Atom::Mod(higher, radix) = atom else { return None };
            let higher = (*next_weight == weight).then(|| Self::clone(higher) * *modulus)?;
            let mut sum = others.clone();
            sum.add_term(atom, -weight);
            sum.add_scaled(&cancel(&higher, 1)?.modulo(modulus.checked_mul(*radix)?), factor);
            Some(sum)
        };
        let joined = cancel(&others, factor).or_else(|| others.terms.iter().find_map(with_next_digit))?;
        (joined.divisions() < self.divisions()).then_some(joined)
    }
}
