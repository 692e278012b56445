//! Folding, and the patterns that ops carry.

use ptxir_core::{Ir, Op, Result, View, ensure};

use crate::{Greedy, Pass, PassOption, PatternSet, pass};

pass! {
    /// Folds ops, applies their canonicalization patterns and removes what is dead.
    Canonicalize = "canonicalize" {
        /// The most rounds over the IR, or -1 for no limit.
        max_iterations: i64 = 10,
        /// The most pattern applications in a round, or -1 for no limit.
        max_num_rewrites: i64 = -1,
        /// Whether dead blocks, arguments and cycles go: disabled, normal or aggressive (the same as normal).
        region_simplify: RegionSimplify = RegionSimplify::Normal,
        /// Fail if the last round still changed something.
        test_convergence: bool = false,
        /// Start each round from the first op rather than from the last.
        top_down: bool = true,
    }
}

/// How much [`Canonicalize`] simplifies regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegionSimplify {
    /// Not at all.
    Disabled,
    /// Unreachable blocks, dead arguments and dead cycles go.
    Normal,
}

impl PassOption for RegionSimplify {
    fn parse(text: &str) -> Result<Self, String> {
        match text {
            "disabled" => Ok(Self::Disabled),
            "normal" | "aggressive" => Ok(Self::Normal),
            _ => Err("expected disabled, normal or aggressive".to_owned()),
        }
    }

    fn print(&self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Pass for Canonicalize {
    fn run(&self, ir: &mut Ir, op: Op) -> Result<()> {
        let driver = Greedy {
            canonicalize: true,
            fold: true,
            simplify_regions: self.region_simplify != RegionSimplify::Disabled,
            top_down: self.top_down,
            max_rounds: self.max_iterations.try_into().unwrap_or(usize::MAX),
            max_rewrites: self.max_num_rewrites.try_into().unwrap_or(usize::MAX),
        };
        let converged = driver.run(ir, op, &PatternSet::new());
        ensure!(ir, op, converged || !self.test_convergence, "did not reach a canonical form");
        Ok(())
    }
}

/// Runs [`Canonicalize`] on the ops inside `root`.
pub fn canonicalize(ir: &mut Ir, root: impl View) {
    Greedy { canonicalize: true, ..Greedy::default() }.run(ir, root, &PatternSet::new());
}
