//! Generated dialects, completed as their user would: by attaching in Rust what upstream has in C++.

#![cfg(feature = "mlir")]

use std::fmt::Write;

use ptxir_core::Context;
use ptxir_parser::ResultNames;

/// MLIR's `index` dialect.
pub mod index {
    include!(concat!(env!("OUT_DIR"), "/index.rs"));
}

/// MLIR's `complex` dialect.
pub mod complex {
    include!(concat!(env!("OUT_DIR"), "/complex.rs"));
}

/// The dialect of `stream.td`.
pub mod stream {
    include!(concat!(env!("OUT_DIR"), "/stream.rs"));
}

/// A context with ptxir's dialects and these.
pub fn context() -> Context {
    let mut registry = ptxir_dialects::registry();
    index::register(&mut registry);
    complex::register(&mut registry);
    stream::register(&mut registry);
    registry.attach::<complex::ConstantOp>(ResultNames::fixed(&["cst"]));
    registry.attach::<index::ConstantOp>(ResultNames::new(|op: index::ConstantOp, ir, _, name| {
        _ = write!(name, "idx{}", op.value(ir));
    }));
    registry.attach::<index::BoolConstantOp>(ResultNames::new(|op: index::BoolConstantOp, ir, _, name| {
        _ = write!(name, "{}", op.value(ir));
    }));
    Context::new(registry)
}
