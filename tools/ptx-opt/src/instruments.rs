//! Showing what passes do: IR dumps, times and statistics.

use std::fmt::Write;
use std::time::{Duration, Instant};

use ptxir_core::{Ir, Op};
use ptxir_parser::PrintOptions;
use ptxir_passes::{DeclaredPass, Observer, Outcome};

use crate::options::Watching;
use crate::output;

pub(crate) struct Instruments<'a> {
    options: &'a Watching,
    printing: PrintOptions,
    start: Instant,
    /// One for each pass or phase, in the order they first ran.
    totals: Vec<Total>,
}

#[derive(Default)]
struct Total {
    name: &'static str,
    time: Duration,
    runs: usize,
    edits: u64,
    ops_before: usize,
    ops_after: usize,
}

impl<'a> Instruments<'a> {
    pub(crate) fn new(options: &'a Watching, mut printing: PrintOptions) -> Self {
        printing.local_scope = true;
        Self { options, printing, start: Instant::now(), totals: Vec::new() }
    }

    pub(crate) fn watches_passes(&self) -> bool {
        let options = self.options;
        options.mlir_timing
            || options.mlir_pass_statistics
            || options.mlir_print_ir_before_all
            || options.mlir_print_ir_after_all
            || options.mlir_print_ir_after_change
            || options.mlir_print_ir_after_failure
            || !options.mlir_print_ir_before.is_empty()
            || !options.mlir_print_ir_after.is_empty()
    }

    /// Does work that is no pass, and counts its time under `name`.
    pub(crate) fn time<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), work());
        self.total(name).time += start.elapsed();
        result
    }

    pub(crate) fn report(&self) {
        if self.options.mlir_pass_statistics {
            output::log(&self.statistics());
        }
        if self.options.mlir_timing {
            output::log(&self.times());
        }
    }

    fn total(&mut self, name: &'static str) -> &mut Total {
        let index = self.totals.iter().position(|total| total.name == name).unwrap_or_else(|| {
            self.totals.push(Total { name, ..Total::default() });
            self.totals.len() - 1
        });
        &mut self.totals[index]
    }

    fn statistics(&self) -> String {
        let mut text = heading("Pass statistics report");
        for Total { name, runs, edits, ops_before, ops_after, .. } in self.totals.iter().filter(|total| total.runs > 0)
        {
            let _ = writeln!(text, "{name}\n  (S) {runs} runs\n  (S) {edits} edits");
            let _ = writeln!(text, "  (S) {ops_before} ops-before\n  (S) {ops_after} ops-after");
        }
        text
    }

    fn times(&self) -> String {
        let whole = self.start.elapsed();
        let rest = whole.saturating_sub(self.totals.iter().map(|total| total.time).sum());
        let mut text = heading("Execution time report");
        let _ = writeln!(text, "  Total Execution Time: {:.4} seconds\n", whole.as_secs_f64());
        text += "  ----Wall Time----  ----Name----\n";
        let rows = self.totals.iter().map(|total| (total.name, total.time));
        for (name, time) in rows.chain([("Rest", rest), ("Total", whole)]) {
            let _ =
                writeln!(text, "  {:8.4} ({:5.1}%)  {name}", time.as_secs_f64(), 100.0 * time.div_duration_f64(whole));
        }
        text
    }

    fn dump(&self, when: &str, pass: &dyn DeclaredPass, failed: bool, ir: &Ir, op: Op) {
        let (info, outcome) = (pass.info(), if failed { " Failed" } else { "" });
        let text = ptxir_parser::print(ir, op, &self.printing);
        let title = format!("IR Dump {when} {}{outcome} ({})", info.type_name, info.name);
        output::log(&format!("// -----// {title} //----- //\n{}\n\n", text.trim_end()));
    }
}

fn heading(title: &str) -> String {
    let rule = format!("==={}===", "-".repeat(73));
    format!("{rule}\n{:25}... {title} ...\n{rule}\n", "")
}

fn is_listed(names: &[String], pass: &dyn DeclaredPass) -> bool {
    names.iter().any(|name| name == pass.info().name)
}

impl Observer for Instruments<'_> {
    fn before(&mut self, pass: &dyn DeclaredPass, ir: &Ir, op: Op) {
        if self.options.mlir_pass_statistics {
            self.total(pass.info().type_name).ops_before += ir.walk(op).count();
        }
        if self.options.mlir_print_ir_before_all || is_listed(&self.options.mlir_print_ir_before, pass) {
            self.dump("Before", pass, false, ir, op);
        }
    }

    fn after(&mut self, pass: &dyn DeclaredPass, ir: &Ir, op: Op, outcome: &Outcome) {
        let options = self.options;
        let total = self.total(pass.info().type_name);
        total.time += outcome.time;
        total.runs += 1;
        total.edits += outcome.edits;
        if options.mlir_pass_statistics {
            total.ops_after += ir.walk(op).count();
        }
        self.total("Verifier").time += outcome.verify_time;

        let (on_change, on_failure) = (options.mlir_print_ir_after_change, options.mlir_print_ir_after_failure);
        let is_chosen = options.mlir_print_ir_after_all
            || is_listed(&options.mlir_print_ir_after, pass)
            || options.mlir_print_ir_after.is_empty() && (on_change || on_failure);
        let is_wanted = outcome.failed || if on_change { outcome.edits > 0 } else { !on_failure };
        if is_chosen && is_wanted {
            self.dump("After", pass, outcome.failed, ir, op);
        }
    }
}
