//! The product of two tiles in shared memory, a step of depth at a time: on the tensor cores, or by plain arithmetic.

use std::fmt;

use ptxir_core::affine::IndexExpr;
use ptxir_core::{Type, Value};
use ptxir_dialects::arith::{AddI, Bitcast, MulI};
use ptxir_dialects::math::Fma;
use ptxir_dialects::ptx::{CvtTf32, MatrixElement, Mma};

use super::code::Code;
use super::contraction::Operand;
use super::layout::{Cell, Layout, VECTOR_BYTES, steps};
use super::shared::{SharedTile, bytes_of, pack};
use crate::schedule::gpu::ceil_div;

/// What multiplies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    Tensor(MatrixElement),
    Scalar,
}

impl Unit {
    pub(super) fn of(element: Type, allows_tf32: bool) -> Self {
        match element {
            Type::F16 => Self::Tensor(MatrixElement::F16),
            Type::BF16 => Self::Tensor(MatrixElement::Bf16),
            Type::F32 if allows_tf32 => Self::Tensor(MatrixElement::Tf32),
            _ => Self::Scalar,
        }
    }

    /// The rows and columns of the least that a warp computes.
    pub(super) fn atom(self) -> Cell {
        if self == Self::Scalar { [4, 8] } else { [16, 8] }
    }

    /// The depth of one step.
    pub(super) fn step(self) -> i64 {
        match self {
            Self::Tensor(MatrixElement::Tf32) => 8,
            Self::Tensor(_) => 16,
            Self::Scalar => 1,
        }
    }

    /// The axis along which an operand's tile has its neighbours. Plain arithmetic reads vectors across the depth.
    pub(super) fn along(self, operand: &Operand) -> usize {
        if self == Self::Scalar { 0 } else { operand.grain.along }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(element) => write!(f, "{} tensor cores", element.keyword()),
            Self::Scalar => f.write_str("plain arithmetic"),
        }
    }
}

pub(super) struct Multiplier {
    pub(super) unit: Unit,
    element: Type,
    /// Of the product's tile.
    pub(super) sums: Layout,
    /// Of one step of each operand, whose rows are its own axis and whose columns are the depth.
    fragments: [Layout; 2],
}

impl Multiplier {
    /// For a tile of `shape`, and a grid of warps.
    pub(super) fn new(unit: Unit, element: Type, shape: Cell, warps: Cell) -> Self {
        let atom = unit.atom();
        // What a thread has of one atom, what the lanes have, and the size of that along each axis.
        let (own, lanes, size) = match unit {
            Unit::Tensor(_) => (vec![[0, 1], [8, 0]], [steps(1, 2, 8), steps(0, 1, 8)].concat(), atom),
            Unit::Scalar => {
                let widest = VECTOR_BYTES / bytes_of(element);
                let [m, n] = [0, 1].map(|axis| widest.min(shape[axis] / warps[axis] / atom[axis]));
                let size = [atom[0] * m, atom[1] * n];
                (Vec::new(), [steps(1, n, size[1]), steps(0, m, size[0])].concat(), size)
            }
        };
        let [warps_down, warps_across] = [0, 1].map(|axis| steps(axis, size[axis], size[axis] * warps[axis]));
        let [rows, columns] = [0, 1].map(|axis| {
            [steps(axis, 1, size[axis] / atom[axis]), steps(axis, size[axis] * warps[axis], shape[axis])].concat()
        });
        let threads = [lanes, warps_down, warps_across].concat();

        let fragments = [(0, &rows), (1, &columns)].map(|(side, repeats)| {
            let project = |cells: &[Cell]| cells.iter().map(|cell| [cell[side], 0]).collect::<Vec<_>>();
            let mut layout = Layout { slots: project(repeats), threads: project(&threads) };
            if let Unit::Tensor(_) = unit {
                let (per_word, step) = (4 / bytes_of(element), unit.step());
                let own = [steps(1, 1, per_word), steps(0, 8, atom[side]), steps(1, step / 2, step)];
                layout.slots.splice(..0, own.concat());
                layout.threads.splice(..5, [steps(1, per_word, step / 2), steps(0, 1, 8)].concat());
            }
            layout
        });
        Self { unit, element, sums: Layout { slots: [own, columns, rows].concat(), threads }, fragments }
    }

    fn matrix_rows(&self, side: usize, along: usize) -> Option<(Layout, bool)> {
        (self.unit != Unit::Scalar).then(|| self.fragments[side].matrix_rows(along, bytes_of(self.element)))?
    }

    /// The cells whose addresses threads give, to load an operand from a tile with neighbours along an axis.
    pub(super) fn reader(&self, side: usize, along: usize) -> Layout {
        self.matrix_rows(side, along).map_or_else(|| self.fragments[side].clone(), |(rows, _)| rows)
    }

    /// The registers of an operand for the step at `depth` of the tile in the stage at the address `start`.
    pub(super) fn load(
        &self,
        code: &mut Code,
        side: usize,
        tile: &SharedTile,
        start: Value,
        depth: &IndexExpr,
    ) -> Vec<Value> {
        // A depth that is known only at run time is the same to an address as more bits of the thread's number.
        let (mut reader, fixed) = (self.reader(side, tile.along), depth.offset());
        let moving = depth.clone() + -fixed;
        let thread = moving.clone() * code.threads + &code.thread;
        let depths = steps(1, 1, moving.range().end() + 1).into_iter();
        reader.threads.extend(depths.map(|cell| if moving.is_multiple_of(2 * cell[1]) { [0, 0] } else { cell }));

        let mut window = tile.window(code, start, &reader, &thread);
        let values = match self.matrix_rows(side, tile.along) {
            Some((_, is_transposed)) => window.load_matrices(code, [0, fixed], is_transposed),
            None => window.load(code, [0, fixed]),
        };
        if self.unit != Unit::Tensor(MatrixElement::Tf32) {
            return values;
        }
        let round = |value: Value| {
            let single =
                if code.b.ty(value) == Type::I32 { Bitcast::emit(&mut code.b, value, Type::F32) } else { value };
            CvtTf32::emit(&mut code.b, single)
        };
        values.into_iter().map(round).collect()
    }

    /// The registers of the left operand for the step at `depth`, from 16-bit roundings of another product's sums.
    pub(super) fn reuse_sums(&self, code: &mut Code, (layout, sums): (&Layout, &[Value]), depth: i64) -> Vec<Value> {
        let round = |cell: Cell| code.convert(sums[layout.slot_of([cell[0], cell[1] + depth])], self.element);
        let halves: Vec<Value> = self.fragments[0].cells().map(round).collect();
        pack(code, &halves)
    }

    /// Adds all steps up to `depth` to the sums of the first `columns`. `load` gives the registers of each.
    pub(super) fn accumulate(
        &self,
        code: &mut Code,
        sums: &mut [Value],
        [depth, columns]: [i64; 2],
        load: impl Fn(&mut Code, &IndexExpr) -> [Vec<Value>; 2],
    ) {
        /// Plain arithmetic takes so many instructions that only this many steps are written out.
        const UNROLLED: i64 = 8;
        let stride = if self.unit == Unit::Scalar { depth.min(UNROLLED) } else { depth };
        let totals = code.repeat(ceil_div(depth, stride), sums, |code, trip, mut sums| {
            for within in (0..stride).step_by(self.unit.step() as usize) {
                let [lhs, rhs] = load(code, &(trip.clone() * stride + within));
                self.multiply(code, [&lhs, &rhs], &mut sums, columns);
            }
            sums
        });
        sums.copy_from_slice(&totals);
    }

    /// Adds the products of one step to the sums, but for the columns from `columns` on.
    pub(super) fn multiply(&self, code: &mut Code, [lhs, rhs]: [&[Value]; 2], sums: &mut [Value], columns: i64) {
        let [left, right, each] = if self.unit == Unit::Scalar { [1, 1, 1] } else { [4, 2, 4] };
        let pairs = lhs.chunks(left).flat_map(|lhs| rhs.chunks(right).map(move |rhs| (lhs, rhs)));
        let atoms = pairs.zip(sums.chunks_mut(each)).zip(self.sums.cells().step_by(each));
        let b = &mut code.b;
        for (((lhs, rhs), sums), _) in atoms.filter(|(_, cell)| cell[1] < columns) {
            match self.unit {
                Unit::Tensor(element) => {
                    let next = Mma::build(b, lhs, rhs, sums, element);
                    sums.copy_from_slice(&b.results(next).to_vec());
                }
                Unit::Scalar if self.element.is_float(b) => sums[0] = Fma::emit(b, lhs[0], rhs[0], sums[0]),
                Unit::Scalar => {
                    let product = MulI::emit(b, lhs[0], rhs[0]);
                    sums[0] = AddI::emit(b, product, sums[0]);
                }
            }
        }
    }
}
