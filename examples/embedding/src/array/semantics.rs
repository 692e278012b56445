//! What the ops mean to ptxir's interpreter, which then checks the lowering.

use std::rc::Rc;

use ptxir_core::Ir;
use ptxir_dialects::interpreter::{Datum, Machine, Run};

use super::{Fill, Reduce, Transpose, Zip, shape_of};

/// An array at run time: its numbers in row-major order.
pub struct Cells(pub Vec<f32>);

impl From<Cells> for Datum {
    fn from(cells: Cells) -> Self {
        Self::Other(Rc::new(cells))
    }
}

fn count(shape: &[i64]) -> usize {
    shape.iter().product::<i64>() as usize
}

pub(super) fn fill(op: Fill, ir: &Ir, _: &mut Machine) -> Run<Datum> {
    Ok(Cells(vec![op.number(ir); count(shape_of(ir, op.result(ir)))]).into())
}

pub(super) fn zip(op: Zip, ir: &Ir, m: &mut Machine) -> Run<Datum> {
    let (Cells(lhs), Cells(rhs)) = (m.get(op.lhs(ir)).other()?, m.get(op.rhs(ir)).other()?);
    let pairs = lhs.iter().cycle().zip(rhs.iter().cycle()).take(count(shape_of(ir, op.result(ir))));
    Ok(Cells(pairs.map(|(&lhs, &rhs)| op.operator(ir).apply(lhs, rhs)).collect()).into())
}

pub(super) fn reduce(op: Reduce, ir: &Ir, m: &mut Machine) -> Run<Datum> {
    let (Cells(input), operator) = (m.get(op.input(ir)).other()?, op.operator(ir));
    let (&length, rows) = shape_of(ir, op.input(ir)).split_last().expect("the op was verified");
    let start = operator.identity().expect("the op was verified");
    let row = |row| input[row * length as usize..][..length as usize].iter().fold(start, |a, &b| operator.apply(a, b));
    Ok(Cells((0..count(rows)).map(row).collect()).into())
}

pub(super) fn transpose(op: Transpose, ir: &Ir, m: &mut Machine) -> Run<Datum> {
    let (Cells(input), shape) = (m.get(op.input(ir)).other()?, shape_of(ir, op.input(ir)));
    // The result's fastest axis is the input's slowest.
    let step = |(rest, source), &extent: &i64| (rest / extent, source * extent + rest % extent);
    let element = |position: usize| input[shape.iter().fold((position as i64, 0), step).1 as usize];
    Ok(Cells((0..input.len()).map(element).collect()).into())
}
