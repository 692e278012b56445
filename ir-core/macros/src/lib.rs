//! The declarations that define ptxir ops, types and attributes.
