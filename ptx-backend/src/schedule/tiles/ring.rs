//! The stages of shared memory that tiles pass through, so that later ones are on their way while one is multiplied.

use ptxir_core::Value;
use ptxir_core::affine::IndexExpr;
use ptxir_dialects::arith::{AddI, CmpI, IntPredicate, Select};
use ptxir_dialects::ptx::{CpAsyncCommit, CpAsyncWait};

use super::code::Code;
use super::space::{DEPTH, Point};
use super::staging::{InFlight, Staging};

pub(super) struct Ring<'c> {
    /// The tiles of each stage.
    pub(super) stagings: [Staging<'c>; 2],
    pub(super) stages: i64,
    /// The address of the first stage.
    pub(super) start: Value,
    /// The point at which the tiles of trip 0 start, and how far along the depth each trip moves.
    pub(super) origin: Point,
    pub(super) stride: i64,
    /// How many trips cover the depth.
    pub(super) trips: IndexExpr,
}

impl Ring<'_> {
    fn stage_bytes(&self) -> i64 {
        self.stagings[1].tile.end()
    }

    pub(super) fn bytes(&self) -> i64 {
        self.stages * self.stage_bytes()
    }

    /// The address of a numbered stage.
    pub(super) fn stage(&self, code: &mut Code, number: i64) -> Value {
        let offset = code.int(number * self.stage_bytes());
        AddI::emit(&mut code.b, self.start, offset)
    }

    /// The address of the stage after the one at `stage`.
    pub(super) fn after(&self, code: &mut Code, stage: Value) -> Value {
        let (last, bytes) = (self.stage(code, self.stages - 1), code.int(self.stage_bytes()));
        let is_last = CmpI::emit(&mut code.b, stage, last, IntPredicate::Eq);
        let next = AddI::emit(&mut code.b, stage, bytes);
        Select::emit(&mut code.b, is_last, self.start, next)
    }

    pub(super) fn origin_of(&self, trip: &IndexExpr) -> Point {
        let mut origin = self.origin.clone();
        origin[DEPTH] = trip.clone() * self.stride;
        origin
    }

    /// Starts to bring the tiles of a trip to a stage, as one group of copies. The loop may stop early, at `end`.
    pub(super) fn request(
        &self,
        code: &mut Code,
        trip: IndexExpr,
        end: Option<&IndexExpr>,
        stage: Value,
    ) -> Vec<InFlight<'_>> {
        let bounded = code.bound(trip.clone(), &self.trips);
        let is_wanted = end.map(|end| code.is_non_negative(&(end.clone() - &trip + -1))).or(bounded.in_range);
        let origin = self.origin_of(&bounded.index);
        let in_flight = self.stagings.iter().filter_map(|it| it.start(code, &origin, stage, is_wanted)).collect();
        CpAsyncCommit::build(&mut code.b);
        in_flight
    }

    /// Fills all stages but the last, from trip `first` on.
    pub(super) fn prime(&self, code: &mut Code, first: &IndexExpr, end: Option<&IndexExpr>) {
        let has_depth = code.is_below(&0.into(), self.trips.clone());
        code.only_if(has_depth, |code| {
            for number in 0..self.stages - 1 {
                let stage = self.stage(code, number);
                self.request(code, first.clone() + number, end, stage).into_iter().for_each(|tile| tile.finish(code));
            }
        });
    }

    /// Waits until every thread can read the earliest tiles that are on their way, and has read all before them.
    pub(super) fn wait(&self, code: &mut Code) {
        CpAsyncWait::build(&mut code.b, self.stages - 2);
        code.synchronize();
    }

    /// Waits until the stages can be used for something else.
    pub(super) fn drain(&self, code: &mut Code) {
        CpAsyncWait::build(&mut code.b, 0);
        code.synchronize();
    }
}
