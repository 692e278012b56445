//! Reads and prints MLIR text, in generic and custom forms.
//!
//! An op's custom form comes from the assembly format in its declaration, which may call a [`Directive`], or from a
//! hand-written [`Syntax`] on top of [`OpParser`] and [`OpPrinter`].

mod api;
mod syntax;

pub use api::*;
pub use syntax::{ArgumentNames, ResultNames, Syntax};
