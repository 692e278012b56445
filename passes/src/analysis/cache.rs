//! Keeping analyses for as long as they are true.

use std::any::{Any, TypeId};

use ptxir_core::{DominatorTree, Ir, PostDominatorTree, Region};
use rustc_hash::FxHashMap;

/// Facts about one region.
pub trait Analysis: Any {
    /// The facts as they are now.
    fn compute(ir: &Ir, region: Region) -> Self;
}

impl Analysis for DominatorTree {
    fn compute(ir: &Ir, region: Region) -> Self {
        Self::new(ir, region)
    }
}

impl Analysis for PostDominatorTree {
    fn compute(ir: &Ir, region: Region) -> Self {
        Self::new(ir, region)
    }
}

/// The analyses of one [`Ir`]. Each is computed when first asked for, and again after any edit, so none is ever stale.
#[derive(Default)]
pub struct Analyses {
    revision: u64,
    results: FxHashMap<(TypeId, Region), Box<dyn Any>>,
}

impl Analyses {
    /// A cache that holds nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Analysis `A` of a region.
    pub fn get<A: Analysis>(&mut self, ir: &Ir, region: Region) -> &A {
        if self.revision != ir.revision() {
            *self = Self { revision: ir.revision(), results: FxHashMap::default() };
        }
        let result =
            self.results.entry((TypeId::of::<A>(), region)).or_insert_with(|| Box::new(A::compute(ir, region)));
        result.downcast_ref().expect("results are filed under their type")
    }
}
