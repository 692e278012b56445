//! An operand's tiles as the boxes of a tensor map, and how a copy lays them out in shared memory.

use ptxir_core::affine::{Atom, IndexExpr};
use ptxir_core::{Ir, Type, Value};
use ptxir_dialects::ptx::{CpAsyncTensor, EncodeTensorMap, PrefetchTensorMap, TensorMap, TensorMapShape};

use crate::schedule::tiles::code::Code;
use crate::schedule::tiles::contraction::{Contraction, Operand};
use crate::schedule::tiles::layout::{Cell, Layout, step, steps, xor};
use crate::schedule::tiles::shared::SharedTile;
use crate::schedule::tiles::space::Point;

const ELEMENT_BYTES: i64 = 2;
/// The elements in a row of a box. They fill the 128 bytes of the widest swizzle.
pub(super) const ROW_LENGTH: i64 = 64;

pub(super) struct Boxes {
    /// At the start of a stage. It is a box after another, along its neighbours.
    pub(super) tile: SharedTile,
    tensor: Value,
    /// The axes of a box: its rows' own, and the other.
    sides: [Side; 2],
    /// The position of each box's first element that the sides leave out, over the axes' numbers of `unit`s.
    rest: IndexExpr,
    /// What divides every step of that.
    rest_stride: i64,
}

/// One dimension of the tensor map.
struct Side {
    axis: usize,
    /// A length of the axis along which positions are evenly spaced: all of it if they are, and otherwise a box's.
    unit: i64,
    is_whole: bool,
    stride: i64,
    box_length: i64,
}

/// The factor of a variable that stands in a position only by itself.
fn stride_of(position: &IndexExpr, variable: usize) -> Option<i64> {
    let mut terms = position.terms().iter().filter(|(atom, _)| IndexExpr::from(atom.clone()).uses_var(variable));
    match (terms.next(), terms.next()) {
        (Some(&(Atom::Var { .. }, stride)), None) if stride > 0 => Some(stride),
        _ => None,
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// Within each 8 rows of a box, the number of the row flips that of the 16-byte vector.
fn swizzled(shape: Cell, along: usize) -> Layout {
    let flip = |row: Cell| xor(row, step(along, row[1 - along] % 8 * 8));
    let rows = steps(1 - along, 1, shape[1 - along]).into_iter().map(flip).collect();
    let slots = [steps(along, 1, ROW_LENGTH), rows, steps(along, ROW_LENGTH, shape[along])].concat();
    Layout { slots, threads: Vec::new() }
}

impl Boxes {
    /// The boxes for tiles of `shape`, or why a tensor map cannot describe them.
    pub(super) fn of(ir: &Ir, within: &Contraction, operand: &Operand, shape: Cell) -> Result<Self, String> {
        let (extents, element, along) = (&within.space.extents, within.formula.ty(operand.node), operand.grain.along);
        if !matches!(element, Type::F16 | Type::BF16) {
            return Err("its factors are not 'f16' or 'bf16'".to_owned());
        }
        if within.space.is_dynamic() {
            return Err("a size is known only at run time".to_owned());
        }
        let plain = operand.plain(&within.formula).filter(|read| ir.defining_op(read.source).is_none());
        let read = plain.ok_or("a factor is computed on its way")?;
        let (tensor, position) = (read.source, &read.position);

        // Each of the two axes becomes a number of units, and a new variable within one.
        let (mut point, mut sides) = (IndexExpr::point(extents), Vec::new());
        for (side, box_length) in [(along, ROW_LENGTH), (1 - along, shape[1 - along])] {
            let axis = operand.axes[side];
            let is_whole = stride_of(position, axis).is_some();
            let unit = if is_whole { extents[axis] } else { box_length };
            if !is_whole && extents[axis] % shape[side] != 0 {
                return Err("the elements of a factor are not evenly spaced".to_owned());
            }
            point[axis] =
                IndexExpr::var(axis, extents[axis] / unit) * unit + &IndexExpr::var(extents.len() + sides.len(), unit);
            sides.push(Side { axis, unit, is_whole, stride: 0, box_length });
        }
        let mut rest = position.substitute(&point);
        for (variable, side) in (extents.len()..).zip(&mut sides) {
            side.stride = stride_of(&rest, variable).ok_or("the elements of a factor are not evenly spaced")?;
            rest = rest - &(IndexExpr::var(variable, side.unit) * side.stride);
        }
        if sides[0].stride != 1 {
            return Err("no axis of a factor is contiguous".to_owned());
        }
        let rest_stride = rest.terms().iter().fold(0, |all, &(_, factor)| gcd(all, factor));
        let tile = SharedTile { layout: swizzled(shape, along), along, element, offset: 0 };
        let sides = sides.try_into().ok().expect("a box has two sides");
        let boxes = Self { tile, tensor, sides, rest, rest_stride };
        boxes.check(ir).map(|()| boxes)
    }

    fn offset(&self) -> i64 {
        *self.rest.range().start()
    }

    /// The extents, strides and box of the map. A third dimension, if there is one, has a coordinate for every rest.
    fn dimensions(&self) -> [Vec<i64>; 3] {
        let mut all: Vec<[i64; 3]> = self.sides.iter().map(|side| [side.unit, side.stride, side.box_length]).collect();
        if self.rest_stride > 0 {
            all.push([(self.rest.range().end() - self.offset()) / self.rest_stride + 1, self.rest_stride, 1]);
        }
        [0, 1, 2].map(|field| all.iter().skip(usize::from(field == 1)).map(|dimension| dimension[field]).collect())
    }

    fn check(&self, ir: &Ir) -> Result<(), String> {
        let [dims, strides, box_dims] = &self.dimensions();
        let strides = &strides.iter().map(|stride| stride * ELEMENT_BYTES).collect::<Vec<_>>();
        let (offset, swizzle) = (self.offset() * ELEMENT_BYTES, ROW_LENGTH * ELEMENT_BYTES);
        let shape = TensorMapShape { element_bytes: ELEMENT_BYTES, offset, dims, strides, box_dims, swizzle };
        let reach = shape.reach().map_err(|what| format!("a tensor map needs {what}"))?;
        let size = ir.ty(self.tensor).element_count(ir).ok_or("a factor's size is not known")? * ELEMENT_BYTES;
        // Coordinates are signed, and a tile may start a little past an edge.
        let fits = reach <= size.into() && dims.iter().all(|&extent| extent <= 1 << 30);
        fits.then_some(()).ok_or_else(|| "a factor's tensor map would be too large".to_owned())
    }

    pub(super) fn encode(&self, code: &mut Code) -> Value {
        let ([dims, strides, box_dims], b) = (self.dimensions(), &mut code.b);
        let op = EncodeTensorMap::build(b, self.tensor, &dims, &strides, &box_dims, TensorMap::get(b).ty());
        op.set_offset(b, self.offset());
        op.set_swizzle(b, ROW_LENGTH * ELEMENT_BYTES);
        op.map(b)
    }

    pub(super) fn prefetch(code: &mut Code, map: Value) {
        PrefetchTensorMap::build(&mut code.b, map);
    }

    /// Starts to copy the tile at `origin` to `offset` bytes after the address `stage`.
    pub(super) fn copy(
        &self,
        code: &mut Code,
        map: Value,
        origin: &Point,
        (stage, offset): (Value, i64),
        barrier: Value,
    ) {
        let along = self.tile.along;
        for first in (0..self.tile.layout.shape()[along]).step_by(ROW_LENGTH as usize) {
            let (mut units, mut coordinates) = (origin.clone(), Vec::new());
            for (side, shift) in self.sides.iter().zip([first, 0]) {
                let index = origin[side.axis].clone() + shift;
                units[side.axis] = index.floor_div(side.unit);
                coordinates.push(if side.is_whole { index } else { 0.into() });
            }
            if self.rest_stride > 0 {
                coordinates.push((self.rest.substitute(&units) + -self.offset()).floor_div(self.rest_stride));
            }
            let narrow = |coordinate: &IndexExpr| {
                let value = code.value(coordinate);
                code.convert(value, Type::I32)
            };
            let coordinates: Vec<Value> = coordinates.iter().map(narrow).collect();
            let copy = CpAsyncTensor::build(&mut code.b, stage, barrier, map, &coordinates);
            copy.set_shared_offset(&mut code.b, offset + self.tile.bytes_to(step(along, first)));
        }
    }
}
