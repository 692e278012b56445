//! Working on isolated ops side by side, on several threads.
//!
//! A job sees its op either detached or copied into an `Ir` of its own, so never what is around it. Copying changes ids
//! and the order of use lists, which a job might let show. So the amount of work alone decides whether to copy, and the
//! number of threads only decides who runs the copies.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use ptxir_core::{Diagnostic, InsertPoint, Ir, Op, Result};

/// How much work, in ops, the jobs but the largest must be together to be worth copies and threads.
const PARALLEL_OPS: usize = 4096;

/// About how many ops are copied at a time.
const BATCH_OPS: usize = 1 << 16;

/// Enough to recurse to the nesting limit in an unoptimised build.
const WORKER_STACK_BYTES: usize = 16 << 20;

/// The ops that take the place of a job's op, and its answer.
type Replacement<T> = Result<(Vec<Op>, T)>;

type SharedJob<'a, T> = &'a (dyn Fn(&mut Ir, Op) -> Replacement<T> + Sync);

pub(super) enum Job<'a, T> {
    Shared(SharedJob<'a, T>),
    OnThisThread(&'a mut dyn FnMut(&mut Ir, Op) -> Replacement<T>),
}

impl<T> Job<'_, T> {
    fn run(&mut self, ir: &mut Ir, op: Op) -> Replacement<T> {
        match self {
            Self::Shared(job) => job(ir, op),
            Self::OnThisThread(job) => job(ir, op),
        }
    }
}

/// Runs a job on each of some isolated ops, on up to [`Ir::threads`] threads, and returns the answers in order.
///
/// Each op comes with an estimate of its work, in ops. The job gets it outside any block, perhaps as a copy in another
/// `Ir`, so an answer must hold no ids of ops or values. It returns the ops, also outside any block, that take its
/// place. If the op is not among them, it is erased. The outcome is the same for any number of threads.
///
/// # Errors
/// The first in the order of `ops`.
#[doc(hidden)] // For the back end's passes on kernels.
pub fn replace_each<T: Send>(ir: &mut Ir, ops: &[(Op, usize)], job: SharedJob<T>) -> Result<Vec<T>> {
    run_each(ir, ops, Job::Shared(job))
}

pub(super) fn run_each<T: Send>(ir: &mut Ir, ops: &[(Op, usize)], mut job: Job<T>) -> Result<Vec<T>> {
    if !is_worth_copying(ir, ops) {
        return ops.iter().map(|&(op, _)| in_place(ir, op, &mut job)).collect();
    }
    let threads = ir.threads().or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let (mut rest, mut answers) = (ops, Vec::new());
    while !rest.is_empty() {
        let batch = next_batch(&mut rest, threads);
        let mut from_workers = match job {
            Job::Shared(job) if threads > 1 => on_workers(ir, batch, threads, job),
            _ => Vec::new(),
        }
        .into_iter();
        for &(op, _) in batch {
            let finished = from_workers.next().unwrap_or_else(|| on_copy(ir, op, &mut job));
            finished.reports.into_iter().for_each(|report| ir.report(report));
            answers.push(finished.answer?);
            if let Some((own, replacements)) = finished.changed {
                copy_back(ir, op, &own, &replacements);
            }
        }
    }
    Ok(answers)
}

fn is_worth_copying(ir: &Ir, ops: &[(Op, usize)]) -> bool {
    let sizes = || ops.iter().map(|&(_, size)| size);
    // An op that is tied to its neighbours cannot be copied alone.
    let is_free = |op| ir.operands(op).is_empty() && ir.results(op).is_empty() && ir.successors(op).is_empty();
    sizes().sum::<usize>() - sizes().max().unwrap_or(0) >= PARALLEL_OPS && ops.iter().all(|&(op, _)| is_free(op))
}

fn next_batch<'a>(rest: &mut &'a [(Op, usize)], threads: usize) -> &'a [(Op, usize)] {
    let (mut count, mut total) = (0, 0);
    while count < rest.len() && (total < BATCH_OPS || count < threads) {
        total += rest[count].1;
        count += 1;
    }
    rest.split_off(..count).expect("the count is within the list")
}

fn in_place<T>(ir: &mut Ir, op: Op, job: &mut Job<T>) -> Result<T> {
    let place = InsertPoint::after(ir, op);
    ir.detach_op(op);
    let outcome = job.run(ir, op);
    // An op whose job failed goes back, for whoever wants to see it.
    let replacements = outcome.as_ref().map_or(std::slice::from_ref(&op), |(replacements, _)| replacements);
    for &replacement in replacements {
        if ir.is_live(replacement) {
            ir.move_op(replacement, place);
        }
    }
    if ir.is_live(op) && !replacements.contains(&op) {
        ir.erase_op(op);
    }
    outcome.map(|(_, answer)| answer)
}

/// What became of an op's copy.
struct Finished<T> {
    answer: Result<T>,
    /// What takes the op's place, unless that is the op as it was.
    changed: Option<(Ir, Vec<Op>)>,
    reports: Vec<Diagnostic>,
}

fn on_copy<T>(source: &Ir, op: Op, job: &mut Job<T>) -> Finished<T> {
    let mut own = Ir::new(source.context().clone());
    own.set_wants_remarks(source.wants_remarks());
    own.set_threads(Some(NonZeroUsize::MIN));
    let copy = own.import(source, op);
    let (revision, outcome) = (own.revision(), job.run(&mut own, copy));
    let reports = own.take_reports();
    match outcome {
        Ok((replacements, answer)) => {
            let is_changed = own.revision() != revision || replacements != [copy];
            Finished { answer: Ok(answer), changed: is_changed.then_some((own, replacements)), reports }
        }
        Err(error) => Finished { answer: Err(error), changed: None, reports },
    }
}

fn copy_back(ir: &mut Ir, op: Op, own: &Ir, replacements: &[Op]) {
    for &replacement in replacements {
        let copy = ir.import(own, replacement);
        ir.move_op(copy, InsertPoint::Before(op));
    }
    ir.erase_op(op);
}

/// This thread works too, so the work is done even if no other can start.
fn on_workers<T: Send>(ir: &Ir, ops: &[(Op, usize)], threads: usize, job: SharedJob<T>) -> Vec<Finished<T>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut done = Vec::new();
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(&(op, _)) = ops.get(index)
        {
            done.push((index, on_copy(ir, op, &mut Job::Shared(job))));
        }
        done
    };
    let mut in_order: Vec<_> = ops.iter().map(|_| None).collect();
    thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(WORKER_STACK_BYTES).spawn_scoped(scope, work).ok();
        let workers: Vec<_> = (1..threads.min(ops.len())).map_while(start).collect();
        let mut done = work();
        for worker in workers {
            done.append(&mut worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        for (index, finished) in done {
            in_order[index] = Some(finished);
        }
    });
    in_order.into_iter().map(|finished| finished.expect("every op was taken by a thread")).collect()
}
