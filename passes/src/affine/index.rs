//! Index values as expressions.

use ptxir_core::affine::{self, AffineMap, IntegerSet};
use ptxir_core::{DYNAMIC, Ir, Op, Type, Value};
use ptxir_dialects::affine::{Apply, DelinearizeIndex, LinearizeIndex, Max, Min};
use ptxir_dialects::{arith, memref};

use super::sets::{Constraint, Expr};

/// How many ops are looked through to read one value.
const FUEL: u32 = 64;

/// An expression over the program's values.
pub(super) type Index = Expr<Var>;
pub(super) type Condition = Constraint<Var>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Var {
    pub(super) value: Value,
    pub(super) part: Part,
    /// Marks a second variable for the same value: in another trip, or for the tile that holds it.
    pub(super) is_twin: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    /// The value itself, as a signed number.
    Whole,
    /// The extent of one dimension of a memref.
    Extent(usize),
    /// Any subscript in one dimension of a memref.
    Subscript(usize),
}

impl Var {
    pub(super) fn new(value: Value, part: Part) -> Self {
        Self { value, part, is_twin: false }
    }

    pub(super) fn of(value: Value) -> Self {
        Self::new(value, Part::Whole)
    }

    pub(super) fn twin(self) -> Self {
        Self { is_twin: true, ..self }
    }
}

/// A value as a variable, whatever defines it.
pub(super) fn variable(value: Value) -> Index {
    Expr::var(Var::of(value))
}

/// The value of a counter, and its value in another trip.
pub(super) fn two_trips(counter: Value) -> (Index, Index) {
    (variable(counter), Expr::var(Var::of(counter).twin()))
}

/// Reads values through the ops that compute them. A value that it cannot see through is a variable.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    ir: &'a Ir,
    is_writable: bool,
}

impl<'a> Reader<'a> {
    /// Sees through all the index arithmetic that sets understand.
    pub(super) fn analysing(ir: &'a Ir) -> Self {
        Self { ir, is_writable: false }
    }

    /// Sees only through constants and `affine.apply`, so that what it reads can be written as a map again.
    pub(super) fn rewriting(ir: &'a Ir) -> Self {
        Self { ir, is_writable: true }
    }

    pub(super) fn value(self, value: Value) -> Index {
        self.read(value, &mut { FUEL })
    }

    pub(super) fn values(self, values: &[Value]) -> Vec<Index> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub(super) fn map(self, map: &AffineMap, operands: &[Value]) -> Vec<Index> {
        results(map, &self.values(operands))
    }

    pub(super) fn set(self, set: &IntegerSet, operands: &[Value]) -> Vec<Condition> {
        let point = self.values(operands);
        let (dims, symbols) = point.split_at(set.dims());
        let read = |each: &affine::Constraint| Constraint {
            expr: Expr::from_affine(&each.expr, dims, symbols),
            is_equality: each.is_equality,
        };
        set.constraints().iter().map(read).collect()
    }

    /// The numbers, with the next operand for each that is `DYNAMIC`.
    pub(super) fn mixed(self, numbers: &[i64], operands: &[Value]) -> Vec<Index> {
        fill(numbers, self.values(operands))
    }

    /// The extents of a ranked memref.
    pub(super) fn extents(self, memref: Value) -> Vec<Index> {
        let shape = self.ir.ty(memref).shape(self.ir).unwrap_or_default();
        let unknown = (0..shape.len()).filter(|&dim| shape[dim] == DYNAMIC);
        fill(shape, unknown.map(|dim| Expr::var(Var::new(memref, Part::Extent(dim)))).collect())
    }

    fn read(self, value: Value, fuel: &mut u32) -> Index {
        let ir = self.ir;
        let seen = match (ir.constant_int(value), ir.defining_op(value)) {
            (Some(constant), _) => Some(Expr::from(constant)).filter(|constant| !constant.is_lost()),
            (None, Some(op)) if *fuel > 0 && ir.ty(value) == Type::INDEX => {
                *fuel -= 1;
                self.through(op, value, fuel).filter(Index::is_moderate)
            }
            _ => None,
        };
        seen.unwrap_or_else(|| variable(value))
    }

    fn through(self, op: Op, value: Value, fuel: &mut u32) -> Option<Index> {
        let ir = self.ir;
        let mut operands = || ir.operands(op).iter().map(|&operand| self.read(operand, fuel)).collect::<Vec<_>>();
        let mut fold = |combine: fn(Index, Index) -> Index| operands().into_iter().reduce(combine);
        match op {
            _ if let Some(apply) = ir.cast::<Apply>(op) => results(apply.map(ir), &operands()).pop(),
            _ if self.is_writable => None,
            _ if ir.is::<arith::AddI>(op) => fold(|a, b| a + b),
            _ if ir.is::<arith::SubI>(op) => fold(|a, b| a - b),
            _ if ir.is::<arith::MulI>(op) => fold(|a, b| a * b),
            _ if ir.is::<arith::FloorDivSI>(op) => fold(|a, b| a.floor_div(b)),
            _ if ir.is::<arith::CeilDivSI>(op) => fold(|a, b| a.ceil_div(b)),
            _ if ir.is::<arith::MinSI>(op) => fold(Expr::min),
            _ if ir.is::<arith::MaxSI>(op) => fold(Expr::max),
            _ if ir.is::<arith::IndexCast>(op) && is_word(ir, ir.operands(op)[0]) => operands().pop(),
            _ if let Some(min) = ir.cast::<Min>(op) => results(min.map(ir), &operands()).into_iter().reduce(Expr::min),
            _ if let Some(max) = ir.cast::<Max>(op) => results(max.map(ir), &operands()).into_iter().reduce(Expr::max),
            _ if let Some(dim) = ir.cast::<memref::Dim>(op) => {
                self.extents(dim.source(ir)).into_iter().nth(usize::try_from(ir.constant_int(dim.index(ir))?).ok()?)
            }
            _ if let Some(join) = ir.cast::<LinearizeIndex>(op) => {
                let mut digits = operands();
                let basis = fill(join.static_basis(ir), digits.split_off(join.digits(ir).len()));
                Some(linearize(&digits, &basis))
            }
            _ if let Some(split) = ir.cast::<DelinearizeIndex>(op) => {
                let mut linear = operands();
                let basis = fill(split.static_basis(ir), linear.split_off(1));
                let digits = delinearize(linear.pop()?, &basis, ir.results(op).len());
                ir.results(op).zip(digits).find(|digit| digit.0 == value).map(|digit| digit.1)
            }
            _ => None,
        }
    }
}

/// Whether a [`Reader`] gives the value's signed meaning.
pub(super) fn is_word(ir: &Ir, value: Value) -> bool {
    [Type::INDEX, Type::I32, Type::I64].contains(&ir.ty(value))
}

fn fill(numbers: &[i64], dynamic: Vec<Index>) -> Vec<Index> {
    let mut dynamic = dynamic.into_iter();
    let mut next = || dynamic.next().expect("the verifier counts the dynamic entries");
    numbers.iter().map(|&number| if number == DYNAMIC { next() } else { number.into() }).collect()
}

pub(super) fn results(map: &AffineMap, point: &[Index]) -> Vec<Index> {
    let (dims, symbols) = point.split_at(map.dims());
    map.results().iter().map(|expr| Expr::from_affine(expr, dims, symbols)).collect()
}

/// The number with these digits. The basis may leave out the first digit's range.
pub(super) fn linearize(digits: &[Index], basis: &[Index]) -> Index {
    let Some((first, rest)) = digits.split_first() else { return 0.into() };
    rest.iter().zip(&basis[basis.len() - rest.len()..]).fold(first.clone(), |sum, (digit, range)| sum * range + digit)
}

/// The inverse of [`linearize`].
pub(super) fn delinearize(mut linear: Index, basis: &[Index], count: usize) -> Vec<Index> {
    let mut digits = Vec::new();
    for range in basis.iter().rev().take(count.saturating_sub(1)) {
        digits.push(linear.modulo(range));
        linear = linear.floor_div(range);
    }
    digits.extend((count > 0).then_some(linear));
    digits.reverse();
    digits
}
