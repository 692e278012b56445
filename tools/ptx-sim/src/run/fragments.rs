//! How the matrices of `mma` and `wgmma` lie across the registers of a warp, and their product.

use super::registers::{Origin, Registers};
use crate::float::{Format, Rounding};
use crate::lanes::{self, ALL_LANES};
use crate::program::{Fragment, Shape};

/// The part that a matrix plays in `d = a * b + c`.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Left,
    Right,
    Sum,
}

impl Role {
    fn extents(self, Shape { m, n, k }: Shape) -> [usize; 2] {
        match self {
            Role::Left => [m, k],
            Role::Right => [k, n],
            Role::Sum => [m, n],
        }
    }

    /// The row and column of a lane's element number `index`.
    ///
    /// A fragment is a list of tiles, down and then across. In each, the four lanes of a quad share one row of `a`
    /// or `c`, or one column of `b`, and each holds a run of neighbours.
    #[inline]
    fn place(self, shape: Shape, per_register: usize, lane: usize, index: usize) -> [usize; 2] {
        let run = if matches!(self, Role::Sum) { 2 } else { per_register };
        let (tile, quad, along) = (index / run, lane / 4, lane % 4 * run + index % run);
        let down = shape.m / 8;
        match self {
            Role::Right => [tile * 4 * run + along, quad],
            _ => [tile % down * 8 + quad, tile / down * 4 * run + along],
        }
    }
}

/// A whole matrix, row by row.
pub(super) struct Dense {
    columns: usize,
    pub values: Vec<f64>,
    /// Empty while all elements are defined.
    undefined: Vec<Option<Origin>>,
}

impl Dense {
    pub(super) fn zeros(role: Role, shape: Shape) -> Dense {
        let [rows, columns] = role.extents(shape);
        Dense { columns, values: vec![0.0; rows * columns], undefined: Vec::new() }
    }

    #[inline]
    pub(super) fn set(&mut self, [row, column]: [usize; 2], value: f64, undefined: Option<Origin>) {
        self.values[row * self.columns + column] = value;
        if undefined.is_some() {
            self.undefined.resize(self.values.len(), None);
            self.undefined[row * self.columns + column] = undefined;
        }
    }

    fn origin(&self, [row, column]: [usize; 2]) -> Option<Origin> {
        self.undefined.get(row * self.columns + column).copied().flatten()
    }

    pub(super) fn gather(registers: &Registers, fragment: &Fragment, role: Role, shape: Shape) -> Dense {
        let (mut dense, element) = (Dense::zeros(role, shape), fragment.element);
        let per_register = element.per_register();
        for (number, &reg) in fragment.registers.iter().enumerate() {
            for (lane, &bits) in registers.row(reg).iter().enumerate() {
                for part in 0..per_register {
                    let place = role.place(shape, per_register, lane, number * per_register + part);
                    dense.set(
                        place,
                        element.decode(bits >> (part as u32 * element.0.bits)),
                        registers.origin(reg, lane),
                    );
                }
            }
        }
        dense
    }

    /// Rounds a sum into its registers.
    pub(super) fn scatter(&self, registers: &mut Registers, fragment: &Fragment, shape: Shape) {
        let (element, per_register) = (fragment.element, fragment.element.per_register());
        for (number, &reg) in fragment.registers.iter().enumerate() {
            let place = |lane, part| Role::Sum.place(shape, per_register, lane, number * per_register + part);
            let encode = |[row, column]: [usize; 2]| {
                element.format().encode(self.values[row * self.columns + column], Rounding::NearestEven)
            };
            *registers.define(reg, ALL_LANES) = std::array::from_fn(|lane| {
                (0..per_register).map(|part| encode(place(lane, part)) << (part as u32 * element.0.bits)).sum()
            });
            for lane in lanes::each(if self.undefined.is_empty() { 0 } else { ALL_LANES }) {
                if let Some(origin) = (0..per_register).find_map(|part| self.origin(place(lane, part))) {
                    registers.mark_undefined(reg, lane, origin);
                }
            }
        }
    }

    /// Adds `a * b`, for factors of this format.
    pub(super) fn add_product(&mut self, a: &Dense, b: &Dense, factors: Format) {
        for (sums, lefts) in self.values.chunks_mut(self.columns).zip(a.values.chunks(a.columns)) {
            for (&left, rights) in lefts.iter().zip(b.values.chunks(b.columns)) {
                let pairs = sums.iter_mut().zip(rights);
                // A product of narrower factors is exact without fusing.
                if factors == Format::F64 {
                    pairs.for_each(|(sum, &right)| *sum = left.mul_add(right, *sum));
                } else {
                    pairs.for_each(|(sum, right)| *sum += left * right);
                }
            }
        }
        if !a.undefined.is_empty() || !b.undefined.is_empty() {
            self.spread_undefined(a, b);
        }
    }

    #[cold]
    fn spread_undefined(&mut self, a: &Dense, b: &Dense) {
        self.undefined.resize(self.values.len(), None);
        for (index, origin) in self.undefined.iter_mut().enumerate() {
            let (row, column) = (index / self.columns, index % self.columns);
            *origin = origin.or_else(|| (0..a.columns).find_map(|k| a.origin([row, k]).or(b.origin([k, column]))));
        }
    }
}
