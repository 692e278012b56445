//! Any text gives a message or a decoded module.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = ptx_sim::Module::parse(text) {
        assert!(!error.to_string().is_empty());
    }
});
