//! Running a pipeline, with sibling ops on several threads.
//!
//! A nested pipeline sees its op either detached or copied into an `Ir` of its own, so never what is around it. Copying
//! changes ids and the order of use lists, which a pass might let show. So the size of the job alone decides whether to
//! copy, and the number of threads only decides who runs the copies.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use ptxir_core::{Diagnostic, InsertPoint, Ir, Op, Result, Trait, View, verify, verify_symbol_uses};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::text::suggest;
use super::{ANY, PassManager, Step};
use crate::DeclaredPass;
use crate::pass::AnyPass;

/// How many ops the siblings but the largest must hold together to be worth copies and threads.
const PARALLEL_OPS: usize = 4096;

/// About how many ops are copied at a time.
const BATCH_OPS: usize = 1 << 16;

/// Enough to recurse to the nesting limit in an unoptimised build.
const WORKER_STACK_BYTES: usize = 16 << 20;

/// How to run a pipeline. Nothing here changes the outcome of passes that are correct.
#[non_exhaustive]
pub struct RunOptions<'a> {
    /// Whether to verify after each pass that changed something. On by default.
    pub verify_each: bool,
    /// The most threads; 0, the default, is one for each core.
    pub threads: usize,
    /// Who is told of each pass. With an observer, all passes run on the calling thread.
    pub observer: Option<&'a mut dyn Observer>,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self { verify_each: true, threads: 0, observer: None }
    }
}

/// Watches a pipeline run.
pub trait Observer {
    /// The pass is about to run on `op`.
    fn before(&mut self, pass: &dyn DeclaredPass, ir: &Ir, op: Op);

    /// The pass has run on `op`.
    fn after(&mut self, pass: &dyn DeclaredPass, ir: &Ir, op: Op, outcome: &Outcome);
}

/// How one run of a pass went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// How many edits it made.
    pub edits: u64,
    /// Whether it, or the verification after it, gave an error.
    pub failed: bool,
    /// The time that it took.
    pub time: Duration,
    /// The time that the verification took.
    pub verify_time: Duration,
}

impl PassManager {
    /// Runs the pipeline on a verified op, with the default options.
    pub fn run(&self, ir: &mut Ir, op: impl View) -> Result<()> {
        self.run_with(ir, op, RunOptions::default())
    }

    /// Runs the pipeline on a verified op. Ops that nested pipelines change may be replaced by copies.
    ///
    /// It stops at the first error in the order of the text, and the IR may then be invalid.
    pub fn run_with(&self, ir: &mut Ir, op: impl View, options: RunOptions) -> Result<()> {
        let op = op.op();
        let fault = match self.accepts(ir, op) {
            true => self.nesting_fault(ir),
            false => Some(format!("can't run '{}' pass manager on '{}' op", self.anchor, ir.name(op))),
        };
        if let Some(fault) = fault {
            return Err(Diagnostic::error(ir.location(op), fault));
        }
        Runner { options, pool: OnceCell::new() }.pipeline(self, ir, op).map(drop)
    }

    fn accepts(&self, ir: &Ir, op: Op) -> bool {
        let suits = |step: &Step| match step {
            Step::Pass(pass) => pass.info().anchor.is_none_or(|def| def() == ir.def(op)),
            Step::Nested(_) => true,
        };
        if self.anchor == ANY { self.steps.iter().all(suits) } else { ir.name(op) == self.anchor }
    }

    /// Why one of the nested pipelines can never run. An unknown dialect's op is no fault: the IR just has none.
    fn nesting_fault(&self, ir: &Ir) -> Option<String> {
        self.steps.iter().find_map(|step| {
            let Step::Nested(nested) = step else { return None };
            let (anchor, registry) = (&nested.anchor, ir.registry());
            let dialect = anchor
                .split_once('.')
                .map(|(dialect, _)| registry.find_dialect(dialect).filter(|known| !known.is_partial));
            match registry.find_op(anchor).and_then(|name| ir.op_def(name)) {
                Some(def) if !def.traits.contains(Trait::Isolated) => {
                    Some(format!("can't nest a pass pipeline on '{anchor}', which is not isolated from above"))
                }
                None if anchor != ANY && !matches!(dialect, Some(None)) => {
                    let hint = suggest(anchor, registry.ops().map(|def| def.name));
                    Some(format!("can't nest a pass pipeline on '{anchor}', which is not an op{hint}"))
                }
                _ => nested.nesting_fault(ir),
            }
        })
    }
}

/// Its methods say whether they changed anything.
struct Runner<'a> {
    options: RunOptions<'a>,
    pool: OnceCell<Option<ThreadPool>>,
}

/// What became of an op's copy.
struct Finished {
    /// The copy, if it differs from the op.
    changed: Result<Option<(Ir, Op)>>,
    reports: Vec<Diagnostic>,
}

impl Runner<'_> {
    fn pipeline(&mut self, pipeline: &PassManager, ir: &mut Ir, op: Op) -> Result<bool> {
        let mut changed = false;
        for step in &pipeline.steps {
            changed |= match step {
                Step::Pass(pass) => self.pass(&**pass, ir, op)?,
                Step::Nested(nested) => self.nested(nested, ir, op)?,
            };
        }
        Ok(changed)
    }

    fn pass(&mut self, pass: &dyn AnyPass, ir: &mut Ir, op: Op) -> Result<bool> {
        if let Some(observer) = &mut self.options.observer {
            observer.before(pass, ir, op);
        }
        let (revision, start) = (ir.revision(), Instant::now());
        let mut result = pass.run(ir, op);
        let (edits, time) = (ir.revision() - revision, start.elapsed());
        if result.is_ok() && edits > 0 && self.options.verify_each {
            let blame = || format!("pass '{}' left the IR invalid", pass.info().name);
            result = verify(ir, op).map_err(|fault| fault.with_note(ir.location(op), blame()));
        }
        if let Some(observer) = &mut self.options.observer {
            let outcome = Outcome { edits, failed: result.is_err(), time, verify_time: start.elapsed() - time };
            observer.after(pass, ir, op, &outcome);
        }
        result.map(|()| edits > 0)
    }

    fn nested(&mut self, pipeline: &PassManager, ir: &mut Ir, parent: Op) -> Result<bool> {
        let chosen = ir.children(parent).filter(|&op| ir.has_trait(op, Trait::Isolated) && pipeline.accepts(ir, op));
        let mut ops: Vec<(Op, usize)> = chosen.map(|op| (op, 0)).collect();
        if ops.len() > 1 {
            ops.iter_mut().for_each(|(op, size)| *size = ir.walk(*op).count());
        }
        let sizes = || ops.iter().map(|&(_, size)| size);
        let is_large = sizes().sum::<usize>() - sizes().max().unwrap_or(0) >= PARALLEL_OPS;
        // An op that is tied to its neighbours cannot be copied alone.
        let is_free = |&(op, _): &(Op, usize)| {
            ir.operands(op).is_empty() && ir.results(op).is_empty() && ir.successors(op).is_empty()
        };
        let mut changed = false;
        if is_large && ops.iter().all(is_free) {
            let mut rest = ops.into_iter().peekable();
            while rest.peek().is_some() {
                let (mut batch, mut total) = (Vec::new(), 0);
                while let Some((op, size)) = rest.next_if(|_| total < BATCH_OPS || batch.len() < 2) {
                    batch.push(op);
                    total += size;
                }
                changed |= self.batch(pipeline, ir, &batch)?;
            }
        } else {
            for (op, _) in ops {
                changed |= self.in_place(pipeline, ir, op)?;
            }
        }
        if changed && self.options.verify_each {
            verify_symbol_uses(ir, parent)?;
        }
        Ok(changed)
    }

    fn in_place(&mut self, pipeline: &PassManager, ir: &mut Ir, op: Op) -> Result<bool> {
        let place = InsertPoint::after(ir, op);
        ir.detach_op(op);
        let changed = self.pipeline(pipeline, ir, op);
        ir.move_op(op, place);
        changed
    }

    fn batch(&mut self, pipeline: &PassManager, ir: &mut Ir, ops: &[Op]) -> Result<bool> {
        let (source, verify_each) = (&*ir, self.options.verify_each);
        let on_worker = |&op: &Op| {
            let options = RunOptions { verify_each, threads: 1, observer: None };
            Runner { options, pool: OnceCell::new() }.on_copy(pipeline, source, op)
        };
        let mut from_workers = self.pool().map(|pool| {
            let finished: Vec<Finished> = pool.install(|| ops.par_iter().map(on_worker).collect());
            finished.into_iter()
        });
        let mut changed = false;
        for &op in ops {
            let finished = from_workers.as_mut().and_then(Iterator::next);
            let finished = finished.unwrap_or_else(|| self.on_copy(pipeline, ir, op));
            finished.reports.into_iter().for_each(|report| ir.report(report));
            if let Some((own, copy)) = finished.changed? {
                let replacement = ir.import(&own, copy);
                ir.move_op(replacement, InsertPoint::Before(op));
                ir.erase_op(op);
                changed = true;
            }
        }
        Ok(changed)
    }

    fn on_copy(&mut self, pipeline: &PassManager, source: &Ir, op: Op) -> Finished {
        let mut own = Ir::new(source.context().clone());
        own.set_wants_remarks(source.wants_remarks());
        let copy = own.import(source, op);
        let changed = self.pipeline(pipeline, &mut own, copy);
        let reports = own.take_reports();
        Finished { changed: changed.map(|changed| changed.then_some((own, copy))), reports }
    }

    /// The worker threads, started on first use; none if the work stays on this thread.
    fn pool(&self) -> Option<&ThreadPool> {
        let RunOptions { threads, observer, .. } = &self.options;
        let start = || ThreadPoolBuilder::new().num_threads(*threads).stack_size(WORKER_STACK_BYTES).build().ok();
        self.pool.get_or_init(|| if *threads == 1 || observer.is_some() { None } else { start() }).as_ref()
    }
}
