//! Runs one scalar op on many operands, and compares it with a reference. A scalar is held as its bits.

use std::fmt::{self, Write};

use ptxir_core::FloatKind;

use crate::harness::{compile, launch};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scalar {
    Int(u32),
    Index,
    Float(FloatKind),
}

pub(crate) const BOOL: Scalar = Scalar::Int(1);
pub(crate) const INTS: [Scalar; 5] = [BOOL, Scalar::Int(8), Scalar::Int(16), Scalar::Int(32), Scalar::Int(64)];
pub(crate) const F16: Scalar = Scalar::Float(FloatKind::F16);
pub(crate) const BF16: Scalar = Scalar::Float(FloatKind::BF16);
pub(crate) const F32: Scalar = Scalar::Float(FloatKind::F32);
pub(crate) const F64: Scalar = Scalar::Float(FloatKind::F64);
pub(crate) const FLOATS: [Scalar; 4] = [F16, BF16, F32, F64];

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Index => f.write_str("index"),
            Self::Float(kind) => f.write_str(kind.name()),
        }
    }
}

impl Scalar {
    pub(crate) fn width(self) -> u32 {
        match self {
            Self::Int(width) => width,
            Self::Index => 64,
            Self::Float(kind) => kind.width(),
        }
    }

    pub(crate) fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.width())
    }

    pub(crate) fn signed(self, bits: u64) -> i128 {
        let unused = 128 - self.width();
        i128::from(bits) << unused >> unused
    }

    fn kind(self) -> FloatKind {
        let Self::Float(kind) = self else { panic!("{self} is no float") };
        kind
    }

    pub(crate) fn decode(self, bits: u64) -> f64 {
        self.kind().decode(bits.into()).unwrap()
    }

    pub(crate) fn encode(self, value: f64) -> u64 {
        self.kind().encode(value).unwrap() as u64
    }

    fn is_nan(self, bits: u64) -> bool {
        matches!(self, Self::Float(_)) && self.decode(bits).is_nan()
    }

    /// The values at which arithmetic most often goes wrong. The first few also serve as constants.
    fn edges(self) -> Vec<u64> {
        let top = 1_i128 << (self.width() - 1);
        let mut edges: Vec<u64> = if let Self::Float(_) = self {
            let infinity = self.encode(f64::INFINITY);
            let least_normal = infinity & infinity.wrapping_neg();
            let numbers =
                [4.0, -0.5, 3.0, f64::NAN, 0.0, 1.0, 1.5, 2.5, 0.1, 127.5, 255.0, 1e4, 3e9, 1e19, f64::INFINITY];
            let extremes = [1, least_normal - 1, least_normal, infinity - 1, self.encode(1.0) + 1];
            let some = [infinity - least_normal, 1].into_iter().chain(numbers.map(|x| self.encode(x))).chain(extremes);
            some.clone().chain(some.map(|bits| bits ^ top as u64)).collect()
        } else {
            let numbers = [4, -1, 7, top, 1, -3, 0, 2, 3, -2, -7, -8, 15, 31, 63, 100, top - 1, top + 1, top / 2];
            numbers.into_iter().map(|number| self.wrap(number)).collect()
        };
        let mut seen = std::collections::HashSet::new();
        edges.retain(|&bits| seen.insert(bits));
        edges
    }

    /// Any bits, a small number, or one within a hair of a tie in some narrower type.
    fn random(self, rng: &mut fastrand::Rng) -> u64 {
        let bits = match (self, rng.u8(..3)) {
            (_, 0) => rng.u64(..),
            (Self::Float(_), 1) => self.encode((rng.f64() - 0.5) * 300.0),
            (_, 1) => rng.i64(-70..70) as u64,
            (Self::Float(_), _) => {
                let tie = f64::from(rng.i32(-4096..4096) >> rng.u8(..4)) * 2_f64.powi(rng.i32(-30..8));
                self.encode(tie).wrapping_add_signed(rng.i64(-1..=1))
            }
            _ => (rng.i64(-512..512) << rng.u32(..self.width())).wrapping_add(rng.i64(-1..=1)) as u64,
        };
        self.wrap(bits.into())
    }

    fn constant(self, name: &str, bits: u64) -> String {
        match self {
            BOOL => format!("{name} = arith.constant {}\n", bits != 0),
            Self::Float(_) => format!("{name} = arith.constant {bits:#x} : {self}\n"),
            _ => format!("{name} = arith.constant {} : {self}\n", self.signed(bits)),
        }
    }

    /// The casts that lead from an `i64` to this type, each with the type it gives.
    fn casts(self) -> Vec<(&'static str, Self)> {
        let narrow = (self.width() < 64).then_some(("trunci", Self::Int(self.width())));
        let last = match self {
            Self::Int(_) => None,
            Self::Index => Some(("index_cast", self)),
            Self::Float(_) => Some(("bitcast", self)),
        };
        narrow.into_iter().chain(last).collect()
    }
}

const RANDOM_CASES: usize = 400;
const CONSTANTS: usize = 6;
const THREADS: usize = 128;

/// Checks `code`, which computes `%r` from `%a`, `%b` and `%c`, on every combination of edge values and on random ones,
/// and again with each operand as a constant. `reference` gives `None` where the result is undefined.
pub(crate) fn check<const N: usize>(
    code: &str,
    inputs: [Scalar; N],
    output: Scalar,
    reference: impl Fn([u64; N]) -> Option<u64>,
) {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut cases = vec![[0; N]];
    for (position, ty) in inputs.iter().enumerate() {
        let edges: Vec<_> = ty.edges().into_iter().step_by(if N > 2 && ty.width() > 1 { 3 } else { 1 }).collect();
        cases =
            cases.iter().flat_map(|&case| edges.iter().map(move |&bits| with(case, Some((position, bits))))).collect();
    }
    let count = (cases.len() + RANDOM_CASES).next_multiple_of(THREADS);
    cases.resize_with(count, || inputs.map(|ty| ty.random(rng)));
    let constants =
        (0..N).flat_map(|at| inputs[at].edges().into_iter().take(CONSTANTS).map(move |bits| Some((at, bits))));
    let variants: Vec<_> = std::iter::once(None).chain(constants).collect();

    // The bits above an operand are noise, as they may be in a register.
    let mut noisy = |bits: u64, ty: Scalar| bits | rng.u64(..) & !ty.wrap(-1);
    let operands = cases.iter().flat_map(|case| case.iter().copied().zip(inputs));
    let operands = operands.flat_map(|(bits, ty)| noisy(bits, ty).to_le_bytes()).collect();
    let mut buffers = [operands, vec![0; 8 * count * variants.len()]];
    let ptx = compile(&kernel(code, &inputs, output, &variants));
    let shape = [count / THREADS, THREADS].map(|size| size as u32);
    launch(&ptx, "k", shape, &mut buffers, &[]).unwrap_or_else(|error| panic!("{code}: {error}\n{ptx}"));

    let mut results = buffers[1].as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
    let mut compared = 0;
    for (&case, &variant) in cases.iter().flat_map(|case| variants.iter().map(move |variant| (case, variant))) {
        let (case, actual) = (with(case, variant), results.next().unwrap());
        let Some(expected) = reference(case) else { continue };
        let agrees = actual == expected || (output.is_nan(actual) && output.is_nan(expected));
        assert!(agrees, "{code} gives {actual:#x}, not {expected:#x}, for {case:#x?} with constant {variant:x?}");
        compared += 1;
    }
    assert!(compared > 0, "{code} is never defined");
}

fn with<const N: usize>(mut case: [u64; N], change: Option<(usize, u64)>) -> [u64; N] {
    if let Some((position, bits)) = change {
        case[position] = bits;
    }
    case
}

/// Each thread reads a row of operands, and writes a row with a result for each variant.
fn kernel(code: &str, inputs: &[Scalar], output: Scalar, variants: &[Option<(usize, u64)>]) -> String {
    let (operands, results) = (format!("memref<?x{}xi64>", inputs.len()), format!("memref<?x{}xi64>", variants.len()));
    let mut text = format!(
        "func.func @k(%in: {operands} {{ptx.readonly}}, %out: {results}) attributes {{ptx.kernel}} {{
         %block = ptx.special ctaid.x\n %size = ptx.special ntid.x\n %thread = ptx.special tid.x
         %number = ptx.mad %block, %size, %thread : i32\n %row = arith.index_cast %number : i32 to index\n"
    );
    for column in 0..inputs.len().max(variants.len()) {
        writeln!(text, "%at{column} = arith.constant {column} : index").unwrap();
    }
    let mut loaded = Vec::new();
    for (column, ty) in inputs.iter().enumerate() {
        let (mut value, mut from) = (format!("%in{column}"), Scalar::Int(64));
        writeln!(text, "{value} = memref.load %in[%row, %at{column}] : {operands}").unwrap();
        for (cast, to) in ty.casts() {
            writeln!(text, "{value}_ = arith.{cast} {value} : {from} to {to}").unwrap();
            (value, from) = (value + "_", to);
        }
        loaded.push(value);
    }
    for (column, variant) in variants.iter().enumerate() {
        let mut names = loaded.clone();
        if let Some((position, bits)) = *variant {
            names[position] = format!("%known{column}");
            text += &inputs[position].constant(&names[position], bits);
        }
        let local = code.replace("%r", &format!("%v{column}_r"));
        text += &["%a", "%b", "%c"].iter().zip(&names).fold(local, |code, (old, new)| code.replace(old, new));
        let (mut value, casts) = (format!("%v{column}_r"), output.casts());
        for (step, &(cast, from)) in casts.iter().enumerate().rev() {
            let to = step.checked_sub(1).map_or(Scalar::Int(64), |before| casts[before].1);
            write!(text, "\n{value}_ = arith.{} {value} : {from} to {to}", cast.replace("trunci", "extui")).unwrap();
            value += "_";
        }
        writeln!(text, "\nmemref.store {value}, %out[%row, %at{column}] : {results}").unwrap();
    }
    text + "return\n}"
}
