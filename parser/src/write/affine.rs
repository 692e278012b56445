//! Affine expressions, maps and sets.

use ptxir_core::Value;
use ptxir_core::affine::{AffineExpr, AffineMap, AffineOp, IntegerSet};

use super::OpPrinter;

/// The dimension and symbol operands that stand in place of `d0` and `s0`.
type Leaves<'a> = (&'a [Value], &'a [Value]);

const NAMED: Leaves = (&[], &[]);

/// A product with a constant: the other factor, and the constant.
fn scaled(expr: &AffineExpr) -> Option<(&AffineExpr, i64)> {
    let AffineExpr::Binary(AffineOp::Mul, factors) = expr else { return None };
    Some((&factors.0, factors.1.as_constant()?))
}

impl OpPrinter<'_> {
    /// `(d0)[s0] -> (d0 + s0)`
    pub fn affine_map(&mut self, map: &AffineMap) -> &mut Self {
        self.affine_inputs(map.dims(), map.symbols()).text(" -> (");
        self.list(map.results(), |printer, result| printer.expression(result, NAMED)).text(")")
    }

    pub(super) fn integer_set(&mut self, set: &IntegerSet) -> &mut Self {
        self.text("affine_set<").affine_inputs(set.dims(), set.symbols()).text(" : (");
        self.list(set.constraints(), |printer, constraint| {
            printer.expression(&constraint.expr, NAMED).text(if constraint.is_equality { " == 0" } else { " >= 0" })
        });
        self.text(")>")
    }

    fn affine_inputs(&mut self, dims: usize, symbols: usize) -> &mut Self {
        self.text("(").list(0..dims, |printer, dim| printer.text("d").number(dim)).text(")");
        if symbols > 0 {
            self.text("[").list(0..symbols, |printer, symbol| printer.text("s").number(symbol)).text("]");
        }
        self
    }

    /// `%i + 1, symbol(%n)`, without brackets. `operands` are the dimensions, then the symbols.
    pub fn affine_map_of_operands(&mut self, map: &AffineMap, operands: &[Value]) -> &mut Self {
        let leaves = operands.split_at(map.dims().min(operands.len()));
        self.list(map.results(), |printer, result| printer.expression(result, leaves))
    }

    /// One such expression.
    pub fn affine_expr_of_operands(&mut self, expr: &AffineExpr, dims: &[Value], symbols: &[Value]) -> &mut Self {
        self.expression(expr, (dims, symbols))
    }

    /// `d0 * 2 + d1`
    pub fn affine_expr(&mut self, expr: &AffineExpr) -> &mut Self {
        self.expression(expr, NAMED)
    }

    fn expression(&mut self, expr: &AffineExpr, leaves: Leaves) -> &mut Self {
        let (op, (lhs, rhs)) = match *expr {
            AffineExpr::Constant(value) => return self.integer(value),
            AffineExpr::Dim(position) => {
                return match leaves.0.get(position as usize) {
                    Some(&value) => self.operand(value),
                    None => self.text("d").number(position),
                };
            }
            AffineExpr::Symbol(position) => {
                return match leaves.1.get(position as usize) {
                    Some(&value) => self.text("symbol(").operand(value).text(")"),
                    None => self.text("s").number(position),
                };
            }
            AffineExpr::Binary(op, ref operands) => (op, &**operands),
        };
        let spelling = match op {
            AffineOp::Add => return self.expression(lhs, leaves).addend(rhs, leaves),
            AffineOp::Mul if rhs.as_constant() == Some(-1) => return self.text("-").factor(lhs, leaves),
            AffineOp::Mul => " * ",
            AffineOp::Mod => " mod ",
            AffineOp::FloorDiv => " floordiv ",
            AffineOp::CeilDiv => " ceildiv ",
        };
        self.factor(lhs, leaves).text(spelling).factor(rhs, leaves)
    }

    /// ` + term`, or ` - term` for a negative one.
    fn addend(&mut self, term: &AffineExpr, leaves: Leaves) -> &mut Self {
        match (term, scaled(term)) {
            (_, Some((sum @ AffineExpr::Binary(AffineOp::Add, _), -1))) => self.text(" - ").factor(sum, leaves),
            (_, Some((other, -1))) => self.text(" - ").expression(other, leaves),
            (_, Some((other, scale @ ..0))) => {
                self.text(" - ").factor(other, leaves).text(" * ").number(scale.unsigned_abs())
            }
            (&AffineExpr::Constant(value @ ..0), _) => self.text(" - ").number(value.unsigned_abs()),
            _ => self.text(" + ").expression(term, leaves),
        }
    }

    fn factor(&mut self, expr: &AffineExpr, leaves: Leaves) -> &mut Self {
        match expr {
            AffineExpr::Binary(..) => self.text("(").expression(expr, leaves).text(")"),
            _ => self.expression(expr, leaves),
        }
    }
}
