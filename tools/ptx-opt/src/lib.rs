//! Runs passes on MLIR text and compiles it to PTX.
