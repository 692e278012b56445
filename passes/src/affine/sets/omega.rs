//! Whether linear constraints have an integer solution: Pugh's Omega test.

use super::gcd;

/// The constant, then the factor of each variable.
pub(super) type Row = Vec<i64>;

/// Rows that equal zero, and rows that are at least zero. All have one length.
#[derive(Clone)]
pub(super) struct System {
    pub(super) equalities: Vec<Row>,
    pub(super) inequalities: Vec<Row>,
}

/// The numbers that may still be computed.
pub(super) struct Budget(usize);

/// What one question may take.
impl Default for Budget {
    fn default() -> Self {
        Self(2_000_000)
    }
}

impl Budget {
    fn spend(&mut self, rows: usize, width: usize) -> Option<()> {
        self.0 = self.0.checked_sub(rows.saturating_mul(width))?;
        Some(())
    }
}

/// `a * x + b * y`, unless it overflows or cannot be negated.
fn combine(a: i64, x: i64, b: i64, y: i64) -> Option<i64> {
    a.checked_mul(x)?.checked_add(b.checked_mul(y)?).filter(|&sum| sum != i64::MIN)
}

fn content(row: &Row) -> i64 {
    row[1..].iter().fold(0, |common, &factor| if common == 1 { 1 } else { gcd(common, factor) })
}

impl System {
    /// Whether there is an integer solution; `None` if a number overflows or the budget runs out.
    pub(super) fn solve(mut self, budget: &mut Budget) -> Option<bool> {
        let Some(width) = self.equalities.iter().chain(&self.inequalities).next().map(Vec::len) else {
            return Some(true);
        };
        loop {
            budget.spend(1 + self.equalities.len() + self.inequalities.len(), width)?;
            if let Some(equality) = self.equalities.pop() {
                if !self.reduce_by(equality)? {
                    return Some(false);
                }
                continue;
            }
            if !self.tighten() {
                return Some(false);
            }
            if !self.equalities.is_empty() {
                continue;
            }
            let Some((var, is_exact)) = self.cheapest_variable(width) else { return Some(true) };
            if !is_exact {
                return self.solve_inexactly(var, budget);
            }
            self = self.shadow(var, false, budget)?;
        }
    }

    /// Takes a step of Euclid's algorithm on an equality, which removes a variable once its factor is 1. Returns
    /// whether the equality can hold.
    fn reduce_by(&mut self, mut equality: Row) -> Option<bool> {
        let common = content(&equality);
        if common == 0 || equality[0] % common != 0 {
            return Some(equality[0] == 0);
        }
        equality.iter_mut().for_each(|number| *number /= common);
        let var = (1..equality.len()).filter(|&var| equality[var] != 0).min_by_key(|&var| equality[var].abs())?;
        let pivot = equality[var];
        // Substitutes `x - sum(q * y)` for `x`, which maps the integer points onto themselves.
        let mut quotients: Row = equality.iter().map(|number| number.div_euclid(pivot)).collect();
        if pivot.abs() != 1 {
            quotients[var] = 0;
            self.equalities.push(equality);
        }
        for row in self.equalities.iter_mut().chain(&mut self.inequalities).filter(|row| row[var] != 0) {
            let factor = row[var];
            for (number, &quotient) in row.iter_mut().zip(&quotients) {
                *number = combine(1, *number, -factor, quotient)?;
            }
        }
        Some(true)
    }

    /// Rounds the inequalities to integer points, keeps the strongest of parallel ones, and turns two that meet into
    /// an equality. Returns whether they can still hold.
    fn tighten(&mut self) -> bool {
        let rows = &mut self.inequalities;
        for row in rows.iter_mut() {
            match content(row) {
                0 if row[0] < 0 => return false,
                0 => row.clear(),
                1 => {}
                common => row.iter_mut().for_each(|number| *number = number.div_euclid(common)),
            }
        }
        rows.retain(|row| !row.is_empty());
        rows.sort_unstable_by(|a, b| a[1..].cmp(&b[1..]).then(a[0].cmp(&b[0])));
        rows.dedup_by(|weaker, stronger| weaker[1..] == stronger[1..]);
        // Negation reverses the order, so opposite rows are met by walking in from both ends.
        let (mut low, mut high) = (0, rows.len());
        while low + 1 < high {
            let (a, b) = (&rows[low], &rows[high - 1]);
            match a[1..].iter().zip(&b[1..]).find(|&(&x, &y)| x != -y) {
                Some((&x, &y)) if x < -y => low += 1,
                Some(_) => high -= 1,
                None if a[0] < -b[0] => return false,
                None => {
                    self.equalities.extend((a[0] == -b[0]).then(|| a.clone()));
                    low += 1;
                }
            }
        }
        true
    }

    /// The variable to eliminate next, and whether its shadow has exactly the integer points that have a solution.
    fn cheapest_variable(&self, width: usize) -> Option<(usize, bool)> {
        let cost = |var: usize| {
            let (mut counts, mut largest) = ([0_usize; 2], [0; 2]);
            for factor in self.inequalities.iter().map(|row| row[var]).filter(|&factor| factor != 0) {
                let side = usize::from(factor < 0);
                counts[side] += 1;
                largest[side] = factor.abs().max(largest[side]);
            }
            (counts != [0, 0]).then_some((largest[0].min(largest[1]).max(1), counts[0] * counts[1], var))
        };
        (1..width).filter_map(cost).min().map(|(factor, _, var)| (var, factor == 1))
    }

    /// The constraints on the other variables under which `var` has a rational value, or, in the dark shadow, surely
    /// an integer one.
    fn shadow(self, var: usize, is_dark: bool, budget: &mut Budget) -> Option<Self> {
        let mut inequalities = self.inequalities;
        let bounds: Vec<Row> = inequalities.extract_if(.., |row| row[var] != 0).collect();
        for lower in bounds.iter().filter(|row| row[var] > 0) {
            for upper in bounds.iter().filter(|row| row[var] < 0) {
                budget.spend(1, lower.len())?;
                let (a, b) = (lower[var], -upper[var]);
                let mut row = lower.clone();
                for (x, &y) in row.iter_mut().zip(upper) {
                    *x = combine(b, *x, a, y)?;
                }
                if is_dark {
                    row[0] = combine(1, row[0], 1 - a, b - 1)?;
                }
                inequalities.push(row);
            }
        }
        Some(Self { equalities: Vec::new(), inequalities })
    }

    fn solve_inexactly(self, var: usize, budget: &mut Budget) -> Option<bool> {
        if self.clone().shadow(var, true, budget)?.solve(budget)? {
            return Some(true);
        }
        if !self.clone().shadow(var, false, budget)?.solve(budget)? {
            return Some(false);
        }
        // A solution outside the dark shadow lies close to a lower bound.
        let steepest = self.inequalities.iter().map(|row| -row[var]).max()?;
        for lower in self.inequalities.iter().filter(|row| row[var] > 0) {
            for gap in 0..=combine(lower[var], steepest - 1, -1, steepest)?.div_euclid(steepest) {
                let (mut splinter, mut equality) = (self.clone(), lower.clone());
                equality[0] = combine(1, equality[0], -1, gap)?;
                splinter.equalities.push(equality);
                if splinter.solve(budget)? {
                    return Some(true);
                }
            }
        }
        Some(false)
    }
}
