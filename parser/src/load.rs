//! From text to a verified module in one call.

use ptxir_core::{Context, Ir, Op};

use crate::{ParseOptions, parse, render};

/// Why some text is no valid module. It displays as `FILE:LINE:COL: error: ...` over the source line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

/// Parses and verifies text, into an [`Ir`] of its own. `name` is the file that messages refer to.
///
/// ```
/// # use ptxir_core::{Context, Registry};
/// let context = Context::new(Registry::new());
/// let (ir, module) = ptxir_parser::load(&context, "a.mlir", "module @empty {}").unwrap();
/// assert_eq!(ir.symbol_name(module), Some("empty"));
///
/// let error = ptxir_parser::load(&context, "b.mlir", "module @m 3").err().unwrap();
/// assert!(error.to_string().starts_with("b.mlir:1:10: error: expected '{'"));
/// ```
///
/// # Errors
/// If the text does not parse, or is not valid.
pub fn load(context: &Context, name: &str, text: &str) -> Result<(Ir, Op), LoadError> {
    let mut ir = Ir::new(context.clone());
    let module = parse(&mut ir, name, text, &ParseOptions::default());
    match module.and_then(|module| ptxir_core::verify(&ir, module).map(|()| module)) {
        Ok(module) => Ok((ir, module)),
        Err(error) => Err(LoadError(render(&ir, &error, &[(name, text)]).trim_end().to_owned())),
    }
}
