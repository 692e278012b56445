//! Passes that lower one dialect to another.

use crate::PassRegistry;

pub(crate) fn register(_passes: &mut PassRegistry) {}
