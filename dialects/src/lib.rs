//! The dialects of ptxir.
