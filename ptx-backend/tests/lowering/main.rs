//! Runs what `convert-to-ptx` and the PTX writer produce on the simulator.
//!
//! If `PTXAS` names NVIDIA's assembler, it must accept every kernel as well.

mod casts;
mod control;
mod floats;
mod harness;
mod instructions;
mod integers;
mod memory;
mod scalars;
