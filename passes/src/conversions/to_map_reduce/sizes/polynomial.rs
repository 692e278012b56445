//! Integers as polynomials of unknowns. Equal polynomials are equal integers, even where those wrap.

/// A polynomial with more terms, or a term with more unknowns, is treated as an unknown of its own.
const LIMIT: usize = 16;

/// The numbers of the unknowns that are multiplied, in order.
pub(super) type Product = Vec<usize>;

/// The products in order, each with its factor. None is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Polynomial(Vec<(Product, i64)>);

impl From<i64> for Polynomial {
    fn from(constant: i64) -> Self {
        Self::term(Product::new(), constant)
    }
}

/// What is left of `product` without the unknowns of `part`, if it has them all.
pub(super) fn without(product: &[usize], part: &[usize]) -> Option<Product> {
    part.iter().try_fold(product.to_vec(), |mut rest, unknown| {
        rest.remove(rest.iter().position(|other| other == unknown)?);
        Some(rest)
    })
}

impl Polynomial {
    pub(super) fn term(product: Product, factor: i64) -> Self {
        Self((factor != 0).then_some((product, factor)).into_iter().collect())
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = (&Product, i64)> {
        self.0.iter().map(|(product, factor)| (product, *factor))
    }

    pub(super) fn as_term(&self) -> Option<(&Product, i64)> {
        self.terms().next().filter(|_| self.0.len() == 1)
    }

    pub(super) fn as_constant(&self) -> Option<i64> {
        match &self.0[..] {
            [] => Some(0),
            [(product, factor)] => product.is_empty().then_some(*factor),
            _ => None,
        }
    }

    /// `self + other * scale`
    pub(super) fn plus(mut self, other: &Self, scale: i64) -> Option<Self> {
        for (product, factor) in other.terms() {
            let added = factor.checked_mul(scale)?;
            match self.0.binary_search_by(|term| term.0.cmp(product)) {
                Ok(place) => self.0[place].1 = self.0[place].1.checked_add(added)?,
                Err(place) => self.0.insert(place, (product.clone(), added)),
            }
        }
        self.0.retain(|term| term.1 != 0);
        (self.0.len() <= LIMIT).then_some(self)
    }

    pub(super) fn times(&self, other: &Self) -> Option<Self> {
        let mut pairs = self.terms().flat_map(|lhs| other.terms().map(move |rhs| (lhs, rhs)));
        pairs.try_fold(Self::default(), |sum, (lhs, rhs)| {
            let mut product = [&lhs.0[..], rhs.0].concat();
            product.sort_unstable();
            (product.len() <= LIMIT).then(|| sum.plus(&Self::term(product, lhs.1), rhs.1))?
        })
    }

    /// The quotient by a single term that divides every term.
    pub(super) fn over(&self, divisor: &Self) -> Option<Self> {
        let (part, by) = divisor.as_term().filter(|&(_, by)| by > 0)?;
        self.terms().try_fold(Self::default(), |sum, (product, factor)| {
            (factor % by == 0).then(|| sum.plus(&Self::term(without(product, part)?, factor / by), 1))?
        })
    }

    /// The last unknown that `self = 0` can be solved for, and its value.
    pub(super) fn solve(&self) -> Option<(usize, Self)> {
        let is_alone = |unknown: &usize| self.terms().filter(|term| term.0.contains(unknown)).count() == 1;
        let linear = self
            .terms()
            .filter(|(product, factor)| matches!((&product[..], factor), ([only], 1 | -1) if is_alone(only)));
        let (product, factor) = linear.last()?;
        Some((product[0], Self::term(product.clone(), 1).plus(self, -factor)?))
    }

    /// Puts in the value of each unknown that has one.
    pub(super) fn substitute<'a>(&self, value: &dyn Fn(usize) -> Option<&'a Self>) -> Option<Self> {
        self.terms().try_fold(Self::default(), |sum, (product, factor)| {
            let multiply =
                |so_far: Self, &unknown| so_far.times(value(unknown).unwrap_or(&Self::term(vec![unknown], 1)));
            sum.plus(&product.iter().try_fold(Self::from(1), multiply)?, factor)
        })
    }
}
