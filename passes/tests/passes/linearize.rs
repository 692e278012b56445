//! Random graphs give the same results in any order of their ops, as graphs and as loops.

use fastrand::Rng;
use ptxir_core::{Ir, Op, Type};
use ptxir_dialects::interpreter::{Array, Datum, Interpreter, Outcome, Run, Tolerance};
use ptxir_dialects::loops::{End, Graph, Range};
use ptxir_passes::PassManager;
use ptxir_passes::conversions::{GraphOrder, Predecessor};

use crate::{passes, print, read};

/// Writes the ops of a graph on `index` values. Every store is ordered after the one before it.
struct Writer {
    rng: Rng,
    ops: Vec<String>,
    visible: Vec<String>,
    token: String,
}

impl Writer {
    fn pick(&mut self) -> String {
        let newest = self.visible.len() - 1;
        let index = if self.rng.bool() { self.rng.usize(..=newest) } else { newest - self.rng.usize(..3) };
        self.visible[index].clone()
    }

    fn op(&mut self, text: String) -> String {
        let name = format!("%v{}", self.ops.len());
        self.ops.push(format!("{name} = {text}"));
        name
    }

    /// An op with two results.
    fn pair(&mut self, text: String) -> (String, String) {
        let names = (format!("%a{}", self.ops.len()), format!("%b{}", self.ops.len()));
        self.ops.push(format!("{}, {} = {text}", names.0, names.1));
        names
    }

    fn small(&mut self) -> String {
        let value = self.pick();
        self.op(format!("arith.andi {value}, %c3 : index"))
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.rng.usize(1..6) {
            let (x, y) = (self.pick(), self.pick());
            let value = match self.rng.usize(..if depth == 0 { 5 } else { 8 }) {
                0 => {
                    let (cell, token) = (self.small(), self.token.clone());
                    self.token = self.op(format!(
                        "loop.do after({token} : none) {{
                           %old = memref.load %out[{cell}] : memref<4xindex>
                           %scaled = arith.muli %old, %c3 : index
                           %new = arith.addi %scaled, {x} : index
                           memref.store %new, %out[{cell}] : memref<4xindex>
                         }}"
                    ));
                    continue;
                }
                1 => {
                    let cell = self.small();
                    self.op(format!("memref.load %in[{cell}] : memref<4xindex>"))
                }
                2..5 => {
                    let kind = ["addi", "muli", "xori"][self.rng.usize(..3)];
                    self.op(format!("arith.{kind} {x}, {y} : index"))
                }
                _ => self.nest(x, depth),
            };
            self.visible.push(value);
        }
    }

    fn nest(&mut self, mut carried: String, depth: usize) -> String {
        let (outside, mut indices) = (self.visible.len(), Vec::new());
        for _ in 0..self.rng.usize(1..3) {
            let extent = match self.rng.usize(..6) {
                choice @ 0..4 => ["%c0", "%c1", "%c3", "%n"][choice].to_owned(),
                _ => self.small(),
            };
            let (index, current) = self.pair(format!("loop.range {extent} : index carry({carried} : index)"));
            // Invariant, and undefined exactly when the loop is empty.
            let share = self.op(format!("arith.divui %c3, {extent} : index"));
            self.visible.extend([share, index.clone(), current.clone()]);
            carried = current;
            indices.push(index);
        }
        self.statements(depth - 1);
        let (next, token, types) = (self.pick(), self.token.clone(), vec!["index"; indices.len()].join(", "));
        let kind = if indices.len() == 1 { "end" } else { "end_all" };
        let (done, last) = self
            .pair(format!("loop.{kind} {} : {types} carry({next} : index) after({token} : none)", indices.join(", ")));
        self.visible.truncate(outside);
        self.token = done;
        last
    }

    fn text(&self) -> String {
        let results = &self.visible[self.visible.len() - 2..];
        format!(
            "func.func @main(%in: memref<4xindex>, %out: memref<4xindex>, %n: index) -> (index, index) {{
               %c0 = arith.constant 0 : index
               %c1 = arith.constant 1 : index
               %c3 = arith.constant 3 : index
               %r:2 = loop.graph -> index, index {{
                 %start = loop.do {{}}
                 {}
                 loop.sink {} : index, index after({} : none)
               }}
               return %r#0, %r#1 : index, index
             }}",
            self.ops.join("\n"),
            results.join(", "),
            self.token
        )
    }
}

fn run(ir: &Ir, module: Op, trips: i64) -> Run<Outcome> {
    let buffer = || Array::from_numbers(ir, Type::INDEX, &[4], [6.0, 1.0, 7.0, 2.0]).unwrap().into();
    Interpreter::new(ir, module).call("main", &[buffer(), buffer(), Datum::index(trips)])
}

#[test]
fn the_order_of_the_text_does_not_matter() {
    let (passes, mut compared) = (passes(), 0);
    for seed in 0..60 {
        let visible = ["%c1", "%c3", "%n"].map(str::to_owned).to_vec();
        let mut writer = Writer { rng: Rng::with_seed(seed), ops: Vec::new(), visible, token: "%start".to_owned() };
        writer.statements(2);
        let (ir, module) = read(&writer.text());
        // A division faults if something that must run needs it.
        let expected: Vec<_> = [0, 2].into_iter().filter_map(|n| Some((n, run(&ir, module, n).ok()?))).collect();
        for pipeline in ["linearize", "loop-link-ranges,linearize", "loop-order", "loop-split-ends,cse,dce,linearize"] {
            writer.rng.shuffle(&mut writer.ops);
            let text = writer.text();
            let (mut ir, module) = read(&text);
            let outcome = PassManager::parse(&format!("any({pipeline})"), &passes).unwrap().run(&mut ir, module);
            assert_eq!(outcome, Ok(()), "seed {seed}, {pipeline} on\n{text}");
            for (trips, expected) in &expected {
                let found = run(&ir, module, *trips).map(|found| expected.difference(&found, Tolerance::Exact));
                assert!(
                    matches!(found, Ok(None)),
                    "seed {seed}, {pipeline}: {found:?}\n{text}\n{}",
                    print(&ir, module)
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 250, "{compared}");
}

#[test]
fn a_range_follows_its_sibling_or_else_its_parent() {
    let (ir, module) = read(
        "func.func @main(%n: index) {
           loop.graph {
             %i = loop.range %n : index
             %j = loop.range %i : index
             %end_j = loop.end %j : index
             %k = loop.range %i : index
             %sum = arith.addi %k, %k : index
             %end_k = loop.end %k : index after(%sum : index)
             %end_i = loop.end %i : index after(%end_k, %end_j : none, none)
             %l = loop.range %n : index
             %end_l = loop.end %l : index
             loop.sink after(%end_l, %end_i : none, none)
           }
           return
         }",
    );
    let ranges: Vec<Range> = ir.walk(module).filter_map(|op| ir.cast(op)).collect();
    let ends: Vec<End> = ir.walk(module).filter_map(|op| ir.cast(op)).collect();
    let order = GraphOrder::of(&ir, ir.walk(module).find_map(|op| ir.cast::<Graph>(op)).unwrap()).unwrap();
    let found: Vec<_> = ranges.iter().map(|&range| order.predecessor(range)).collect();
    let (parent, sibling) = (Predecessor::Parent, Predecessor::Sibling);
    assert_eq!(found, [None, Some(parent(ranges[0])), Some(sibling(ends[0])), Some(sibling(ends[2]))]);
    let sum = ir.next_op(ranges[2]).unwrap();
    assert_eq!(order.open_ranges(sum).collect::<Vec<_>>(), [ranges[2], ranges[0]]);
    assert_eq!(order.open_ranges(ends[2]).count(), 0);
}

#[test]
fn siblings_are_ordered_beyond_one_batch() {
    let chain = (1..150).rev().map(|n| {
        format!(
            "%i{n} = loop.range %n : index after(%e{} : none) {{number = {n}}}\n%e{n} = loop.end %i{n} : index\n",
            n - 1
        )
    });
    let (ir, module) = read(&format!(
        "func.func @main(%n: index) {{ loop.graph {{ {} %e0 = loop.do {{}} loop.sink after(%e149 : none) }} return }}",
        chain.collect::<String>()
    ));
    let order = GraphOrder::of(&ir, ir.walk(module).find_map(|op| ir.cast::<Graph>(op)).unwrap()).unwrap();
    let numbers = order.ops().iter().filter_map(|&op| ir.attr(op, "number")?.as_int(&ir));
    assert!(numbers.eq(1..150));
}

#[test]
fn loops_nest_only_to_the_limit() {
    let ranges = (1..300).map(|n| format!("%i{n} = loop.range %i{} : index\n", n - 1));
    let ends = (1..300).map(|n| format!("%e{n} = loop.end %i{n} : index after(%e{} : none)\n", n + 1));
    let (ir, module) = read(&format!(
        "func.func @main(%i0: index) {{ loop.graph {{ {} %e300 = loop.do {{}} loop.sink after(%e1 : none) }} return }}",
        ranges.chain(ends).collect::<String>()
    ));
    let error = GraphOrder::of(&ir, ir.walk(module).find_map(|op| ir.cast::<Graph>(op)).unwrap()).unwrap_err();
    assert!(error.message.contains("the limit of 256"), "{error}");
}
