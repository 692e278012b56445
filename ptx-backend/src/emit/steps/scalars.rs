//! Integer `arith` ops as the operators of a plan.
//!
//! The plan holds every integer sign-extended to 64 bits, an `i1` as 0 or 1, and a float as its bits.

use ptxir_core::{Ir, Op, Type, Value};
use ptxir_dialects::arith::{IntPredicate, Scalar};

use super::Reader;
use crate::common::host::{Rule, rule};
use crate::plan::{Operator, Size, Step};

/// The number that stands for a constant.
pub(super) fn constant(ir: &Ir, value: Value) -> Option<i64> {
    let scalar = Scalar::of(ir, value)?;
    Some(if scalar.width() == 1 { scalar.unsigned() } else { scalar.signed() } as i64)
}

fn width(ir: &Ir, value: Value) -> i64 {
    if ir.ty(value) == Type::INDEX { 64 } else { ir.ty(value).bit_width(ir).unwrap_or(64).into() }
}

impl Reader<'_> {
    /// The result of an op that the host computes.
    pub(super) fn compute(&mut self, op: Op) -> Size {
        let ir = self.ir;
        let Some(rule) = rule(ir, op) else { return self.size(ir.result(op, 0)) };
        let mut operands = |read: fn(&mut Self, Value) -> Size| -> Vec<Size> {
            ir.operands(op).iter().map(|&operand| read(self, operand)).collect()
        };
        let plain: fn(&mut Self, Value) -> Size = |reader, value| reader.size(value);
        let (operator, args, may_overflow) = match rule {
            Rule::Signed(Operator::Copy) => {
                let (from, to) = (width(ir, ir.operands(op)[0]), width(ir, ir.result(op, 0)));
                (Operator::Copy, operands(Self::signed), to < from)
            }
            Rule::Signed(operator) => (operator, operands(Self::signed), true),
            Rule::Unsigned(operator) => (operator, operands(Self::unsigned), true),
            Rule::Bits(operator) => (operator, operands(plain), false),
            Rule::UnsignedExtreme { is_min } => {
                let mut args = operands(plain);
                let is_less = self.apply(Operator::ULt, args.clone());
                if !is_min {
                    args.reverse();
                }
                (Operator::Select, [vec![is_less], args].concat(), false)
            }
            Rule::UnsignedCeilDiv => {
                let args = operands(Self::unsigned);
                let rest = self.apply(Operator::URem, args.clone());
                let is_inexact = self.apply(Operator::Ne, [rest, 0.into()]);
                (Operator::Add, vec![self.apply(Operator::UDiv, args), is_inexact], true)
            }
            Rule::Compare(predicate) => {
                use IntPredicate::*;
                // Extending the sign keeps the unsigned order too.
                let mut args = operands(Self::signed);
                if matches!(predicate, Sgt | Sge | Ugt | Uge) {
                    args.reverse();
                }
                let operator = match predicate {
                    Eq => Operator::Eq,
                    Ne => Operator::Ne,
                    Slt | Sgt => Operator::Lt,
                    Sle | Sge => Operator::Le,
                    Ult | Ugt => Operator::ULt,
                    _ => Operator::ULe,
                };
                (operator, args, false)
            }
        };
        let result = self.apply(operator, args);
        match width(ir, ir.result(op, 0)) {
            1 if may_overflow => self.apply(Operator::And, [result, 1.into()]),
            bits @ ..64 if may_overflow => self.apply(Operator::Wrap, [result, bits.into()]),
            _ => result,
        }
    }

    pub(super) fn signed(&mut self, value: Value) -> Size {
        let size = self.size(value);
        if width(self.ir, value) == 1 { self.apply(Operator::Sub, [0.into(), size]) } else { size }
    }

    pub(super) fn unsigned(&mut self, value: Value) -> Size {
        match (self.size(value), width(self.ir, value)) {
            (size, 1 | 64) => size,
            (size, bits) => self.apply(Operator::And, [size, ((1 << bits) - 1).into()]),
        }
    }

    /// The result of an operator, with a step for it unless it is already known.
    pub(super) fn apply(&mut self, op: Operator, args: impl Into<Vec<Size>>) -> Size {
        let args: Vec<Size> = args.into();
        let numbers: Option<Vec<i64>> = args.iter().map(Size::known).collect();
        if let Some(number) = numbers.and_then(|numbers| op.apply(&numbers)) {
            return number.into();
        }
        match (op, &args[..]) {
            (Operator::Copy, [same])
            | (Operator::Add, [same, Size::Known(0)] | [Size::Known(0), same])
            | (Operator::Mul, [same, Size::Known(1)] | [Size::Known(1), same]) => same.clone(),
            (Operator::Mul, [Size::Known(0), _]) => 0.into(),
            _ => {
                let name = self.new_name();
                self.steps.push(Step::Let { name: name.clone(), op, args });
                Size::Named(name)
            }
        }
    }
}
