//! Moves modules between ptxir and [`melior`], MLIR's Rust bindings, in one process.
//!
//! All of it needs the `mlir` feature, and MLIR 22.
#![cfg(feature = "mlir")]
//!
//! ```
//! use melior_bridge::{from_melior, melior, to_melior};
//! use ptxir_core::Ir;
//!
//! let context = melior_bridge::context();
//! let text = "func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
//!     %y = arith.negf %x : tensor<8xf32>
//!     return %y : tensor<8xf32>
//! }";
//! let theirs = melior::ir::Module::parse(&context, text).unwrap();
//!
//! let mut ir = Ir::new(ptxir_dialects::context());
//! let ours = from_melior(&mut ir, &theirs)?;
//! let back = to_melior(&ir, ours, &context)?;
//! assert_eq!(back.as_operation().to_string(), theirs.as_operation().to_string());
//! # Ok::<(), ptxir_core::Diagnostic>(())
//! ```

mod convert;
mod diagnostics;
mod jit;
mod passes;

pub use convert::{context, from_melior, to_melior};
pub use jit::Jit;
pub use melior;
pub use passes::{CheckWithJit, Upstream, register};
