//! Random programs of loop nests whose every access is in range.

use fastrand::Rng;

/// The greatest value of `%n` and `%m`. The least is 0.
pub(crate) const MOST: i64 = 6;
const SQUARE: &str = "memref<16x16xi32>";

/// What the programs may hold.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Scope {
    /// Affine loops, tests and accesses, through views.
    Constant,
    /// Also the symbols `%n` and `%m`.
    Symbolic,
    /// Also local buffers, carried values, calls, copies, and indices and tests that depend on data.
    Anything,
}

/// An affine expression of values, with the least and the greatest value that it can have.
#[derive(Clone)]
struct Term {
    text: String,
    low: i64,
    high: i64,
}

impl Term {
    fn new(text: impl Into<String>, low: i64, high: i64) -> Self {
        Self { text: text.into(), low, high }
    }

    fn constant(value: i64) -> Self {
        Self::new(value.to_string(), value, value)
    }

    fn plus(&self, other: &Self) -> Self {
        Self::new(format!("{} + {}", self.text, other.text), self.low + other.low, self.high + other.high)
    }

    fn times(&self, factor: i64) -> Self {
        let (a, b) = (self.low * factor, self.high * factor);
        Self::new(format!("({}) * {factor}", self.text), a.min(b), a.max(b))
    }

    fn modulo(&self, divisor: i64) -> Self {
        Self::new(format!("({}) mod {divisor}", self.text), 0, divisor - 1)
    }
}

#[derive(Clone)]
struct Buffer {
    name: String,
    ty: &'static str,
    shape: &'static [i64],
}

fn buffer(name: &str, ty: &'static str, shape: &'static [i64]) -> Buffer {
    Buffer { name: name.to_owned(), ty, shape }
}

struct Writer {
    random: Rng,
    scope: Scope,
    text: String,
    names: usize,
    counters: Vec<Term>,
    buffers: Vec<Buffer>,
    /// Loaded and computed values that are in scope.
    values: Vec<String>,
    /// One choice in so many is an unusual one.
    rarity: u32,
    /// The bounds of the latest loop at each depth, which siblings like to share.
    ranges: [Option<(String, i64, i64)>; 4],
    is_main: bool,
}

/// A module whose `@main` takes two squares, a row, `%n` and `%m`.
pub(crate) fn program(seed: u64, scope: Scope) -> String {
    let mut random = Rng::with_seed(seed);
    let rarity = [3, 6, 12, 40][random.usize(..4)];
    let (text, counters, buffers, values, ranges) = Default::default();
    let mut w = Writer { random, scope, text, names: 0, counters, buffers, values, rarity, ranges, is_main: false };
    if scope == Scope::Anything {
        w.line(format!("func.func private @helper(%A: {SQUARE}, %B: {SQUARE}, %n: index, %m: index) -> {SQUARE} {{"));
        w.start(vec![buffer("%A", SQUARE, &[16, 16]), buffer("%B", SQUARE, &[16, 16])]);
        w.nest();
        let returned = w.pick(&["%A", "%B"]);
        w.line(format!("return {returned} : {SQUARE}\n}}"));
    }
    w.line(format!("func.func @main(%A: {SQUARE}, %B: {SQUARE}, %V: memref<64xi32>, %n: index, %m: index) {{"));
    let mut buffers =
        vec![buffer("%A", SQUARE, &[16, 16]), buffer("%B", SQUARE, &[16, 16]), buffer("%V", "memref<64xi32>", &[64])];
    let views = [
        (
            "subview %A[1, 2] [7, 7] [2, 2] : memref<16x16xi32> to",
            "memref<7x7xi32, strided<[32, 2], offset: 18>>",
            &[7, 7][..],
        ),
        ("subview %B[3, 0] [1, 16] [1, 1] : memref<16x16xi32> to", "memref<16xi32, strided<[1], offset: 48>>", &[16]),
        ("transpose %B (i, j) -> (j, i) : memref<16x16xi32> to", "memref<16x16xi32, strided<[1, 16]>>", &[16, 16]),
        ("collapse_shape %A [[0, 1]] : memref<16x16xi32> into", "memref<256xi32>", &[256]),
        ("expand_shape %V [[0, 1]] output_shape [8, 8] : memref<64xi32> into", "memref<8x8xi32>", &[8, 8]),
        ("cast %A : memref<16x16xi32> to", "memref<?x16xi32>", &[16, 16]),
        (
            "reinterpret_cast %V to offset: [3], sizes: [12, 12], strides: [2, 1] : memref<64xi32> to",
            "memref<12x12xi32, strided<[2, 1], offset: 3>>",
            &[12, 12],
        ),
    ];
    for (op, ty, shape) in views {
        if w.is_rare() {
            buffers.push(buffer(&w.define(format!("memref.{op} {ty}")), ty, shape));
        }
    }
    (w.is_main, w.ranges) = (true, Default::default());
    w.start(buffers);
    for _ in 0..w.random.usize(1..=3) {
        if w.is_rare() {
            w.statement();
        }
        w.nest();
    }
    w.line("return\n}");
    w.text
}

impl Writer {
    fn start(&mut self, buffers: Vec<Buffer>) {
        self.buffers = buffers;
        self.values = vec![self.define("arith.constant 7 : i32")];
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.counters.len()), line.as_ref());
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn define(&mut self, op: impl AsRef<str>) -> String {
        let name = self.name();
        self.line(format!("{name} = {}", op.as_ref()));
        name
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    fn is_rare(&mut self) -> bool {
        self.random.u32(..self.rarity) == 0
    }

    fn symbol(&mut self) -> Term {
        match self.scope {
            Scope::Constant => Term::constant(self.random.i64(2..=MOST)),
            _ => Term::new(self.pick(&["symbol(%n)", "symbol(%n)", "symbol(%m)"]), 0, MOST),
        }
    }

    fn variable(&mut self) -> Term {
        if self.counters.is_empty() || self.random.u32(..6) == 0 {
            self.symbol()
        } else {
            self.pick(&self.counters.clone())
        }
    }

    /// `term`, now and then disguised.
    fn vary(&mut self, mut term: Term) -> Term {
        while self.is_rare() {
            let number = self.random.i64(2..=3);
            let (low, high) = (term.low.div_euclid(number), term.high.div_euclid(number));
            term = match self.random.u32(..9) {
                0 => term.times(self.pick(&[-1, 2, 3])),
                1 => term.plus(&self.variable()),
                2 => term.plus(&self.variable().times(-1)),
                3 => Term::new(format!("({}) floordiv {number}", term.text), low, high),
                4 => Term::new(format!("({}) ceildiv {number}", term.text), low, high + 1),
                5 => term.modulo(number + 1),
                _ => term.plus(&Term::constant(self.random.i64(-2..=2))),
            };
        }
        term
    }

    /// `KIND<(d0, ...)[s0, s1] BODY>(counters)[symbols]`, with the values in `body` renamed.
    fn applied(&self, kind: &str, body: &str) -> String {
        let mut body = body.replace("symbol(%n)", "s0").replace("symbol(%m)", "s1");
        for (dim, counter) in self.counters.iter().enumerate() {
            body = body.replace(&counter.text, &format!("d{dim}"));
        }
        let dims: Vec<String> = (0..self.counters.len()).map(|dim| format!("d{dim}")).collect();
        let counters: Vec<&str> = self.counters.iter().map(|counter| &counter.text[..]).collect();
        format!("{kind}<({})[s0, s1] {body}>({})[%n, %m]", dims.join(", "), counters.join(", "))
    }

    /// `%buffer[subscripts] : type`
    fn cell(&mut self) -> String {
        let buffer = self.pick(&self.buffers.clone());
        self.cell_of(&buffer)
    }

    fn cell_of(&mut self, buffer: &Buffer) -> String {
        let subscripts = buffer.shape.iter().enumerate().map(|(dim, &extent)| {
            let usual =
                self.counters.get(dim).cloned().filter(|_| self.random.u32(..5) > 0).unwrap_or_else(|| self.variable());
            let shift = if self.random.u32(..5) == 0 { self.random.i64(0..=2) } else { 1 };
            let term = self.vary(usual).plus(&Term::constant(shift));
            let term = if term.low < 0 { term.plus(&Term::constant(-term.low)) } else { term };
            if term.high < extent { term.text } else { term.modulo(extent).text }
        });
        format!("{}[{}] : {}", buffer.name, subscripts.collect::<Vec<_>>().join(", "), buffer.ty)
    }

    fn range(&mut self) -> (String, i64, i64) {
        let depth = self.counters.len();
        let is_portable = |range: &(String, i64, i64)| !range.0.contains("%i");
        if let Some(shared) = self.ranges[depth].clone().filter(|range| is_portable(range) && self.random.u32(..3) > 0)
        {
            return shared;
        }
        let mut side = |is_upper: bool| {
            let bounds = (0..1 + usize::from(self.is_rare())).map(|_| {
                let term = match self.random.u32(..8) {
                    0 | 1 if depth > 0 => self.variable(),
                    2 | 3 if is_upper => self.symbol(),
                    _ => Term::constant(if is_upper { self.random.i64(3..=7) } else { self.random.i64(0..=2) / 2 }),
                };
                Some(self.vary(term.clone())).filter(|varied| varied.low >= -4 && varied.high <= 12).unwrap_or(term)
            });
            let bounds: Vec<Term> = bounds.collect();
            let texts: Vec<&str> = bounds.iter().map(|bound| &bound.text[..]).collect();
            let is_plain = texts.len() == 1 && texts[0].parse::<i64>().is_ok();
            let text = match (is_plain, &texts[..]) {
                (true, _) => texts[0].to_owned(),
                (_, ["symbol(%n)"]) => "%n".to_owned(),
                _ => format!(
                    "{} {}",
                    if is_upper { "min" } else { "max" },
                    self.applied("affine_map", &format!("-> ({})", texts.join(", ")))
                ),
            };
            (text, bounds[0].clone())
        };
        let ((lower, first), (upper, end)) = (side(false), side(true));
        let step = if self.is_rare() { self.random.i64(2..=3) } else { 1 };
        let range = (format!("{lower} to {upper} step {step}"), first.low, (end.high - 1).max(first.low));
        self.ranges[depth] = Some(range.clone());
        range
    }

    /// Writes a region's ops and its closing brace.
    fn region(&mut self, body: impl FnOnce(&mut Self)) {
        let (values, buffers, counters) = (self.values.len(), self.buffers.len(), self.counters.len());
        body(self);
        self.values.truncate(values);
        self.buffers.truncate(buffers);
        self.counters.truncate(counters);
        self.line("}");
    }

    fn counted(
        &mut self,
        before: &str,
        after: &str,
        (range, low, high): (String, i64, i64),
        body: impl FnOnce(&mut Self),
    ) {
        let counter = format!("%i{}", self.counters.len());
        self.line(format!("{before}affine.for {counter} = {range}{after} {{"));
        self.region(|w| {
            w.counters.push(Term::new(counter, low, high));
            body(w);
        });
    }

    fn nest(&mut self) {
        let range = self.range();
        self.counted("", "", range, |w| match w.counters.len() < 3 && w.random.usize(..4) > w.counters.len() {
            true => w.nest(),
            false => (0..w.pick(&[1, 1, 2, 3])).for_each(|_| w.statement()),
        });
    }

    fn value(&mut self) -> String {
        let op = match self.random.u32(..10) {
            0 => return self.pick(&self.values.clone()),
            1 if !self.counters.is_empty() => {
                format!("arith.index_cast {} : index to i32", self.pick(&self.counters.clone()).text)
            }
            2..5 => format!(
                "arith.{} {}, {} : i32",
                self.pick(&["addi", "subi", "xori", "muli"]),
                self.value(),
                self.value()
            ),
            _ => format!("affine.load {}", self.cell()),
        };
        let value = self.define(op);
        self.values.push(value.clone());
        value
    }

    /// Folds something into a value. Most ways are reductions.
    fn update(&mut self, old: &str) -> String {
        let (kind, other) = (self.pick(&["addi", "addi", "addi", "subi", "maxsi", "xori"]), self.value());
        let op = match self.random.u32(..10) {
            0 => {
                let test = format!("arith.cmpi {}, {old}, {other} : i32", self.pick(&["slt", "uge", "sgt"]));
                format!("arith.select {}, {old}, {other} : i32", self.define(test))
            }
            1 => {
                let (test, new) = (self.test(), self.update(old));
                format!("arith.select {test}, {new}, {old} : i32")
            }
            2 => {
                let partial = self.update(old);
                return self.update(&partial);
            }
            3 if self.scope == Scope::Anything && self.counters.len() < 3 => return self.carried(old),
            4 => format!("arith.{kind} {other}, {old} : i32"),
            _ => format!("arith.{kind} {old}, {other} : i32"),
        };
        let new = self.define(op);
        if self.is_rare() {
            self.values.push(new.clone());
        }
        new
    }

    fn test(&mut self) -> String {
        let op = format!("arith.cmpi slt, {}, {} : i32", self.value(), self.value());
        self.define(op)
    }

    fn carried(&mut self, init: &str) -> String {
        let (result, argument, range) = (self.name(), self.name(), self.range());
        self.counted(&format!("{result} = "), &format!(" iter_args({argument} = {init}) -> i32"), range, |w| {
            let next = w.update(&argument);
            if w.random.u32(..3) == 0 {
                w.statement();
            }
            w.line(format!("affine.yield {next} : i32"));
        });
        result
    }

    fn store(&mut self, value: String, cell: String) {
        self.line(format!("affine.store {value}, {cell}"));
    }

    fn statement(&mut self) {
        let has_room = self.counters.len() < 3;
        match self.random.u32(..12) {
            0 | 1 if has_room => self.nest(),
            2 => self.branch(),
            3 | 4 if self.scope == Scope::Anything && (self.is_rare() || self.random.bool()) => self.unusual(),
            5..8 => {
                let cell = self.cell();
                let old = self.define(format!("affine.load {cell}"));
                let new = self.update(&old);
                self.store(new, cell);
            }
            _ => {
                let (value, cell) = (self.value(), self.cell());
                self.store(value, cell);
            }
        }
    }

    fn branch(&mut self) {
        let constraints = (0..self.random.usize(1..=2)).map(|_| {
            let (term, limit) = (self.variable(), self.random.i64(1..=3));
            format!("{} - {limit} {} 0", self.vary(term).text, self.pick(&[">=", ">=", "<=", "=="]))
        });
        let body = format!(": ({})", constraints.collect::<Vec<_>>().join(", "));
        self.line(format!("affine.if {} {{", self.applied("affine_set", &body)));
        self.region(Self::statement);
        if self.random.bool() {
            self.line("else {");
            self.region(Self::statement);
        }
    }

    fn unusual(&mut self) {
        match self.random.u32(..9) {
            0 => {
                let test = self.test();
                self.line(format!("scf.if {test} {{"));
                self.region(Self::statement);
            }
            1 => {
                let (value, mask) = (self.value(), self.define("arith.constant 3 : i32"));
                let small = self.define(format!("arith.andi {value}, {mask} : i32"));
                let index = self.define(format!("arith.index_cast {small} : i32 to index"));
                let cell = format!("{}[{index}, {index}] : {SQUARE}", self.pick(&["%A", "%B"]));
                let old = self.define(format!("memref.load {cell}"));
                let new = self.update(&old);
                self.line(format!("memref.store {new}, {cell}"));
            }
            2 if self.is_main && self.counters.len() < 2 => {
                let (a, b) = (self.pick(&["%A", "%B"]), self.pick(&["%A", "%B"]));
                let result = self.define(format!(
                    "func.call @helper({a}, {b}, %n, %m) : ({SQUARE}, {SQUARE}, index, index) -> {SQUARE}"
                ));
                self.buffers.push(buffer(&result, SQUARE, &[16, 16]));
            }
            3 if self.is_main => {
                let ty = "memref<4xi32, strided<[1], offset: ?>>";
                let [from, to] = self.pick(&[["%A", "%B"], ["%B", "%A"]]).map(|name| {
                    let (term, column) = (self.variable().modulo(16), self.random.i64(0..8));
                    let row = self
                        .define(format!("affine.apply {}", self.applied("affine_map", &format!("-> ({})", term.text))));
                    self.define(format!("memref.subview {name}[{row}, {column}] [1, 4] [1, 1] : {SQUARE} to {ty}"))
                });
                self.line(format!("memref.copy {from}, {to} : {ty} to {ty}"));
            }
            4 => {
                let local = buffer(&self.define("memref.alloca() : memref<i32>"), "memref<i32>", &[]);
                let (value, cell) = (self.value(), self.cell_of(&local));
                self.store(value, cell);
                self.buffers.extend([local.clone(), local]);
            }
            5 if self.counters.len() < 3 => {
                // These divide by zero only if they run outside their loop.
                let divisor = self.define("arith.index_cast %n : index to i32");
                let dividend = self.value();
                self.counted("", "", ("0 to %n".into(), 0, MOST - 1), |w| {
                    let share = w.define("affine.apply affine_map<()[s0] -> (12 floordiv s0)>()[%n]");
                    let share = w.define(format!("arith.index_cast {share} : index to i32"));
                    w.values.push(share);
                    let (quotient, cell) = (w.define(format!("arith.divui {dividend}, {divisor} : i32")), w.cell());
                    w.store(quotient, cell);
                });
            }
            6 | 7 if self.is_main && self.counters.len() < 3 => {
                let scratch = format!("%V[%i{} + 40] : memref<64xi32>", self.counters.len());
                let (range, other) = (self.range(), self.range());
                let reread = if self.is_rare() { other } else { range.clone() };
                self.counted("", "", range, |w| {
                    let value = w.value();
                    w.store(value, scratch.clone());
                });
                self.counted("", "", reread, |w| {
                    let (value, cell) = (w.define(format!("affine.load {scratch}")), w.cell());
                    w.store(value, cell);
                });
            }
            _ if self.counters.len() < 3 => {
                let init = self.value();
                let (total, cell) = (self.carried(&init), self.cell());
                self.store(total, cell);
            }
            _ => {}
        }
    }
}
