//! Facts about the IR that passes share.

pub(crate) mod slots;
pub(crate) mod symbol_uses;

use crate::PassRegistry;

pub(crate) fn register(_passes: &mut PassRegistry) {}
