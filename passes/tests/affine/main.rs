//! Tests of the dependence analysis and the affine passes, against enumeration and against running the code.

mod dependences;
mod nests;
mod sequences;

use std::ops::Range;

use ptxir_core::{Ir, Op};

/// A verified module.
fn read(text: &str) -> (Ir, Op) {
    ptxir_parser::load(&ptxir_dialects::context(), "nest", text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The seeds to try: `0..quick`, or those in `PTXIR_SEEDS=START..END` for a long run.
fn seeds(quick: u64) -> Range<u64> {
    let Ok(text) = std::env::var("PTXIR_SEEDS") else { return 0..quick };
    let ends = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    ends.expect("PTXIR_SEEDS is START..END")
}
