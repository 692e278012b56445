//! Runs tiled kernels on the simulator, with its fault detection on.

mod attention;
mod products;
mod program;
