//! Runs MLIR programs and PTX launch plans on a GPU or a simulator.
