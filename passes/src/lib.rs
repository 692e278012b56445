//! The pass manager, pattern drivers and target-independent passes of ptxir.
