//! Compiles scalar ops as an elementwise function, and runs it on bit patterns.

use ptx_run::Simulator;
use ptxir_backend::plan::{DType, Program, Tensor, TensorType, Tensors};

pub(crate) struct Kernel {
    program: Program,
    operands: Vec<(DType, Vec<u64>)>,
    result: DType,
}

impl Kernel {
    /// `body` defines `%r` from `%x0`, `%x1` and so on.
    pub(crate) fn new(body: &str, operands: Vec<(DType, Vec<u64>)>, result: DType) -> Self {
        let count = operands[0].1.len();

        use ptxir_backend::plan::*;
        use ptxir_passes::Pass;
        let mut t = String::from("func.func @k(");
        for (i, o) in operands.iter().enumerate() {
            t += &format!("%t{i}: memref<{count}x{}>, ", o.0);
        }
        t += &format!(
            "%o: memref<{count}x{result}>) attributes {{ptx.kernel}} {{ %b = ptx.special ctaid.x\n %s = ptx.special ntid.x\n %th = ptx.special tid.x\n %nu = ptx.mad %b, %s, %th : i32\n %i = arith.index_cast %nu : i32 to index\n %cn = arith.constant {count} : index\n %ok = arith.cmpi slt, %i, %cn : index\n scf.if %ok {{\n"
        );
        for (i, o) in operands.iter().enumerate() {
            t += &format!("%x{i} = memref.load %t{i}[%i] : memref<{count}x{}>\n", o.0);
        }
        t += &format!("{body}\n memref.store %r, %o[%i] : memref<{count}x{result}>\n }}\n return }}");
        let mut registry = ptxir_dialects::registry();
        ptxir_parser::register(&mut registry);
        let ir = &mut ptxir_core::Ir::new(ptxir_core::Context::new(registry));
        let go = |ir: &mut ptxir_core::Ir| {
            let m = ptxir_parser::parse(ir, "k", &t, &Default::default())?;
            ptxir_backend::ExpandMath::default().run(ir, m)?;
            ptxir_core::verify(ir, m)?;
            ptxir_passes::transforms::Canonicalize::default().run(ir, m)?;
            ptxir_passes::transforms::Cse::default().run(ir, m)?;
            ptxir_passes::conversions::ConvertScfToCf::default().run(ir, m)?;
            ptxir_backend::ConvertToPtx::default().run(ir, m)?;
            ptxir_backend::assemble(ir, m).map(|program| program.ptx)
        };
        let ptx = go(ir).unwrap_or_else(|e| panic!("{}", ptxir_parser::render(ir, &e, &[("k", &t)])));
        let mut bs: Vec<_> = operands
            .iter()
            .enumerate()
            .map(|(i, o)| Buffer::new(format!("arg{i}"), o.0, [count as u64], Role::Input))
            .collect();
        bs.push(Buffer::new("result0", result, [count as u64], Role::Output));
        let args = bs.iter().map(|b| Arg::buffer(b.name.clone())).collect();
        let program = Program::new(
            ptx,
            Plan::new(bs, vec![Launch::new("k", [(count as u32).div_ceil(128), 1, 1], [128, 1, 1], args)]),
            Default::default(),
        )
        .unwrap();
        assert!(!program.ptx.contains(".local"), "{body} needs local memory");
        Self { program, operands, result }
    }

    pub(crate) fn run(&self) -> Vec<u64> {
        self.run_program(&self.program)
    }

    /// The results with every approximation as wrong as the PTX manual lets it be, in each mix of directions.
    pub(crate) fn run_at_worst(&self) -> Vec<Vec<u64>> {
        let mut texts = Vec::from([(1, 1), (1, -1), (-1, 1), (-1, -1)].map(|signs| skewed(&self.program.ptx, signs)));
        texts.sort();
        texts.dedup();
        let run = |ptx| {
            let mut program = self.program.clone();
            program.ptx = ptx;
            self.run_program(&program)
        };
        texts.into_iter().filter(|ptx| ptx.contains("%skewed")).map(run).collect()
    }

    fn run_program(&self, program: &Program) -> Vec<u64> {
        let tensor = |(dtype, values): &(DType, Vec<u64>)| {
            let mut bytes = Vec::new();
            values.iter().for_each(|value| bytes.extend_from_slice(&value.to_le_bytes()[..dtype.size_bytes()]));
            Tensor::new(TensorType::new(*dtype, [values.len() as u64]), bytes).unwrap()
        };
        let inputs: Tensors = self.operands.iter().enumerate().map(|(i, x)| (format!("arg{i}"), tensor(x))).collect();
        let outputs = ptx_run::run(&mut Simulator::new(), program, &inputs).unwrap();
        let elements = outputs["result0"].bytes().chunks(self.result.size_bytes());
        elements.map(|bytes| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))).collect()
    }
}

/// Follows each approximation with instructions that add its greatest error. The simulator itself rounds correctly.
fn skewed(ptx: &str, (transcendental, algebraic): (i32, i32)) -> String {
    let skew = |line: &str| {
        let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        let ((function, _), result) = (words.next()?.split_once(".approx")?, words.next()?);
        let float = |value: f32| format!("0f{:08X}", value.to_bits());
        let ulps =
            |count: i32| format!("mov.b32 %bits, {result}; add.s32 %bits, %bits, {count}; mov.b32 %skewed, %bits;");
        let relative =
            |error: f32| format!("fma.rn.f32 %skewed, {result}, {}, {result};", float(error * algebraic as f32));
        let change = match function {
            "ex2" => ulps(2 * transcendental),
            "rcp" => ulps(algebraic),
            "sqrt" => relative(f32::exp2(-23.0)),
            "rsqrt" => relative(f32::exp2(-22.9)),
            // Its finite results are used only where they are below two.
            "lg2" => format!("add.f32 %skewed, {result}, {};", float(f32::exp2(-21.0) * transcendental as f32)),
            _ => panic!("the error of {function} is not modelled"),
        };
        Some(format!(
            "{line} {{ .reg .f32 %skewed, %size; .reg .b32 %bits; .reg .pred %ordinary; {change}
            abs.f32 %size, {result}; setp.gt.f32 %ordinary, %size, {}; setp.lt.and.f32 %ordinary, %size, {}, %ordinary;
            selp.f32 {result}, %skewed, {result}, %ordinary; }}",
            float(1e-44),
            float(3.4e38),
        ))
    };
    ptx.lines().map(|line| skew(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}
