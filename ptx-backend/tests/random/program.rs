//! A program as it is being written.
//!
//! Integers wrap. Floats hold whole numbers, and each tensor knows a bound on them, so that no op rounds. Results are then
//! the same in any order of a reduction and with any multiply fused, and can be compared exactly.

use std::fmt::{self, Display};

use fastrand::Rng;
use ptxir_backend::plan::{self, DType, TensorType, Tensors};

const EXTENTS: [usize; 22] = [1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 12, 16, 17, 31, 32, 33, 64, 130, 1030];
const ELEMENTS: [&str; 14] =
    ["i1", "i8", "i16", "i32", "i32", "i64", "index", "f16", "f16", "bf16", "f32", "f32", "f32", "f64"];
/// The bound on the floats of a new input.
pub(crate) const SMALL: f64 = 3.0;

/// Makes a new tensor from one that exists, unless that does not suit it.
pub(crate) type Step = fn(&mut Program, &Tensor) -> Option<Tensor>;
pub(crate) type Element = &'static str;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Extent {
    pub(crate) size: usize,
    /// The number of the value that holds it, unless types say it.
    value: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct Tensor {
    pub(crate) name: String,
    pub(crate) shape: Vec<Extent>,
    pub(crate) element: Element,
    /// No float is larger. If it is infinite, they may be infinite or NaN.
    pub(crate) bound: f64,
    /// Whether the floats are whole numbers. If not, they are approximate, and may only be moved.
    pub(crate) is_exact: bool,
}

#[derive(Clone)]
pub(crate) struct Program {
    pub(crate) rng: Rng,
    /// What the steps have made.
    pub(crate) made: Vec<Tensor>,
    /// About how many elements a tensor may have.
    pub(crate) budget: usize,
    is_dynamic: bool,
    has_empty: bool,
    arguments: Vec<(Tensor, plan::Tensor)>,
    body: String,
    names: usize,
}

pub(crate) struct Case {
    pub(crate) text: String,
    pub(crate) inputs: Tensors,
    pub(crate) tolerance: f64,
}

pub(crate) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `d0, d2`
pub(crate) fn dims(loops: impl IntoIterator<Item = usize>) -> String {
    list(loops.into_iter().map(|dim| format!("d{dim}")))
}

pub(crate) fn count(shape: &[Extent]) -> usize {
    shape.iter().map(|extent| extent.size).product()
}

pub(crate) fn is_float(element: Element) -> bool {
    element.contains('f')
}

/// The largest float up to which all whole numbers exist.
pub(crate) fn exact_limit(element: Element) -> f64 {
    match element {
        "bf16" => 256.0,
        "f16" => 2048.0,
        "f32" | "f64" => 16_777_216.0,
        _ => f64::INFINITY,
    }
}

/// `3.0 : f32` or `3 : i8`
pub(crate) fn number(value: i64, element: Element) -> String {
    let value = if element == "i1" { value & 1 } else { value };
    format!("{value}{} : {element}", if is_float(element) { ".0" } else { "" })
}

impl From<usize> for Extent {
    fn from(size: usize) -> Self {
        Self { size, value: None }
    }
}

impl Extent {
    pub(crate) fn is_dynamic(self) -> bool {
        self.value.is_some()
    }
}

/// As a list of sizes spells it.
impl Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value {
            Some(value) => write!(f, "%v{value}"),
            None => self.size.fmt(f),
        }
    }
}

impl Tensor {
    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    pub(crate) fn ty(&self) -> String {
        let extent = |extent: &Extent| if extent.is_dynamic() { "?x".to_owned() } else { format!("{extent}x") };
        format!("tensor<{}{}>", self.shape.iter().map(extent).collect::<String>(), self.element)
    }

    /// `%x : tensor<2xf32>`
    pub(crate) fn typed(&self) -> String {
        format!("{} : {}", self.name, self.ty())
    }

    /// The map that reads it at the same point.
    pub(crate) fn same(&self) -> String {
        dims(0..self.rank())
    }

    /// Itself, if arithmetic may be done on it.
    pub(crate) fn exact(&self) -> Option<&Self> {
        self.is_exact.then_some(self)
    }

    /// Takes in what is known of the numbers of another tensor, some of which it holds.
    pub(crate) fn or_like(self, other: &Self) -> Self {
        Self { bound: self.bound.max(other.bound), is_exact: self.is_exact && other.is_exact, ..self }
    }
}

/// `%a, %b : tensor<2xf32>, tensor<2xf32>`
pub(crate) fn typed(tensors: &[&Tensor]) -> String {
    format!("{} : {}", list(tensors.iter().map(|x| &x.name)), list(tensors.iter().map(|x| x.ty())))
}

impl Program {
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (budget, is_dynamic, has_empty) =
            (if seed % 16 == 15 { 20_000 } else { 1500 }, rng.u8(..4) == 0, rng.u8(..12) == 0);
        let (made, arguments, body) = Default::default();
        let mut program = Self { rng, made, budget, is_dynamic, has_empty, arguments, body, names: 0 };
        let rank = program.pick([0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5]);
        let (shape, element) = (program.shape(rank), program.element());
        let first = program.input(&shape, element);
        program.made.push(first);
        program
    }

    pub(crate) fn pick<T, I: IntoIterator<Item = T, IntoIter: ExactSizeIterator>>(&mut self, choices: I) -> T {
        self.rng.choice(choices).unwrap()
    }

    pub(crate) fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    pub(crate) fn element(&mut self) -> Element {
        self.pick(ELEMENTS)
    }

    pub(crate) fn axis(&mut self, x: &Tensor) -> Option<usize> {
        self.rng.choice(0..x.rank())
    }

    /// A new extent of at most `most`. A dynamic one is that of an argument of its own.
    pub(crate) fn extent(&mut self, most: usize) -> Extent {
        let fitting: Vec<usize> = EXTENTS.into_iter().filter(|&size| size <= most.max(1)).collect();
        let size = if self.has_empty && self.one_in(4) { 0 } else { self.pick(fitting) };
        if !self.is_dynamic || self.one_in(2) {
            return size.into();
        }
        let (axis, name) = (self.define("arith.constant 0 : index"), self.name());
        let extent = Extent { size, value: Some(self.names) };
        let source = self.input(&[extent], "i8");
        self.line(format!("{name} = tensor.dim {}, {axis} : {}", source.name, source.ty()));
        extent
    }

    /// The sum (`addi`) or product (`muli`) of two extents.
    pub(crate) fn combine(&mut self, op: &str, a: Extent, b: Extent) -> Extent {
        let size = if op == "addi" { a.size + b.size } else { a.size * b.size };
        if !a.is_dynamic() && !b.is_dynamic() {
            return size.into();
        }
        let (a, b) = (self.index(a), self.index(b));
        self.define(format!("arith.{op} {a}, {b} : index"));
        Extent { size, value: Some(self.names) }
    }

    /// The extent as a value.
    pub(crate) fn index(&mut self, extent: Extent) -> String {
        if extent.is_dynamic() { extent.to_string() } else { self.define(format!("arith.constant {extent} : index")) }
    }

    fn shape(&mut self, rank: usize) -> Vec<Extent> {
        let mut shape = Vec::new();
        while shape.len() < rank {
            let extent = self.extent(self.budget / count(&shape).max(1));
            shape.insert(self.rng.usize(..=shape.len()), extent);
        }
        shape
    }

    pub(crate) fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub(crate) fn line(&mut self, text: impl Display) {
        self.body += &format!("  {text}\n");
    }

    /// Adds an op, and gives the name of its result.
    pub(crate) fn define(&mut self, op: impl Display) -> String {
        let name = self.name();
        self.line(format!("{name} = {op}"));
        name
    }

    /// A tensor that no op defines yet.
    pub(crate) fn declare(&mut self, shape: &[Extent], element: Element, bound: f64) -> Tensor {
        Tensor { name: self.name(), shape: shape.to_vec(), element, bound, is_exact: true }
    }

    /// Defines a tensor with the numbers of `like`, by the op that `text` writes for the result's type.
    pub(crate) fn derive(&mut self, like: &Tensor, shape: &[Extent], text: impl FnOnce(String) -> String) -> Tensor {
        let result = self.declare(shape, like.element, 0.0).or_like(like);
        self.line(format!("{} = {}", result.name, text(result.ty())));
        result
    }

    pub(crate) fn input(&mut self, shape: &[Extent], element: Element) -> Tensor {
        let (is_wild, is_narrow) = (is_float(element) && self.one_in(6), self.one_in(2));
        let tensor = self.declare(shape, element, if is_wild { f64::INFINITY } else { SMALL });
        let dtypes = [DType::I1, DType::I8, DType::I16, DType::I32, DType::F16, DType::BF16, DType::F32, DType::F64];
        let dtype = dtypes.into_iter().find(|dtype| dtype.to_string() == element).unwrap_or(DType::I64);
        let draw = |_| {
            let small = self.rng.i64(-SMALL as i64..=SMALL as i64);
            let special = self.pick([f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0]);
            let real = if is_wild && self.one_in(16) { special } else { small as f64 };
            let bits = match dtype {
                DType::F16 => half::f16::from_f64(real).to_bits().into(),
                DType::BF16 => half::bf16::from_f64(real).to_bits().into(),
                DType::F32 => (real as f32).to_bits().into(),
                DType::F64 => real.to_bits(),
                DType::I1 => self.rng.bool().into(),
                _ if is_narrow => small as u64,
                _ => self.rng.u64(..),
            };
            bits.to_le_bytes().into_iter().take(dtype.size_bytes())
        };
        let bytes: Vec<u8> = (0..count(shape)).flat_map(draw).collect();
        let ty = TensorType::new(dtype, shape.iter().map(|extent| extent.size as u64).collect::<Vec<_>>());
        self.arguments.push((tensor.clone(), plan::Tensor::new(ty, bytes).unwrap()));
        tensor
    }

    pub(crate) fn empty(&mut self, shape: &[Extent], element: Element) -> Tensor {
        let (result, sizes) = (self.declare(shape, element, 0.0), shape.iter().filter(|extent| extent.is_dynamic()));
        self.line(format!("{} = tensor.empty({}) : {}", result.name, list(sizes), result.ty()));
        result
    }

    /// A tensor whose elements are all `constant`, which has its type after it.
    pub(crate) fn filled(&mut self, shape: &[Extent], element: Element, constant: &str) -> Tensor {
        let (empty, scalar) = (self.empty(shape, element), self.define(format!("arith.constant {constant}")));
        let fill = |ty| format!("linalg.fill ins({scalar} : {element}) outs({}) -> {ty}", empty.typed());
        Tensor { bound: SMALL, ..self.derive(&empty, shape, fill) }
    }

    /// An exact tensor of this type: one that exists if it can be, or else a constant or a new input.
    pub(crate) fn operand(&mut self, shape: &[Extent], element: Element) -> Tensor {
        let fits = |x: &&Tensor| x.shape == shape && x.element == element && x.is_exact;
        let known: Vec<Tensor> = self.made.iter().filter(fits).cloned().collect();
        let value = |p: &mut Self| number(p.rng.i64(-3..=3), element);
        match self.rng.u8(..8) {
            0..5 if !known.is_empty() => self.pick(known),
            5 => {
                let constant = value(self);
                self.filled(shape, element, &constant)
            }
            6 if (1..300).contains(&count(shape)) && !shape.iter().any(|extent| extent.is_dynamic()) => {
                let mut items: Vec<String> =
                    (0..count(shape)).map(|_| value(self).split(' ').take(1).collect()).collect();
                for extent in shape.iter().rev() {
                    items = items.chunks(extent.size).map(|row| format!("[{}]", list(row))).collect();
                }
                let like = self.declare(shape, element, SMALL);
                self.derive(&like, shape, |ty| format!("arith.constant dense<{}> : {ty}", items[0]))
            }
            _ => self.input(shape, element),
        }
    }

    /// A `linalg.generic` whose operands come with their maps' results. `body` sees their elements as `%a`, `%b` and so
    /// on, and the outputs' as `%o0`, `%o1`; it defines `%r0`, `%r1`. The loops in `reduced` are reductions.
    pub(crate) fn generic(
        &mut self,
        (loops, reduced): (usize, &[usize]),
        inputs: &[(&Tensor, String)],
        outputs: &[(&Tensor, String)],
        body: &str,
    ) -> Vec<Tensor> {
        let maps = inputs.iter().chain(outputs).map(|(_, map)| format!("affine_map<({}) -> ({map})>", dims(0..loops)));
        let kinds = list((0..loops).map(|dim| if reduced.contains(&dim) { "\"reduction\"" } else { "\"parallel\"" }));
        let [ins, outs] = [inputs, outputs].map(|operands| operands.iter().map(|(x, _)| *x).collect::<Vec<_>>());
        let read = ins.iter().zip('a'..).map(|(x, letter)| format!("%{letter}: {}", x.element));
        let arguments = list(read.chain(outs.iter().zip(0..).map(|(x, n)| format!("%o{n}: {}", x.element))));
        let results: Vec<Tensor> = outs.iter().map(|x| self.declare(&x.shape, x.element, x.bound)).collect();
        self.line(format!(
            "{} = linalg.generic {{indexing_maps = [{}], iterator_types = [{kinds}]}} {} outs({}) {{\n  ^bb0({arguments}):\n    \
             {body}\n    linalg.yield {} : {}\n  }} -> ({})",
            list(results.iter().map(|x| &x.name)),
            list(maps),
            if ins.is_empty() { String::new() } else { format!("ins({})", typed(&ins)) },
            typed(&outs),
            list((0..outs.len()).map(|n| format!("%r{n}"))),
            list(outs.iter().map(|x| x.element)),
            list(outs.iter().map(|x| x.ty())),
        ));
        results
    }

    /// A `linalg.generic` with one new output of this type, and no reductions.
    pub(crate) fn map(
        &mut self,
        (shape, element, bound): (&[Extent], Element, f64),
        inputs: &[(&Tensor, String)],
        body: &str,
    ) -> Tensor {
        let output = Tensor { bound, ..self.empty(shape, element) };
        self.generic((shape.len(), &[]), inputs, &[(&output, output.same())], body).remove(0)
    }

    /// `x`, with its floats clamped to small ones if they may be above `limit`.
    pub(crate) fn within(&mut self, x: &Tensor, limit: f64) -> Option<Tensor> {
        let t = x.exact()?.element;
        if !is_float(t) || x.bound <= limit {
            return Some(x.clone());
        }
        let bound = Some(limit.min(SMALL).floor()).filter(|&bound| bound >= 1.0)?;
        let body = format!(
            "%low = arith.constant -{bound}.0 : {t} %high = arith.constant {bound}.0 : {t} \
             %x = arith.maxnumf %a, %low : {t} %r0 = arith.minnumf %x, %high : {t}"
        );
        Some(self.map((&x.shape, t, bound), &[(x, x.same())], &body))
    }

    /// Applies a step to the latest tensor or to any, and leaves no trace if it does not suit.
    pub(crate) fn attempt(&mut self, step: Step) {
        let x = if self.one_in(3) { self.rng.choice(&self.made) } else { self.made.last() }.unwrap().clone();
        let mut trial = Self { rng: self.rng.fork(), ..self.clone() };
        if let Some(result) = step(&mut trial, &x).filter(|result| count(&result.shape) <= 4 * self.budget) {
            trial.made.push(result);
            *self = trial;
        }
    }

    /// The last tensor, most that nothing uses, and a few others. One may be an argument, or be returned twice.
    pub(crate) fn results(&self) -> Vec<&Tensor> {
        let mut rng = self.rng.clone();
        let is_used = |x: &Tensor| {
            [" ", ",", "["].iter().map(|end| self.body.matches(&format!("{}{end}", x.name)).count()).sum::<usize>() > 1
        };
        let (last, others) = self.made.split_last().unwrap();
        let kept = others.iter().filter(|x| rng.u8(..8) < if is_used(x) { 1 } else { 7 });
        let mut results: Vec<&Tensor> = kept.chain([last]).collect();
        results.extend((rng.u8(..16) == 0).then_some(last));
        results
    }

    pub(crate) fn finish(&self, results: &[&Tensor]) -> Case {
        let parameters = list(self.arguments.iter().map(|(argument, _)| argument.typed()));
        let types = list(results.iter().map(|result| result.ty()));
        let inputs = self.arguments.iter().zip(0..).map(|((_, data), n)| (format!("arg{n}"), data.clone()));
        Case {
            text: format!(
                "func.func @main({parameters}) -> ({types}) {{\n{}  return {}\n}}\n",
                self.body,
                typed(results)
            ),
            inputs: inputs.collect(),
            tolerance: results
                .iter()
                .filter(|x| !x.is_exact)
                .map(|x| 0.4 / exact_limit(x.element).sqrt())
                .fold(0.0, f64::max),
        }
    }
}
