//! Affine expressions, maps and sets.

use ptxir_core::affine::{AffineExpr, AffineMap, AffineOp, Constraint, IntegerSet};
use ptxir_core::{Attr, AttrKind, NESTING_LIMIT, Result};
use rustc_hash::FxHashMap;

use super::lexer::Kind;
use super::numbers::magnitude;
use super::{OpParser, Operands};
use crate::Delimiter;

/// What the leaves of an expression are called.
enum Leaves<'a, 's> {
    Declared(&'s FxHashMap<&'a str, AffineExpr>),
    /// `%i` and `symbol(%n)`, numbered as they first appear.
    Operands {
        dims: &'s mut Operands,
        symbols: &'s mut Operands,
    },
}

/// An expression, and a bound on the height of its tree.
type Term = (AffineExpr, usize);

impl<'a> OpParser<'a> {
    /// `affine_map<...>` or `affine_set<...>`
    pub(super) fn affine_attribute(&mut self) -> Result<Attr> {
        let is_map = self.advance() == "affine_map";
        self.expect("<")?;
        let kind =
            if is_map { AttrKind::AffineMap(self.affine_map()?) } else { AttrKind::IntegerSet(self.integer_set()?) };
        self.expect(">")?;
        Ok(self.context.intern_attr(kind))
    }

    /// `(d0)[s0] -> (d0 + s0)`
    pub fn affine_map(&mut self) -> Result<AffineMap> {
        let mut names = FxHashMap::default();
        let (dims, symbols) = self.declare_inputs(&mut names)?;
        self.expect_in("->", " in affine map")?;
        let results = self.list(Delimiter::Paren, |parser| Ok(parser.sum(&mut Leaves::Declared(&names))?.0))?;
        Ok(AffineMap::new(dims, symbols, results))
    }

    fn integer_set(&mut self) -> Result<IntegerSet> {
        let mut names = FxHashMap::default();
        let (dims, symbols) = self.declare_inputs(&mut names)?;
        self.expect_in(":", " in integer set")?;
        let mut constraints = self.list(Delimiter::Paren, |parser| parser.constraint(&mut Leaves::Declared(&names)))?;
        if constraints.is_empty() {
            constraints.push(Constraint { expr: 0.into(), is_equality: true });
        }
        Ok(IntegerSet::new(dims, symbols, constraints))
    }

    fn declare_inputs(&mut self, names: &mut FxHashMap<&'a str, AffineExpr>) -> Result<(usize, usize)> {
        let dims = self.declare_leaves(Delimiter::Paren, AffineExpr::Dim, names)?;
        Ok((dims, self.declare_leaves(Delimiter::OptionalSquare, AffineExpr::Symbol, names)?))
    }

    fn declare_leaves(
        &mut self,
        delimiter: Delimiter,
        leaf: fn(u32) -> AffineExpr,
        names: &mut FxHashMap<&'a str, AffineExpr>,
    ) -> Result<usize> {
        let before = names.len();
        self.each(delimiter, |parser| {
            let start = parser.start;
            let name = parser.take(Kind::Word).ok_or_else(|| parser.expected("bare identifier"))?;
            match names.insert(name, leaf((names.len() - before) as u32)) {
                Some(_) => Err(parser.fail_at(start, format_args!("redefinition of identifier '{name}'"))),
                None => Ok(()),
            }
        })?;
        Ok(names.len() - before)
    }

    fn constraint(&mut self, leaves: &mut Leaves<'a, '_>) -> Result<Constraint> {
        let (lhs, relation) = (self.sum(leaves)?.0, self.token);
        if !(matches!(relation, ">" | "<" | "=") && self.eat(relation) && self.eat("=")) {
            return Err(self.fail("expected '== affine-expr' or '>= affine-expr' at end of affine constraint"));
        }
        let rhs = self.sum(leaves)?.0;
        Ok(Constraint { expr: if relation == "<" { rhs - lhs } else { lhs - rhs }, is_equality: relation == "=" })
    }

    /// `[%i + 1, symbol(%n)]`: the map, and its dimension then symbol operands.
    pub fn affine_map_of_operands(&mut self, delimiter: Delimiter) -> Result<(AffineMap, Operands)> {
        let (mut dims, mut symbols) = (Operands::new(), Operands::new());
        let results = self.list(delimiter, |parser| parser.affine_expr_of_operands(&mut dims, &mut symbols))?;
        let map = AffineMap::new(dims.len(), symbols.len(), results);
        dims.extend(symbols);
        Ok((map, dims))
    }

    /// One such expression; the operands that the lists lack are appended.
    pub fn affine_expr_of_operands(&mut self, dims: &mut Operands, symbols: &mut Operands) -> Result<AffineExpr> {
        Ok(self.sum(&mut Leaves::Operands { dims, symbols })?.0)
    }

    /// `i * 2 + j`, over dimensions with these names.
    pub fn affine_expr(&mut self, dims: &[&'a str]) -> Result<AffineExpr> {
        let names = dims.iter().copied().zip((0..).map(AffineExpr::Dim)).collect();
        Ok(self.sum(&mut Leaves::Declared(&names))?.0)
    }

    fn sum(&mut self, leaves: &mut Leaves<'a, '_>) -> Result<Term> {
        let mut sum = self.product(leaves)?;
        while matches!(self.token, "+" | "-") {
            let (start, is_minus) = (self.start, self.advance() == "-");
            let (term, height) = self.product(leaves)?;
            sum = self.combine(start, AffineOp::Add, sum, (if is_minus { -term } else { term }, height))?;
        }
        Ok(sum)
    }

    fn product(&mut self, leaves: &mut Leaves<'a, '_>) -> Result<Term> {
        let mut product = self.factor(leaves)?;
        loop {
            let op = match self.token {
                "*" => AffineOp::Mul,
                "mod" => AffineOp::Mod,
                "floordiv" => AffineOp::FloorDiv,
                "ceildiv" => AffineOp::CeilDiv,
                _ => return Ok(product),
            };
            let start = self.start;
            self.advance();
            let factor = self.factor(leaves)?;
            product = self.combine(start, op, product, factor)?;
        }
    }

    /// Applies the operator at an offset.
    fn combine(&self, offset: usize, op: AffineOp, lhs: Term, rhs: Term) -> Result<Term> {
        let height = 1 + lhs.1.max(rhs.1);
        if height > NESTING_LIMIT {
            return Err(self.too_deep(offset));
        }
        if op == AffineOp::Add || rhs.0.is_symbolic() || (op == AffineOp::Mul && lhs.0.is_symbolic()) {
            return Ok((AffineExpr::binary(op, lhs.0, rhs.0), height));
        }
        let operand = match op {
            AffineOp::Mul => "at least one of the multiply operands",
            AffineOp::Mod => "right operand of mod",
            AffineOp::FloorDiv => "right operand of floordiv",
            _ => "right operand of ceildiv",
        };
        Err(self
            .fail_at(offset, format_args!("non-affine expression: {operand} has to be either a constant or symbolic")))
    }

    fn factor(&mut self, leaves: &mut Leaves<'a, '_>) -> Result<Term> {
        if self.eat("(") {
            let inner = self.nested(|parser| parser.sum(leaves))?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.eat("-") {
            let (inner, height) = self.nested(|parser| parser.factor(leaves))?;
            return Ok((-inner, height + 1));
        }
        Ok((self.leaf(leaves)?, 0))
    }

    fn leaf(&mut self, leaves: &mut Leaves<'a, '_>) -> Result<AffineExpr> {
        let leaf = match (self.kind, leaves) {
            (Kind::Integer, _) => {
                let value = magnitude(self.token).and_then(|value| i64::try_from(value).ok());
                AffineExpr::Constant(value.ok_or_else(|| self.fail("constant too large for index"))?)
            }
            (Kind::Word, Leaves::Declared(names)) => {
                names.get(self.token).cloned().ok_or_else(|| self.fail("use of undeclared identifier"))?
            }
            (Kind::ValueName, Leaves::Operands { dims, symbols }) => return self.operand_leaf(dims, symbols, false),
            (Kind::Word, Leaves::Operands { dims, symbols }) if self.eat("symbol") => {
                self.expect("(")?;
                let leaf = self.operand_leaf(dims, symbols, true)?;
                return self.expect(")").map(|()| leaf);
            }
            _ => return Err(self.fail("expected affine expression")),
        };
        self.advance();
        Ok(leaf)
    }

    /// An operand keeps the role in which it first appeared.
    fn operand_leaf(&mut self, dims: &mut Operands, symbols: &mut Operands, is_symbol: bool) -> Result<AffineExpr> {
        let operand = self.operand()?;
        let name = (self.spelling(operand), operand.number);
        let find = |known: &Operands| known.iter().position(|&other| (self.spelling(other), other.number) == name);
        let append = |known: &mut Operands| {
            known.push(operand);
            known.len() as u32 - 1
        };
        Ok(match (find(dims), find(symbols)) {
            (Some(position), _) => AffineExpr::Dim(position as u32),
            (_, Some(position)) => AffineExpr::Symbol(position as u32),
            _ if is_symbol => AffineExpr::Symbol(append(symbols)),
            _ => AffineExpr::Dim(append(dims)),
        })
    }
}
