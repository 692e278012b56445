//! Random arithmetic gives the same bits before and after canonicalization, wherever it is defined.

use fastrand::Rng;
use ptxir_dialects::arith::{FloatPredicate, IntPredicate, Scalar};

use super::{run, transform};
use crate::{print, read};

const TYPES: [&str; 6] = ["i1", "i8", "i32", "index", "f16", "f32"];
const INTEGER_OPS: &str = "addi addi addi subi subi subi muli muli andi ori xori xori xori maxsi minsi maxui minui";
const PARTIAL_OPS: &str = "divsi divui ceildivsi ceildivui floordivsi remsi remui shli shrsi shrui";
const FLOAT_OPS: &str = "addf subf mulf divf maximumf minimumf maxnumf minnumf";
const CASTS: [(&str, &str, &str); 15] = [
    ("extui", "i1", "i8"),
    ("extsi", "i1", "i8"),
    ("extui", "i8", "i32"),
    ("extsi", "i8", "i32"),
    ("trunci", "i32", "i8"),
    ("trunci", "i32", "i1"),
    ("trunci", "i8", "i1"),
    ("index_cast", "i32", "index"),
    ("index_castui", "i32", "index"),
    ("index_cast", "index", "i32"),
    ("index_castui", "index", "i32"),
    ("extf", "f16", "f32"),
    ("truncf", "f32", "f16"),
    ("bitcast", "f32", "i32"),
    ("bitcast", "i32", "f32"),
];

/// Bits that identities care about, in a type.
fn special(rng: &mut Rng, ty: &str) -> i128 {
    let choices: &[i128] = match ty {
        "i1" => &[0, 1],
        "i8" => &[0, 1, -1, 2, 5, -128, 127],
        "f16" => &[0, 0x8000, 0x3C00, 0x4000, 0x0001, 0x7800, 0x4200, 0x7C00, 0xFC00, 0x7E00],
        "f32" => &[0, 0x8000_0000, 0x3F80_0000, 0x7F00_0000, 1, 0x4040_0000, 0x7F80_0000, 0xFF80_0000, 0x7FC0_0000],
        "i32" => &[0, 1, -1, 2, 200, -0x8000_0000, 0x7FFF_FFFF],
        _ => &[0, 1, -1, 3, 1 << 40],
    };
    choices[rng.usize(..choices.len())]
}

struct Writer {
    rng: Rng,
    lines: Vec<String>,
    values: Vec<(String, &'static str)>,
    /// With float arithmetic there is no bitcast, since the bits of a computed NaN are not defined.
    uses_floats: bool,
}

impl Writer {
    fn define(&mut self, body: String, ty: &'static str) -> String {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("{name} = arith.{body}"));
        self.values.push((name.clone(), ty));
        name
    }

    /// A special constant, or one of the newest values of a type.
    fn pick(&mut self, ty: &'static str) -> String {
        if self.rng.usize(..3) == 0 {
            let bits = special(&mut self.rng, ty);
            let literal = if ty.starts_with('f') { format!("0x{bits:X}") } else { bits.to_string() };
            let name = self.define(format!("constant {literal} : {ty}"), ty);
            self.values.pop();
            return name;
        }
        let newest = self.values.iter().rev().filter(|value| value.1 == ty).take(3);
        self.rng.choice(newest.collect::<Vec<_>>()).unwrap().0.clone()
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
    }

    fn statement(&mut self, ty: &'static str) {
        let (x, y, is_float) = (self.pick(ty), self.pick(ty), ty.starts_with('f'));
        let (body, ty) = match self.rng.usize(..10) {
            0 if is_float => (format!("cmpf {}, {x}, {y} : {ty}", self.rng.choice(FloatPredicate::ALL).unwrap().keyword()), "i1"),
            0 | 1 if !is_float => (format!("cmpi {}, {x}, {y} : {ty}", self.rng.choice(IntPredicate::ALL).unwrap().keyword()), "i1"),
            1 => (format!("negf {x} : {ty}"), ty),
            2 => (format!("select {}, {x}, {y} : {ty}", self.pick("i1")), ty),
            3 | 4 => {
                let casts = CASTS.iter().filter(|cast| cast.1 == ty && !(self.uses_floats && cast.0 == "bitcast"));
                let (cast, _, to) = *self.rng.choice(casts.collect::<Vec<_>>()).unwrap();
                (format!("{cast} {x} : {ty} to {to}"), to)
            }
            _ if is_float => (format!("{} {x}, {y} : {ty}", self.word(FLOAT_OPS)), ty),
            5 if self.rng.bool() => (format!("{} {x}, {y} : {ty}", self.word(PARTIAL_OPS)), ty),
            _ => (format!("{} {x}, {y} : {ty}", self.word(INTEGER_OPS)), ty),
        };
        self.define(body, ty);
    }
}

fn program(seed: u64) -> String {
    let values: Vec<_> = TYPES.repeat(2).into_iter().enumerate().map(|(n, ty)| (format!("%a{n}"), ty)).collect();
    let arguments: Vec<_> = values.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
    let mut writer = Writer { rng: Rng::with_seed(seed), lines: Vec::new(), values, uses_floats: seed.is_multiple_of(3) };
    // Staying with a few types makes chains.
    let pool = if writer.uses_floats { &TYPES[4..] } else { &TYPES[seed as usize % 4..(seed as usize % 4 + 2).min(4)] };
    for _ in 0..16 {
        let ty = *writer.rng.choice(pool).unwrap();
        writer.statement(ty);
    }
    let (names, types): (Vec<_>, Vec<_>) = writer.values.split_off(arguments.len()).into_iter().unzip();
    let (arguments, body, names, types) = (arguments.join(", "), writer.lines.join("\n"), names.join(", "), types.join(", "));
    format!("func.func @f({arguments}) -> ({types}) {{\n{body}\nreturn {names} : {types}\n}}")
}

/// The bits of each number, with all NaNs alike.
fn observed(results: Option<Vec<Scalar>>) -> Option<Vec<i128>> {
    let bits = |x: Scalar| if x.float_kind().is_some() && x.float().is_nan() { -1 } else { x.unsigned() };
    Some(results?.into_iter().map(bits).collect())
}

#[test]
fn canonicalization_keeps_every_bit() {
    let mut compared = 0;
    for seed in 0..400 {
        let (text, mut rng) = (program(seed), Rng::with_seed(!seed));
        let (mut ir, module) = read(&text);
        let inputs: Vec<Vec<i128>> = (0..12).map(|_| TYPES.repeat(2).iter().map(|ty| special(&mut rng, ty)).collect()).collect();
        let before: Vec<_> = inputs.iter().map(|input| observed(run(&ir, module, input))).collect();
        transform(&mut ir, module, "canonicalize{test-convergence=true}");
        for (input, wanted) in inputs.iter().zip(before).filter(|(_, wanted)| wanted.is_some()) {
            assert_eq!(observed(run(&ir, module, input)), wanted, "{input:?} in\n{text}\nas\n{}", print(&ir, module));
            compared += 1;
        }
    }
    assert!(compared > 2400, "only {compared} runs were defined");
}
