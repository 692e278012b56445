//! Facts about the IR that passes share.

use crate::PassRegistry;

pub(crate) fn register(_passes: &mut PassRegistry) {}
