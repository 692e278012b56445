//! Where a `tensor.map_reduce` reads and writes, as flat positions in its tensors.

use ptxir_core::affine::{AffineMap, IndexExpr};
use ptxir_core::{Ir, Result, Value};
use ptxir_dialects::tensor::{MapReduce, Slot};

/// The variable that numbers a kernel's rows: the points that are independent of each other.
pub(crate) const ROW: usize = 0;
/// The variable that numbers the points within one row, which reductions fold over.
pub(crate) const COLUMN: usize = 1;

/// One slot or result.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    /// A tensor, or a scalar.
    pub(crate) source: Value,
    /// The row-major position of the element.
    pub(crate) position: IndexExpr,
}

/// All accesses of one op, over the variables of some point of its loops.
#[derive(Clone, Debug)]
pub(crate) struct Accesses {
    pub(crate) inits: Vec<Access>,
    pub(crate) inputs: Vec<Access>,
    pub(crate) extras: Vec<Access>,
    pub(crate) results: Vec<Access>,
}

/// The results of a map at a point, or an error at the op if they are too large to reason about.
pub(crate) fn apply(ir: &Ir, op: MapReduce, map: &AffineMap, point: &[IndexExpr]) -> Result<Vec<IndexExpr>> {
    IndexExpr::apply(map, point).ok_or_else(|| ir.error(op, "has an index that is undefined or past the limit of 2^56"))
}

impl Accesses {
    /// The accesses over one variable for each loop.
    pub(crate) fn of(ir: &Ir, op: MapReduce) -> Result<Self> {
        let point = IndexExpr::point(&op.extents(ir));
        let access = |Slot { source, map }: Slot| {
            let position = IndexExpr::linearize(&apply(ir, op, &map, &point)?, ir.ty(source).shape(ir).unwrap_or(&[]));
            Ok(Access { source, position })
        };
        let all = |slots: Vec<Slot>| slots.into_iter().map(access).collect::<Result<Vec<_>>>();
        let results = op.results(ir).zip(op.result_maps(ir)).map(|(source, map)| Slot { source, map }).collect();
        Ok(Self {
            inits: all(op.inits(ir))?,
            inputs: all(op.inputs(ir))?,
            extras: all(op.extras(ir))?,
            results: all(results)?,
        })
    }

    /// The same accesses with these values for the variables.
    pub(crate) fn at(&self, point: &[IndexExpr]) -> Self {
        let all = |accesses: &[Access]| accesses.iter().map(|access| access.at(point)).collect();
        Self {
            inits: all(&self.inits),
            inputs: all(&self.inputs),
            extras: all(&self.extras),
            results: all(&self.results),
        }
    }

    pub(crate) fn reads(&self) -> impl Iterator<Item = &Access> {
        self.inits.iter().chain(&self.inputs).chain(&self.extras)
    }

    /// Where the op writes one of its results.
    pub(crate) fn written(&self, result: Value) -> Option<&IndexExpr> {
        self.results.iter().find(|access| access.source == result).map(|access| &access.position)
    }
}

impl Access {
    pub(crate) fn at(&self, point: &[IndexExpr]) -> Self {
        Self { source: self.source, position: self.position.substitute(point) }
    }
}
