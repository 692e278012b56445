//! Any text gives a message or verified IR. Verified IR prints in both forms, and each print reads back and verifies.

#![no_main]

use std::sync::LazyLock;

use ptxir_core::{Context, Ir, Op, Result, verify};
use ptxir_parser::{ParseOptions, PrintOptions, parse, print, render};

static DIALECTS: LazyLock<Context> = LazyLock::new(|| {
    let mut registry = ptxir_dialects::registry();
    ptxir_parser::register(&mut registry);
    Context::new(registry)
});

fn read(context: &Context, text: &str) -> Result<(Ir, Op)> {
    let (mut ir, mut options) = (Ir::new(context.clone()), ParseOptions::default());
    options.allow_unregistered = true;
    let root = parse(&mut ir, "input", text, &options)?;
    verify(&ir, root)?;
    Ok((ir, root))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let context = DIALECTS.fresh();
    let (ir, root) = match read(&context, text) {
        Ok(read) => read,
        Err(error) => return drop(render(&context, &error, &[("input", text)])),
    };
    for generic in [false, true] {
        let mut options = PrintOptions::default();
        (options.generic, options.debug_info, options.assume_verified) = (generic, generic, true);
        let printed = print(&ir, root, &options);
        if let Err(error) = read(&context, &printed) {
            panic!("the print does not read back: {}", render(&context, &error, &[("input", &printed)]));
        }
    }
});
