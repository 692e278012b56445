//! Compiles a module's text, and launches its kernel `@k`.

use std::process::Command;

use ptx_sim::{Arg, Error, Launch, Machine, Module};
use ptxir_backend::ConvertToPtx;
use ptxir_core::{Context, Ir, Op, Result, verify};
use ptxir_parser::{ParseOptions, PrintOptions, parse, print, render};
use ptxir_passes::Pass;

/// The PTX for a module, which is lowered, printed and read back on the way.
pub(crate) fn compile(text: &str) -> String {
    fn read(ir: &mut Ir, text: &str) -> Op {
        let module = parse(ir, "kernel.mlir", text, &ParseOptions::default());
        let module = module.and_then(|module| verify(ir, module).map(|()| module));
        expect(ir, text, module)
    }
    fn expect<T>(ir: &Ir, text: &str, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| panic!("{}", render(ir, &error, &[("kernel.mlir", text)])))
    }
    let mut registry = ptxir_dialects::registry();
    ptxir_parser::register(&mut registry);
    let ir = &mut Ir::new(Context::new(registry));
    let module = read(ir, text);
    let lowered = ConvertToPtx::default().run(ir, module).and_then(|()| verify(ir, module));
    expect(ir, text, lowered);
    let printed = print(ir, module, &PrintOptions::default());
    let module = read(ir, &printed);
    let ptx = expect(ir, &printed, ptxir_backend::assemble(ir, module)).ptx;
    assemble(&ptx);
    ptx
}

fn assemble(ptx: &str) {
    let Some(ptxas) = std::env::var_os("PTXAS") else { return };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.ptx"), ptx).unwrap();
    for arch in ["sm_80", "sm_90a"].into_iter().skip(usize::from(ptx.contains(".target sm_90"))) {
        let output = Command::new(&ptxas).current_dir(&folder).args(["-v", "-arch", arch, "k.ptx"]).output().unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        let is_lean = report.contains(" 0 bytes stack frame") || ptx.contains(".local");
        assert!(output.status.success() && is_lean && !report.contains("warning"), "{report}\n{ptx}");
    }
}

/// One launch. The buffers come before the scalars, and hold the results afterwards.
pub(crate) fn launch(
    ptx: &str,
    kernel: &str,
    [blocks, threads]: [u32; 2],
    buffers: &mut [Vec<u8>],
    scalars: &[Arg],
) -> Result<(), Error> {
    let module = Module::parse(ptx).unwrap_or_else(|error| panic!("{error}\n{ptx}"));
    let mut machine = Machine::new();
    let handles: Vec<_> = buffers.iter().map(|bytes| machine.allocate("buffer", bytes.len())).collect();
    handles.iter().zip(buffers.iter()).for_each(|(&handle, bytes)| machine.write(handle, bytes));
    let args: Vec<_> = handles.iter().map(|&handle| Arg::Buffer(handle)).chain(scalars.iter().cloned()).collect();
    let launch = Launch::new(kernel, [blocks, 1, 1], [threads, 1, 1], &args);
    machine.launch(&module, &launch)?;
    handles.iter().zip(buffers).for_each(|(&handle, bytes)| bytes.copy_from_slice(machine.read(handle)));
    Ok(())
}

/// Runs `@k` on one block, with a buffer of `count` words that are -1 at first, and returns them.
pub(crate) fn run_on_words(text: &str, threads: u32, count: usize) -> Vec<i32> {
    let (ptx, mut buffers) = (compile(text), [vec![0xff; 4 * count]]);
    launch(&ptx, "k", [1, threads], &mut buffers, &[]).unwrap_or_else(|error| panic!("{error}\n{ptx}"));
    words(&buffers[0])
}

pub(crate) fn words(bytes: &[u8]) -> Vec<i32> {
    bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect()
}
