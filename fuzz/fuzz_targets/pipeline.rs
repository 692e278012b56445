//! Any text gives an error at a place in it, or a pipeline whose text reads back as itself.

#![no_main]

use std::sync::LazyLock;

use ptxir_passes::{PassManager, PassRegistry};

static PASSES: LazyLock<PassRegistry> = LazyLock::new(|| {
    let mut passes = PassRegistry::new();
    ptxir_passes::register(&mut passes);
    passes
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    match PassManager::parse(text, &PASSES) {
        Ok(pipeline) => {
            let printed = pipeline.to_string();
            assert_eq!(PassManager::parse(&printed, &PASSES).map(|again| again.to_string()), Ok(printed));
        }
        Err(error) => assert!(text.is_char_boundary(error.offset)),
    }
    if let Err(error) = PassManager::new().add_by_name("canonicalize", text, &PASSES) {
        assert!(text.is_char_boundary(error.offset));
    }
});
