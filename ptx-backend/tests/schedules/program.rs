//! Writes a tensor program as MLIR while working out its results in plain Rust.
//!
//! Integers wrap, and floats hold small whole numbers, so any order of a reduction gives the same bits.

use std::fmt::Write;

use fastrand::Rng;
use ptx_run::Simulator;
use ptxir_backend::plan::{self, DType, Plan, TensorType, Tensors};

#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    name: String,
    pub(crate) shape: Vec<usize>,
    pub(crate) dtype: DType,
    values: Vec<i64>,
    hidden: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    Max,
    /// `lhs * 3 + rhs`, which is not associative, so a fold of it must keep its order.
    Horner,
}

pub(crate) struct Program {
    pub(crate) rng: Rng,
    /// The extents that types give as `?`.
    pub(crate) hidden: Vec<usize>,
    arguments: Vec<Tensor>,
    /// Tensors that have a size which no argument has.
    merged: Vec<Tensor>,
    body: String,
    count: usize,
}

pub(crate) struct Run {
    pub(crate) plan: Plan,
    pub(crate) ptx: String,
    pub(crate) stats: ptx_sim::Stats,
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn points(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut point = vec![0; shape.len()];
        for (index, extent) in point.iter_mut().zip(shape).rev() {
            (*index, flat) = (flat % extent, flat / extent);
        }
        point
    })
}

fn position(shape: &[usize], point: impl IntoIterator<Item = usize>) -> usize {
    shape.iter().zip(point).fold(0, |flat, (extent, index)| flat * extent + index)
}

fn wrap(dtype: DType, value: i64) -> i64 {
    let unused = if dtype.is_float() { 0 } else { 64 - 8 * dtype.size_bytes() };
    value << unused >> unused
}

fn map(rank: usize, results: impl IntoIterator<Item = String>) -> String {
    format!("affine_map<({}) -> ({})>", list((0..rank).map(|axis| format!("d{axis}"))), list(results))
}

impl Tensor {
    fn ty(&self) -> String {
        let axis = |extent| if self.hidden.contains(extent) { "?x".into() } else { format!("{extent}x") };
        format!("tensor<{}{}>", self.shape.iter().map(axis).collect::<String>(), self.dtype)
    }

    fn at(&self, point: impl IntoIterator<Item = usize>) -> i64 {
        self.values[position(&self.shape, point)]
    }

    /// The map that reads it over loops of `shape`, broadcasting its extents of 1.
    fn broadcast_map(&self, shape: &[usize]) -> String {
        let axis = |axis: usize| if self.shape[axis] == shape[axis] { format!("d{axis}") } else { "0".into() };
        map(shape.len(), (0..shape.len()).map(axis))
    }

    fn data(&self) -> plan::Tensor {
        let encode = |&value: &i64| match self.dtype {
            DType::F16 => half::f16::from_f64(value as f64).to_le_bytes().to_vec(),
            DType::BF16 => half::bf16::from_f64(value as f64).to_le_bytes().to_vec(),
            DType::F32 => (value as f32).to_le_bytes().to_vec(),
            DType::F64 => (value as f64).to_le_bytes().to_vec(),
            dtype => value.to_le_bytes()[..dtype.size_bytes()].to_vec(),
        };
        let shape: Vec<u64> = self.shape.iter().map(|&extent| extent as u64).collect();
        let bytes: Vec<u8> = self.values.iter().flat_map(encode).collect();
        plan::Tensor::new(TensorType::new(self.dtype, shape), bytes).unwrap()
    }
}

impl Binary {
    fn apply(self, lhs: i64, rhs: i64) -> i64 {
        match self {
            Self::Add => lhs.wrapping_add(rhs),
            Self::Sub => lhs.wrapping_sub(rhs),
            Self::Mul => lhs.wrapping_mul(rhs),
            Self::Max => lhs.max(rhs),
            Self::Horner => lhs.wrapping_mul(3).wrapping_add(rhs),
        }
    }

    /// Ops that define `%r` from `%x` and `%y`.
    fn text(self, dtype: DType) -> String {
        let (int, float) = match self {
            Self::Add => ("addi", "addf"),
            Self::Sub => ("subi", "subf"),
            Self::Mul => ("muli", "mulf"),
            Self::Max => ("maxsi", "maximumf"),
            Self::Horner => {
                return format!(
                    "%k = arith.constant 3 : {dtype} %t = arith.muli %x, %k : {dtype} %r = arith.addi %t, %y : {dtype}"
                );
            }
        };
        format!("%r = arith.{} %x, %y : {dtype}", if dtype.is_float() { float } else { int })
    }
}

impl Program {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            hidden: Vec::new(),
            arguments: Vec::new(),
            merged: Vec::new(),
            body: String::new(),
            count: 0,
        }
    }

    fn tensor(&mut self, shape: &[usize], dtype: DType, mut value: impl FnMut(&[usize]) -> i64) -> Tensor {
        self.count += 1;
        let values = points(shape).map(|point| wrap(dtype, value(&point))).collect();
        Tensor { name: format!("%v{}", self.count), shape: shape.to_vec(), dtype, values, hidden: self.hidden.clone() }
    }

    fn line(&mut self, text: String) {
        writeln!(self.body, "  {text}").unwrap();
    }

    /// An `index`, taken from an argument where it is hidden.
    fn size(&mut self, extent: usize) -> String {
        self.count += 1;
        let name = format!("%size{}", self.count);
        let axis_of = |tensor: &Tensor| Some((tensor.clone(), tensor.shape.iter().position(|&it| it == extent)?));
        match self.arguments.iter().chain(&self.merged).find_map(axis_of) {
            Some((tensor, axis)) => self.line(format!(
                "{name}_axis = arith.constant {axis} : index {name} = tensor.dim {}, {name}_axis : {}",
                tensor.name,
                tensor.ty()
            )),
            None => self.line(format!("{name} = arith.constant {extent} : index")),
        }
        name
    }

    /// Defines `NAME_init`.
    fn fill(&mut self, like: &Tensor, value: i64) {
        let Tensor { name, dtype, shape, hidden, .. } = like;
        let sizes = list(shape.iter().filter(|extent| hidden.contains(extent)).map(|&extent| self.size(extent)));
        let (sizes, point) =
            (if sizes.is_empty() { sizes } else { format!("[{sizes}]") }, if dtype.is_float() { ".0" } else { "" });
        self.line(format!("{name}_value = arith.constant {value}{point} : {dtype}"));
        self.line(format!("{name}_init = tensor.splat {name}_value{sizes} : {}", like.ty()));
    }

    pub(crate) fn input(&mut self, shape: &[usize], dtype: DType) -> Tensor {
        let (mut rng, limit) = (self.rng.fork(), if dtype.is_float() { 4 } else { i64::MAX });
        let tensor = self.tensor(shape, dtype, |_| rng.i64(-limit..=limit));
        self.arguments.push(tensor.clone());
        tensor
    }

    /// A `linalg.generic` whose output starts as `init`.
    fn generic(
        &mut self,
        result: &Tensor,
        inputs: &[&Tensor],
        maps: &[String],
        reduces: &[bool],
        init: i64,
        body: &str,
    ) {
        let Tensor { name, dtype, .. } = result;
        let ty = result.ty();
        let kinds = list(reduces.iter().map(|&reduces| if reduces { "\"reduction\"" } else { "\"parallel\"" }));
        let (names, types) =
            (list(inputs.iter().map(|input| &input.name)), list(inputs.iter().map(|input| input.ty())));
        self.fill(result, init);
        self.line(format!("{name} = linalg.generic {{indexing_maps = [{}], iterator_types = [{kinds}]}}", list(maps)));
        self.line(format!(
            "    ins({names} : {types}) outs({name}_init : {ty}) {{ {body} linalg.yield %r : {dtype} }} -> {ty}"
        ));
    }

    /// Operands have one rank, and extents of 1 are broadcast.
    pub(crate) fn binary(&mut self, op: Binary, lhs: &Tensor, rhs: &Tensor) -> Tensor {
        let shape: Vec<usize> = lhs.shape.iter().zip(&rhs.shape).map(|(&a, &b)| if a == 1 { b } else { a }).collect();
        let read = |tensor: &Tensor, point: &[usize]| tensor.at(point.iter().zip(&tensor.shape).map(|(i, n)| i % n));
        let dtype = lhs.dtype;
        let result = self.tensor(&shape, dtype, |point| op.apply(read(lhs, point), read(rhs, point)));
        let maps = [lhs, rhs, &result].map(|tensor| tensor.broadcast_map(&shape));
        let body = format!("^bb0(%x: {dtype}, %y: {dtype}, %out: {dtype}): {}", op.text(dtype));
        self.generic(&result, &[lhs, rhs], &maps, &vec![false; shape.len()], 0, &body);
        result
    }

    /// Folds from 1, so that an init that is lost or counted twice shows. The axes stay, with extent 1.
    pub(crate) fn reduce(&mut self, op: Binary, input: &Tensor, axes: &[usize]) -> Tensor {
        let reduces: Vec<bool> = (0..input.shape.len()).map(|axis| axes.contains(&axis)).collect();
        let shape: Vec<usize> =
            input.shape.iter().zip(&reduces).map(|(&n, &reduces)| if reduces { 1 } else { n }).collect();
        let dtype = input.dtype;
        let mut result = self.tensor(&shape, dtype, |_| 1);
        for (point, &value) in points(&input.shape).zip(&input.values) {
            let cell = &mut result.values[position(&shape, point.iter().zip(&shape).map(|(i, n)| i % n))];
            *cell = wrap(dtype, op.apply(*cell, value));
        }
        let kept =
            reduces.iter().enumerate().map(|(axis, &reduces)| if reduces { "0".into() } else { format!("d{axis}") });
        let maps = [input.broadcast_map(&input.shape), map(shape.len(), kept)];
        self.generic(
            &result,
            &[input],
            &maps,
            &reduces,
            1,
            &format!("^bb0(%y: {dtype}, %x: {dtype}): {}", op.text(dtype)),
        );
        result
    }

    /// Integers change their width.
    pub(crate) fn cast(&mut self, input: &Tensor, dtype: DType) -> Tensor {
        let result = self.tensor(&input.shape, dtype, |point| input.at(point.iter().copied()));
        let op = if dtype.size_bytes() > input.dtype.size_bytes() { "extsi" } else { "trunci" };
        self.line(format!("{} = arith.{op} {} : {} to {}", result.name, input.name, input.ty(), result.ty()));
        result
    }

    pub(crate) fn transpose(&mut self, input: &Tensor, order: &[usize]) -> Tensor {
        let shape: Vec<usize> = order.iter().map(|&axis| input.shape[axis]).collect();
        let inverse: Vec<usize> = (0..order.len()).map(|axis| order.iter().position(|&a| a == axis).unwrap()).collect();
        let result = self.tensor(&shape, input.dtype, |point| input.at(inverse.iter().map(|&axis| point[axis])));
        self.copy(&result, input, inverse.iter().map(|axis| format!("d{axis}")));
        result
    }

    /// Takes `count` elements along an axis, from `start` in steps that may be negative.
    pub(crate) fn slice(&mut self, input: &Tensor, axis: usize, start: usize, count: usize, step: isize) -> Tensor {
        let mut shape = input.shape.clone();
        shape[axis] = count;
        let moved = |(at, &index): (usize, &usize)| {
            if at == axis { start.strict_add_signed(index as isize * step) } else { index }
        };
        let result = self.tensor(&shape, input.dtype, |point| input.at(point.iter().enumerate().map(moved)));
        let text = |at: usize| if at == axis { format!("d{at} * {step} + {start}") } else { format!("d{at}") };
        self.copy(&result, input, (0..shape.len()).map(text));
        result
    }

    fn copy(&mut self, result: &Tensor, input: &Tensor, coordinates: impl Iterator<Item = String>) {
        let (rank, dtype) = (result.shape.len(), result.dtype);
        let maps = [map(rank, coordinates), result.broadcast_map(&result.shape)];
        self.generic(result, &[input], &maps, &vec![false; rank], 0, &format!("^bb0(%r: {dtype}, %out: {dtype}):"));
    }

    pub(crate) fn reshape(&mut self, input: &Tensor, shape: &[usize]) -> Tensor {
        let result = self.tensor(shape, input.dtype, |point| input.values[position(shape, point.iter().copied())]);
        let (name, sizes) = (&result.name, format!("tensor<{}xindex>", shape.len()));
        let listed = list(shape.iter().map(|&extent| self.size(extent)));
        self.line(format!("{name}_shape = tensor.from_elements {listed} : {sizes}"));
        self.line(format!(
            "{name} = tensor.reshape {}({name}_shape) : ({}, {sizes}) -> {}",
            input.name,
            input.ty(),
            result.ty()
        ));
        result
    }

    pub(crate) fn merge_first_axes(&mut self, input: &Tensor) -> Tensor {
        let shape = [&[input.shape[0] * input.shape[1]], &input.shape[2..]].concat();
        let result = self.tensor(&shape, input.dtype, |point| input.values[position(&shape, point.iter().copied())]);
        let others: String = (2..input.shape.len()).map(|axis| format!(", [{axis}]")).collect();
        let (from, to) = (input.ty(), result.ty());
        self.line(format!(
            "{} = tensor.collapse_shape {} [[0, 1]{others}] : {from} into {to}",
            result.name, input.name
        ));
        self.merged.push(result.clone());
        result
    }

    pub(crate) fn matmul(&mut self, lhs: &Tensor, rhs: &Tensor) -> Tensor {
        let dot = |point: &[usize]| {
            let products = (0..lhs.shape[1]).map(|k| lhs.at([point[0], k]).wrapping_mul(rhs.at([k, point[1]])));
            products.fold(0, i64::wrapping_add)
        };
        let result = self.tensor(&[lhs.shape[0], rhs.shape[1]], lhs.dtype, dot);
        let (name, ty) = (&result.name, result.ty());
        self.fill(&result, 0);
        let inputs = format!("{}, {} : {}, {}", lhs.name, rhs.name, lhs.ty(), rhs.ty());
        self.line(format!("{name} = linalg.matmul ins({inputs}) outs({name}_init : {ty}) -> {ty}"));
        result
    }

    /// Compiles and runs the program, and checks every result.
    pub(crate) fn check(&self, results: &[&Tensor]) -> Run {
        let parameters = list(self.arguments.iter().map(|argument| format!("{}: {}", argument.name, argument.ty())));
        let (names, types) =
            (list(results.iter().map(|result| &result.name)), list(results.iter().map(|result| result.ty())));
        let text =
            format!("func.func @main({parameters}) -> ({types}) {{\n{}  return {names} : {types}\n}}\n", self.body);
        let program =
            ptxir_backend::compile("test.mlir", &text, &Default::default()).unwrap_or_else(|e| panic!("{text}{e}"));
        let inputs: Tensors =
            self.arguments.iter().enumerate().map(|(i, arg)| (format!("arg{i}"), arg.data())).collect();
        let mut simulator = Simulator::new();
        let outputs = ptx_run::run(&mut simulator, &program, &inputs).unwrap_or_else(|error| panic!("{text}{error}"));
        for (index, result) in results.iter().enumerate() {
            let (got, wanted, size) =
                (outputs[&format!("result{index}")].bytes(), result.data(), result.dtype.size_bytes());
            let wrong = got.chunks(size).zip(wanted.bytes().chunks(size)).position(|(got, wanted)| got != wanted);
            assert_eq!((wrong, got.len()), (None, wanted.bytes().len()), "result {index} is wrong in\n{text}");
        }
        Run { plan: program.plan, ptx: program.ptx, stats: simulator.stats().clone() }
    }
}
