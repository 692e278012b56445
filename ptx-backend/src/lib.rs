//! Kernel scheduling, PTX generation and launch plans for ptxir.

pub mod plan;
