//! Compiles programs with run-time sizes, loops and buffers, and runs them on the simulator.

mod harness;
mod plans;
