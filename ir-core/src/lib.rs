//! Ops, regions, blocks, types and attributes of the ptxir compiler framework.
