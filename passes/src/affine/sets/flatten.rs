//! A set as rows of numbers, with a column for each atom.

use smallvec::SmallVec;

use super::omega::{Budget, System};
use super::{Atom, Constraint, Emptiness, Expr, Set, Variable};

/// The search recurses along columns and clauses.
const DEPTH_LIMIT: usize = 256;

/// A constraint as columns with their factors. Column 0 is the constant.
struct Sparse {
    entries: SmallVec<[(usize, i64); 4]>,
    is_equality: bool,
}

struct Flat<V> {
    columns: Vec<Atom<V>>,
    facts: Vec<Sparse>,
    clauses: Vec<Vec<Sparse>>,
    /// Whether the rows say all that the set does. If not, they have more solutions.
    is_exact: bool,
}

pub(super) fn emptiness<V: Variable>(set: &Set<V>, extra: &[Constraint<V>], budget: &mut Budget) -> Emptiness {
    let count = set.constraints.len() + extra.len();
    let (columns, facts) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let mut flat = Flat { columns, facts, clauses: Vec::new(), is_exact: true };
    set.constraints.iter().chain(extra).for_each(|constraint| flat.add(constraint));
    set.clauses.iter().for_each(|clause| flat.add_clause(clause));
    if flat.columns.len().max(flat.clauses.len()) > DEPTH_LIMIT {
        return Emptiness::Unknown;
    }
    let mut system = System { equalities: Vec::new(), inequalities: Vec::with_capacity(flat.facts.len()) };
    flat.facts.iter().for_each(|fact| flat.push(&mut system, fact));
    match flat.search(system, &flat.clauses, budget) {
        Some(false) => Emptiness::Empty,
        Some(true) if flat.is_exact => Emptiness::Inhabited,
        _ => Emptiness::Unknown,
    }
}

impl<V: Variable> Flat<V> {
    fn add(&mut self, constraint: &Constraint<V>) {
        match self.sparse(constraint) {
            Some(row) => self.facts.push(row),
            None => self.is_exact = false,
        }
    }

    /// Adds the fact that one of the constraints holds.
    fn add_clause(&mut self, clause: &[Constraint<V>]) {
        match clause.iter().map(|constraint| self.sparse(constraint)).collect::<Option<Vec<_>>>() {
            Some(rows) if rows.len() == 1 => self.facts.extend(rows),
            Some(rows) => self.clauses.push(rows),
            None => self.is_exact = false,
        }
    }

    fn sparse(&mut self, constraint: &Constraint<V>) -> Option<Sparse> {
        let mut entries = SmallVec::new();
        entries.push((0, constraint.expr.offset()?));
        constraint.expr.terms().iter().for_each(|(atom, factor)| entries.push((self.column(atom), *factor)));
        Some(Sparse { entries, is_equality: constraint.is_equality })
    }

    fn column(&mut self, atom: &Atom<V>) -> usize {
        if let Some(known) = self.columns.iter().position(|column| column == atom) {
            return known + 1;
        }
        self.columns.push(atom.clone());
        let column = self.columns.len();
        match atom {
            Atom::Var(_) => {}
            Atom::Floor(both) if both[1].as_constant() > Some(0) => {
                let rest = &both[0] - Expr::atom(atom.clone()) * &both[1];
                self.add(&rest.at_least(0));
                self.add(&rest.below(&both[1]));
            }
            Atom::Min(both) => {
                let least = Expr::atom(atom.clone());
                both.iter().for_each(|operand| self.add(&operand.at_least(&least)));
                self.add_clause(&[least.equals(&both[0]), least.equals(&both[1])]);
            }
            Atom::Floor(_) | Atom::Product(_) => self.is_exact = false,
        }
        column
    }

    fn push(&self, system: &mut System, sparse: &Sparse) {
        let mut row = vec![0; self.columns.len() + 1];
        sparse.entries.iter().for_each(|&(column, factor)| row[column] = factor);
        if sparse.is_equality { &mut system.equalities } else { &mut system.inequalities }.push(row);
    }

    /// Whether the system has a solution that meets a constraint of each clause.
    fn search(&self, system: System, clauses: &[Vec<Sparse>], budget: &mut Budget) -> Option<bool> {
        let Some((clause, rest)) = clauses.split_first() else { return system.solve(budget) };
        if !system.clone().solve(budget)? {
            return Some(false);
        }
        for choice in clause {
            let mut narrowed = system.clone();
            self.push(&mut narrowed, choice);
            if self.search(narrowed, rest, budget)? {
                return Some(true);
            }
        }
        Some(false)
    }
}
