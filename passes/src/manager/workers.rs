//! Working on isolated ops side by side, on several threads.
//!
//! A job sees its op either detached or copied into another `Ir`, so never what is around it. Copying changes ids and
//! the order of use lists, which a job might let show. So the amount of work alone decides whether to copy, and which
//! copies share an `Ir`. The number of threads only decides who works on them.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use ptxir_core::{Diagnostic, InsertPoint, Ir, Op, Result};

/// How much work, in ops, the jobs but the largest must be together to be worth copies and threads.
const PARALLEL_OPS: usize = 4096;

/// Small neighbours share an `Ir` until it holds this many ops, as an `Ir` for each costs more than the copying.
const GROUP_OPS: usize = 512;

/// How many groups each thread gets before their outcomes are copied back and freed.
const GROUPS_PER_THREAD: usize = 64;

/// Enough to recurse to the nesting limit in an unoptimised build.
const WORKER_STACK_BYTES: usize = 16 << 20;

/// The ops that take the place of a job's op, and its answer.
type Replacement<T> = Result<(Vec<Op>, T)>;

/// Neighbours whose copies share an `Ir`, each with its size.
type Group<'a> = &'a [(Op, usize)];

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
    let mut answers = Vec::new();
    for batch in groups(ops).chunks(threads.saturating_mul(GROUPS_PER_THREAD)) {
        let mut from_workers = match job {
            Job::Shared(job) if threads > 1 => on_workers(ir, batch, threads, job),
            _ => Vec::new(),
        }
        .into_iter();
        for group in batch {
            let (copies, outcomes) = from_workers.next().unwrap_or_else(|| on_copies(ir, group, &mut job));
            for (&(op, _), outcome) in group.iter().zip(outcomes) {
                outcome.reports.into_iter().for_each(|report| ir.report(report));
                answers.push(outcome.answer?);
                if let Some(replacements) = outcome.replacements {
                    copy_back(ir, op, &copies, &replacements);
                }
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

fn groups(ops: &[(Op, usize)]) -> Vec<Group<'_>> {
    let mut total = 0;
    let fills_group = |&(_, size): &(Op, usize)| {
        total = if total < GROUP_OPS { total + size } else { size };
        total >= GROUP_OPS
    };
    ops.split_inclusive(fills_group).collect()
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
struct Outcome<T> {
    answer: Result<T>,
    /// What takes the op's place, unless that is the op as it was.
    replacements: Option<Vec<Op>>,
    reports: Vec<Diagnostic>,
}

/// The `Ir` of a group's copies, and their outcomes up to the first error.
type Finished<T> = (Ir, Vec<Outcome<T>>);

fn on_copies<T>(source: &Ir, group: Group, job: &mut Job<T>) -> Finished<T> {
    let (mut copies, mut outcomes) = (Ir::new(source.context().clone()), Vec::new());
    copies.set_wants_remarks(source.wants_remarks());
    copies.set_threads(Some(NonZeroUsize::MIN));
    for &(op, _) in group {
        let copy = copies.import(source, op);
        let (revision, done) = (copies.revision(), job.run(&mut copies, copy));
        let reports = copies.take_reports();
        match done {
            Ok((replacements, answer)) => {
                let is_changed = copies.revision() != revision || replacements != [copy];
                outcomes.push(Outcome {
                    answer: Ok(answer),
                    replacements: is_changed.then_some(replacements),
                    reports,
                });
            }
            Err(error) => {
                outcomes.push(Outcome { answer: Err(error), replacements: None, reports });
                break;
            }
        }
    }
    (copies, outcomes)
}

fn copy_back(ir: &mut Ir, op: Op, copies: &Ir, replacements: &[Op]) {
    for &replacement in replacements {
        let copy = ir.import(copies, replacement);
        ir.move_op(copy, InsertPoint::Before(op));
    }
    ir.erase_op(op);
}

/// This thread works too, so the work is done even if no other can start.
fn on_workers<T: Send>(ir: &Ir, groups: &[Group], threads: usize, job: SharedJob<T>) -> Vec<Finished<T>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut done = Vec::new();
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(group) = groups.get(index)
        {
            done.push((index, on_copies(ir, group, &mut Job::Shared(job))));
        }
        done
    };
    let mut in_order: Vec<_> = groups.iter().map(|_| None).collect();
    thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(WORKER_STACK_BYTES).spawn_scoped(scope, work).ok();
        let workers: Vec<_> = (1..threads.min(groups.len())).map_while(start).collect();
        let mut done = work();
        for worker in workers {
            done.append(&mut worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        for (index, finished) in done {
            in_order[index] = Some(finished);
        }
    });
    in_order.into_iter().map(|finished| finished.expect("every group was taken by a thread")).collect()
}
