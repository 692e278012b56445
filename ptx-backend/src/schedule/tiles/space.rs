//! The axes that a tiled kernel's loops are sorted into.

use ptxir_core::affine::IndexExpr;

use super::code::Code;
use super::layout::{Cell, Layout, VECTOR_BYTES, step};
use crate::schedule::indices::Bounded;
use crate::schedule::traffic::Run;

/// The variable for the loops that only the left factor reads. In an attention, the queries.
pub(super) const ROW: usize = 0;
/// The variable for the loops that only the right factor reads. In an attention, the features of a value.
pub(super) const COLUMN: usize = 1;
/// The variable for the loops that are summed. In an attention, the keys.
pub(super) const DEPTH: usize = 2;
/// In an attention, the variable for the features of a query or key.
pub(super) const HEAD: usize = 3;
/// The first of the variables for the other loops, which have one each.
pub(super) const BATCH: usize = 4;

/// An index for each axis.
pub(super) type Point = Vec<IndexExpr>;

#[derive(Clone, Debug)]
pub(super) struct Space {
    /// Of each axis.
    pub(super) extents: Vec<i64>,
}

/// How a plane of two axes lies in a tensor.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grain {
    /// The one of the two with the nearer neighbours.
    pub(super) along: usize,
    /// How many of them one aligned access moves.
    pub(super) width: i64,
}

/// The points of a thread's slots.
pub(super) struct Placed {
    /// Past an edge, a point repeats one inside.
    pub(super) points: Vec<Point>,
    /// For each point and each of the two axes, whether it is inside, unless it always is.
    pub(super) inside: Vec<[Option<ptxir_core::Value>; 2]>,
}

impl Space {
    pub(super) fn batches(&self) -> i64 {
        self.extents[BATCH..].iter().product()
    }

    /// The first point of a numbered batch.
    pub(super) fn start_of(&self, batch: &IndexExpr) -> Point {
        [vec![0.into(); BATCH], batch.delinearize(&self.extents[BATCH..])].concat()
    }

    /// How far a position moves with the first step along an axis. It only guides choices: a wide access is proved.
    pub(super) fn stride(&self, position: &IndexExpr, axis: usize) -> i64 {
        let at =
            |index: i64| (0..self.extents.len()).map(|own| if own == axis { index } else { 0 }).collect::<Vec<_>>();
        (position.evaluate(&at(1)) - position.evaluate(&at(0))).abs()
    }

    pub(super) fn grain(&self, position: &IndexExpr, axes: [usize; 2], element_bytes: i64) -> Grain {
        let [first, second] = axes.map(|axis| Some(self.stride(position, axis)).filter(|&stride| stride > 0));
        let along = usize::from(second.unwrap_or(i64::MAX) <= first.unwrap_or(i64::MAX));
        let (axis, extent) = (axes[along], self.extents[axes[along]]);
        let is_run = |width: i64| {
            let mut point = IndexExpr::point(&self.extents);
            let at_lane = |lane| {
                point[axis] = IndexExpr::var(axis, extent / width) * width + lane;
                position.substitute(&point)
            };
            extent % width == 0 && Run::of(&(0..width).map(at_lane).collect::<Vec<_>>()) == Some(Run::Rising)
        };
        let mut width = (VECTOR_BYTES / element_bytes).min(8);
        while width > 1 && !is_run(width) {
            width /= 2;
        }
        Grain { along, width }
    }

    /// Where this thread's slots lie, in the tile at `origin` on the plane of two axes. Vectors of the grain stay whole.
    pub(super) fn place(
        &self,
        code: &mut Code,
        layout: &Layout,
        origin: &Point,
        axes: [usize; 2],
        grain: Grain,
    ) -> Placed {
        let own = layout.origin(&code.thread);
        let widths = step(grain.along, grain.width).map(|width| width.max(1));
        let mut known: [Vec<(i64, Bounded)>; 2] = Default::default();
        let mut coordinate = |side: usize, cell: Cell| {
            let (width, lane) = (widths[side], cell[side] % widths[side]);
            let first = cell[side] - lane;
            let found = known[side].iter().position(|(at, _)| *at == first).unwrap_or_else(|| {
                let index = origin[axes[side]].clone() + &own[side] + first;
                known[side].push((first, code.bound(index.floor_div(width), self.extents[axes[side]] / width)));
                known[side].len() - 1
            });
            let vector = &known[side][found].1;
            (vector.index.clone() * width + lane, vector.in_range)
        };
        let place = |cell: Cell| {
            let (mut point, mut inside) = (origin.clone(), [None; 2]);
            for side in 0..2 {
                (point[axes[side]], inside[side]) = coordinate(side, cell);
            }
            (point, inside)
        };
        let (points, inside) = layout.cells().map(place).unzip();
        Placed { points, inside }
    }
}
