//! Random programs do the same before and after random pipelines.

use fastrand::Rng;
use ptxir_passes::PassManager;

use crate::evaluator::evaluate;
use crate::{passes, print, read};

const PASSES: [&str; 9] = [
    "canonicalize",
    "cse",
    "dce",
    "inline",
    "inline{default-pipeline=}",
    "sccp",
    "loop-invariant-code-motion",
    "symbol-dce",
    "convert-scf-to-cf",
];

pub(crate) struct Writer {
    rng: Rng,
    text: String,
    /// The visible values, all of type i64.
    scope: Vec<String>,
    names: usize,
    /// How many functions there are to call.
    functions: usize,
}

impl Writer {
    pub(crate) fn program(seed: u64) -> String {
        let text = "func.func private @observe(i64)\n".to_owned();
        let mut writer = Self { rng: Rng::with_seed(seed), text, scope: Vec::new(), names: 0, functions: 0 };
        for header in ["private @f0(%m: memref<i64>, ", "private @f1(%m: memref<i64>, ", "@main("] {
            writer.line(format!("func.func {header}%a: i64, %b: i64) -> (i64, i64) {{"));
            writer
                .line("%zero = arith.constant 0 : i64\n%one = arith.constant 1 : i64\n%three = arith.constant 3 : i64");
            if writer.functions == 2 {
                writer.line("%m = memref.alloca() : memref<i64>\nmemref.store %a, %m[] : memref<i64>");
            }
            writer.block(&["%zero", "%one", "%a", "%b"], 2, "return");
            writer.functions += 1;
        }
        writer.text
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    /// Leans towards the oldest and the newest values, so that there are both duplicates and long chains.
    fn pick(&mut self) -> String {
        let count = self.scope.len();
        let index =
            [self.rng.usize(..4), self.rng.usize(..count), count - 1 - self.rng.usize(..3)][self.rng.usize(..3)];
        self.scope[index].clone()
    }

    fn block(&mut self, arguments: &[&str], depth: usize, terminator: &str) {
        let outside = self.scope.len();
        self.scope.extend(arguments.iter().map(|&name| name.to_owned()));
        (0..self.rng.usize(..4 + 3 * depth)).for_each(|_| self.statement(depth));
        let (x, y) = (self.pick(), self.pick());
        self.line(format!("{terminator} {x}, {y} : i64, i64\n}}"));
        self.scope.truncate(outside);
    }

    fn statement(&mut self, depth: usize) {
        self.names += 1;
        let (v, x, y) = (format!("%v{}", self.names), self.pick(), self.pick());
        let predicate = ["eq", "ne", "slt"][self.rng.usize(..3)];
        let binary = ["addi", "subi", "muli", "andi", "xori"][self.rng.usize(..5)];
        let test = format!("{v}c = arith.cmpi {predicate}, {x}, {y} : i64");
        let (p, q, i) = (format!("{v}p"), format!("{v}q"), format!("{v}i"));
        let kind = self.rng.usize(..if depth == 0 { 9 } else { 13 });
        match kind {
            0 => return self.line(format!("memref.store {x}, %m[] : memref<i64>")),
            1 => return self.line(format!("func.call @observe({x}) : (i64) -> ()")),
            2 | 3 => self.line(format!("{v} = memref.load %m[] : memref<i64>")),
            4 => self.line(format!("{test}\n{v} = arith.select {v}c, {y}, %b : i64")),
            8 if self.functions > 0 => {
                let callee = self.rng.usize(..self.functions);
                self.line(format!(
                    "{v}:2 = func.call @f{callee}(%m, {x}, {y}) : (memref<i64>, i64, i64) -> (i64, i64)"
                ));
            }
            5..=8 => self.line(format!("{v} = arith.{binary} {x}, {y} : i64")),
            9 | 10 => {
                self.line(format!("{test}\n{v}:2 = scf.if {v}c -> (i64, i64) {{"));
                self.block(&[], depth - 1, "scf.yield");
                self.line("else {");
                self.block(&[], depth - 1, "scf.yield");
            }
            11 => {
                let (bound, counted) = (self.pick(), format!("{i} = %zero to {v}n step %one"));
                self.line(format!("{v}n = arith.andi {bound}, %three : i64"));
                self.line(format!("{v}:2 = scf.for {counted} iter_args({p} = {x}, {q} = {y}) -> (i64, i64) : i64 {{"));
                // Invariant, and undefined exactly when the loop is empty.
                self.line(format!("{v}d = arith.divui {x}, {v}n : i64"));
                self.block(&[&i, &format!("{v}d"), &p, &q], depth - 1, "scf.yield");
            }
            _ => {
                let types = "(i64, i64, i64) -> (i64, i64, i64)";
                self.line(format!("{v}:3 = scf.while ({i} = %zero, {p} = {x}, {q} = {y}) : {types} {{"));
                self.line(format!("{v}c = arith.cmpi slt, {i}, %three : i64"));
                self.line(format!("scf.condition({v}c) {q}, {p}, {i} : i64, i64, i64\n}} do {{"));
                self.line(format!("^bb0({p}: i64, {q}: i64, {i}: i64):\n{v}n = arith.addi {i}, %one : i64"));
                self.block(&[&i, &p, &q], depth - 1, &format!("scf.yield {v}n,"));
                let end = self.text.rfind(" : i64, i64").unwrap();
                self.text.insert_str(end + 2, " i64,");
            }
        }
        let has_two_results = kind >= 9 || kind == 8 && self.functions > 0;
        self.scope.extend(if has_two_results { vec![format!("{v}#0"), format!("{v}#1")] } else { vec![v] });
    }
}

#[test]
fn passes_keep_results_and_effects() {
    let passes = passes();
    for seed in 0..150 {
        let (mut ir, module) = read(&Writer::program(seed));
        let inputs = [[0, 0], [1, 2], [7, -5]];
        let expected = inputs.map(|arguments| evaluate(&ir, module, &arguments));
        let mut rng = Rng::with_seed(seed);
        for pass in (0..5).map(|_| PASSES[rng.usize(..PASSES.len())]) {
            let before = print(&ir, module);
            let outcome = PassManager::parse(&format!("any({pass})"), &passes).unwrap().run(&mut ir, module);
            assert_eq!(outcome, Ok(()), "seed {seed}, {pass} on\n{before}");
            let found = inputs.map(|arguments| evaluate(&ir, module, &arguments));
            assert_eq!(found, expected, "seed {seed}, {pass} on\n{before}gave\n{}", print(&ir, module));
        }
    }
}
