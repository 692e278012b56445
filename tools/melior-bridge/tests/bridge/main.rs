//! Tests of the bridge. All but one need the `mlir` feature.

mod command;
#[cfg(feature = "mlir")]
mod modules;
#[cfg(feature = "mlir")]
mod oracle;
