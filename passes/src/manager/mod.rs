//! Pipelines of passes.

mod run;
mod text;
mod workers;

use std::sync::Arc;

use ptxir_core::Declared;
use ptxir_core::builtin::Module;
pub use run::{Observer, Outcome, RunOptions};
pub use text::PipelineError;
pub use workers::replace_each;

use crate::pass::AnyPass;
use crate::{DeclaredPass, Pass};

/// The anchor of a pipeline that runs on every isolated op.
const ANY: &str = "any";

/// A list of passes and nested pipelines for one kind of op, its anchor. It displays as pipeline text.
pub struct PassManager {
    anchor: String,
    steps: Vec<Step>,
}

enum Step {
    Pass(Arc<dyn AnyPass>),
    Nested(PassManager),
}

impl Default for PassManager {
    fn default() -> Self {
        Self::on(Module::def().name)
    }
}

impl PassManager {
    /// An empty pipeline for a module.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty pipeline for ops with this name, or for all if it is `any`.
    pub fn on(anchor: &str) -> Self {
        Self { anchor: anchor.to_owned(), steps: Vec::new() }
    }

    /// Appends a pass. One that is declared on another op than the anchor is nested.
    pub fn add(&mut self, pass: impl Pass + DeclaredPass) -> &mut Self {
        self.add_boxed(Box::new(pass));
        self
    }

    fn add_boxed(&mut self, pass: Box<dyn AnyPass>) {
        let pipeline = match self.other_anchor(&*pass) {
            Some(anchor) => self.nest(anchor),
            None => self,
        };
        pipeline.steps.push(Step::Pass(pass.into()));
    }

    /// The op that a pass needs, unless this pipeline may run on it.
    fn other_anchor(&self, pass: &dyn AnyPass) -> Option<&'static str> {
        pass.info().anchor.map(|def| def().name).filter(|&needed| needed != self.anchor && self.anchor != ANY)
    }

    /// Appends a pipeline for the isolated ops with this name directly inside the anchor, and returns it.
    ///
    /// If the last step is such a pipeline already, that one is returned, so each op is visited once.
    pub fn nest(&mut self, anchor: &str) -> &mut PassManager {
        if !matches!(self.steps.last(), Some(Step::Nested(last)) if last.anchor == anchor && anchor != ANY) {
            self.steps.push(Step::Nested(Self::on(anchor)));
        }
        let Some(Step::Nested(nested)) = self.steps.last_mut() else { unreachable!("the last step is nested") };
        nested
    }

    /// The name of each pass, in order, with a pipeline that runs it alone, nested as it is here.
    pub fn split(&self) -> Vec<(&'static str, PassManager)> {
        let alone = |step| Self { anchor: self.anchor.clone(), steps: vec![step] };
        let parts = |step: &Step| match step {
            Step::Pass(pass) => vec![(pass.info().name, alone(Step::Pass(pass.clone())))],
            Step::Nested(nested) => {
                nested.split().into_iter().map(|(name, part)| (name, alone(Step::Nested(part)))).collect()
            }
        };
        self.steps.iter().flat_map(parts).collect()
    }

    /// Whether it has no steps.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }
}
