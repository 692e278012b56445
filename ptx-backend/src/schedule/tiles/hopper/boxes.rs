//! An operand's tiles as the boxes of a tensor map, and how a copy lays them out in shared memory.

use ptxir_core::affine::{Atom, IndexExpr};
use ptxir_core::{DYNAMIC, Ir, Type, Value};
use ptxir_dialects::arith::{self, MulI};
use ptxir_dialects::ptx::{CpAsyncTensor, EncodeTensorMap, PrefetchTensorMap, TensorMap, TensorMapShape};
use ptxir_dialects::tensor::{Extent, fixed_part};

use crate::common::lists::sort_by_key;
use crate::outline::group::access::Access;
use crate::schedule::tiles::code::Code;
use crate::schedule::tiles::contraction::{Contraction, Operand};
use crate::schedule::tiles::layout::{Cell, Layout, step, steps, xor};
use crate::schedule::tiles::shared::SharedTile;
use crate::schedule::tiles::space::{Point, Space};

const ELEMENT_BYTES: i64 = 2;
/// The elements in a row of a box. They fill the 128 bytes of the widest swizzle.
pub(super) const ROW_LENGTH: i64 = 64;

/// A bound on the tiles along an axis, since a map's extents are at most 2^31.
pub(super) const MOST_TILES: i64 = 1 << 25;

pub(super) struct Boxes {
    /// At the start of a stage. It is a box after another, along its neighbours.
    pub(super) tile: SharedTile,
    tensor: Value,
    /// Where the map starts in it.
    offset: i64,
    /// The axes of a box: that of its rows, and the other.
    sides: [Side; 2],
    /// Of the map. The first two are the sides.
    dimensions: Vec<Dimension>,
}

/// An index along a side is a number of units, which has the axis's variable, and a place in one, which has its own.
struct Side {
    axis: usize,
    /// The length of a box, unless elements are evenly spaced along the whole axis, which is then one unit.
    unit: Option<i64>,
    place: IndexExpr,
    box_length: i64,
}

struct Dimension {
    extent: Extent,
    /// The stride is a number times some sizes.
    stride: (i64, Vec<Value>),
    /// Over the variables of the axes and of the sides.
    coordinate: IndexExpr,
}

/// How many tiles with this side cover an axis of some map.
pub(super) fn tiles_along(code: &mut Code, space: &Space, axis: usize, side: i64) -> IndexExpr {
    let tiles = space.tiles(code, axis, side);
    if tiles.as_constant().is_some() { tiles } else { below(code, &tiles, MOST_TILES + 1) }
}

/// An index that is known to lie in `0..limit`.
pub(super) fn below(code: &mut Code, index: &IndexExpr, limit: i64) -> IndexExpr {
    let value = code.value(index);
    code.narrowed(value, limit)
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

const UNEVEN: &str = "the elements of a factor are not evenly spaced";

impl Side {
    fn of(
        space: &Space,
        read: &Access,
        (axis, variable): (usize, usize),
        [side, box_length]: Cell,
    ) -> Result<Self, String> {
        let (unit, length) = match space.extent(axis) {
            Extent::Dynamic(_) => (None, DYNAMIC),
            Extent::Fixed(extent) if stride_of(&read.position, axis).is_some() => (None, extent),
            Extent::Fixed(extent) if extent % side == 0 => (Some(box_length), box_length),
            Extent::Fixed(_) => return Err(UNEVEN.to_owned()),
        };
        Ok(Self { axis, unit, place: IndexExpr::var(variable, length), box_length })
    }
}

impl Boxes {
    /// The boxes for tiles of `shape`, or why a tensor map cannot describe them.
    pub(super) fn of(ir: &Ir, within: &Contraction, operand: &Operand, shape: Cell) -> Result<Self, String> {
        let (space, element, along) = (&within.space, within.formula.ty(operand.node), operand.grain.along);
        if !matches!(element, Type::F16 | Type::BF16) {
            return Err("its factors are not 'f16' or 'bf16'".to_owned());
        }
        let plain = operand.plain(&within.formula).filter(|read| ir.defining_op(read.source).is_none());
        let read = plain.ok_or("a factor is computed on its way")?;
        let axes = space.extents.len();
        let sides = [
            Side::of(space, read, (operand.axes[along], axes), [shape[along], ROW_LENGTH])?,
            Side::of(space, read, (operand.axes[1 - along], axes + 1), [shape[1 - along]; 2])?,
        ];
        let tile = SharedTile { layout: swizzled(shape, along), along, element, offset: 0 };
        let mut boxes = Self { tile, tensor: read.source, offset: 0, sides, dimensions: Vec::new() };
        boxes.add_dimensions(ir, space, read)?;
        boxes.put_sides_first()?;
        boxes.check(ir, space).map(|()| boxes)
    }

    /// Each dynamic axis of the tensor is a dimension, and each run of fixed ones is up to three.
    fn add_dimensions(&mut self, ir: &Ir, space: &Space, read: &Access) -> Result<(), String> {
        let mut point: Point = (0..space.extents.len()).map(|axis| space.variable(axis)).collect();
        for Side { axis, unit, place, .. } in &self.sides {
            let units = unit.map_or(0.into(), |unit| IndexExpr::var(*axis, space.extents[*axis] / unit) * unit);
            point[*axis] = units + place;
        }
        let (position, mut dynamic) = (read.position.substitute(&point), read.dynamic.iter().rev());
        let mut stride = (1, Vec::new());
        for fixed in ir.ty(self.tensor).shape(ir).unwrap_or(&[]).rsplit(|&extent| extent == DYNAMIC) {
            let cells = fixed.iter().product();
            self.add_fixed(space.extents.len(), position.floor_div(stride.0).modulo(cells), &stride)?;
            stride.0 *= cells;
            if let Some(&axis) = dynamic.next() {
                let extent = space.extent(axis);
                self.dimensions.push(Dimension { extent, stride: stride.clone(), coordinate: point[axis].clone() });
                stride.1.extend(Extent::split(&[extent]).1);
            }
        }
        Ok(())
    }

    /// Adds the sides that an index depends on, and one dimension for the rest of it, with a stride that divides all of
    /// that's steps. The sides' variables come after so many `axes`.
    fn add_fixed(
        &mut self,
        axes: usize,
        mut index: IndexExpr,
        (unit, sizes): &(i64, Vec<Value>),
    ) -> Result<(), String> {
        let mut add = |coordinate: IndexExpr, factor: i64| {
            let extent = Extent::Fixed(coordinate.range().end() + 1);
            self.dimensions.push(Dimension { extent, stride: (unit * factor, sizes.clone()), coordinate });
        };
        for (variable, side) in (axes..).zip(&self.sides) {
            if index.uses_var(variable) {
                let factor = stride_of(&index, variable).ok_or(UNEVEN)?;
                index = index - &(side.place.clone() * factor);
                add(side.place.clone(), factor);
            }
        }
        if sizes.is_empty() {
            self.offset = *index.range().start();
            index = index + -self.offset;
        }
        let step = index.terms().iter().fold(index.offset(), |all, &(_, factor)| gcd(all, factor));
        if step != 0 {
            add(index.floor_div(step), step);
        }
        Ok(())
    }

    fn put_sides_first(&mut self) -> Result<(), String> {
        let side_of = |dimension: &Dimension| self.sides.iter().position(|side| side.place == dimension.coordinate);
        sort_by_key(&mut self.dimensions, |dimension| side_of(dimension).unwrap_or(2));
        if !self.dimensions.iter().filter_map(side_of).eq([0, 1]) {
            return Err(UNEVEN.to_owned());
        }
        let is_contiguous = self.dimensions[0].stride == (1, Vec::new());
        is_contiguous.then_some(()).ok_or_else(|| "no axis of a factor is contiguous".to_owned())
    }

    fn box_dims(&self) -> Vec<i64> {
        (0..self.dimensions.len()).map(|number| self.sides.get(number).map_or(1, |side| side.box_length)).collect()
    }

    /// Checks the map with the least sizes that the kernel may be launched with. Larger ones are multiples of those.
    fn check(&self, ir: &Ir, space: &Space) -> Result<(), String> {
        let least = |sizes: &[Value]| sizes.iter().map(|&size| space.alignment.of(size)).product::<i64>();
        let (numbers, sizes) = Extent::split(&self.dimensions.iter().map(|it| it.extent).collect::<Vec<_>>());
        let strides = self.dimensions[1..].iter().map(|it| it.stride.0 * least(&it.stride.1) * ELEMENT_BYTES);
        let shape = TensorMapShape {
            element_bytes: ELEMENT_BYTES,
            offset: self.offset * ELEMENT_BYTES,
            dims: &fixed_part(&numbers),
            strides: &strides.collect::<Vec<_>>(),
            box_dims: &self.box_dims(),
            swizzle: ROW_LENGTH * ELEMENT_BYTES,
        };
        let reach = shape.reach().map_err(|what| format!("a tensor map needs {what}"))?;
        let cells: i64 = fixed_part(ir.ty(self.tensor).shape(ir).unwrap_or(&[])).iter().product();
        let fits = reach <= (cells * least(&sizes) * ELEMENT_BYTES).into();
        fits.then_some(()).ok_or_else(|| "a factor's tensor map would reach past its end".to_owned())
    }

    pub(super) fn encode(&self, code: &mut Code) -> Value {
        let b = &mut code.b;
        let mut stride = |Dimension { stride: (number, sizes), .. }: &Dimension| {
            if sizes.is_empty() {
                return Extent::Fixed(*number);
            }
            let number = arith::index(b, *number);
            Extent::Dynamic(sizes.iter().fold(number, |product, &size| MulI::emit(b, size, product)))
        };
        let (strides, moving) = Extent::split(&self.dimensions[1..].iter().map(&mut stride).collect::<Vec<_>>());
        let (dims, sizes) = Extent::split(&self.dimensions.iter().map(|it| it.extent).collect::<Vec<_>>());
        let (box_dims, ty) = (self.box_dims(), TensorMap::get(b).ty());
        let op = EncodeTensorMap::build(b, self.tensor, &sizes, &moving, &dims, &strides, &box_dims, ty);
        op.set_offset(b, self.offset);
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
            let mut variables = origin.clone();
            for (side, shift) in self.sides.iter().zip([first, 0]) {
                let index = origin[side.axis].clone() + shift;
                let (units, place) =
                    side.unit.map_or((0.into(), index.clone()), |unit| (index.floor_div(unit), 0.into()));
                variables[side.axis] = units;
                variables.push(place);
            }
            let coordinate = |dimension: &Dimension| {
                let value = code.value(&dimension.coordinate.substitute(&variables));
                code.convert(value, Type::I32)
            };
            let coordinates: Vec<Value> = self.dimensions.iter().map(coordinate).collect();
            let copy = CpAsyncTensor::build(&mut code.b, stage, barrier, map, &coordinates);
            copy.set_shared_offset(&mut code.b, offset + self.tile.bytes_to(step(along, first)));
        }
    }
}
