//! A PTX simulator that detects races and memory faults.
//!
//! ```
//! use ptx_sim::{Arg, Launch, Machine, Module};
//!
//! let module = Module::parse(
//!     ".visible .entry count(.param .u64 out) {
//!         .reg .b32 %r;
//!         .reg .b64 %rd<2>;
//!         mov.u32 %r, %tid.x;
//!         ld.param.u64 %rd0, [out];
//!         cvt.u64.u32 %rd1, %r;
//!         add.u64 %rd0, %rd0, %rd1;
//!         st.global.u8 [%rd0], %r;
//!     }",
//! )?;
//! let mut machine = Machine::new();
//! let out = machine.allocate("out", 4);
//! let args = [Arg::Buffer(out)];
//! let launch = Launch::new("count", [1, 1, 1], [4, 1, 1], &args);
//! let stats = machine.launch(&module, &launch)?;
//! assert_eq!(machine.read(out), [0, 1, 2, 3]);
//! assert_eq!(stats.global.moved.written, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Text goes through `syntax` and `decode` to a `program`, which `run` executes against `memory`.
mod decode;
mod error;
mod float;
mod lanes;
mod machine;
mod memory;
mod module;
mod program;
mod run;
mod stats;
mod syntax;
mod tensor_map;
mod types;

pub use error::{Error, FaultKind, ParseError, Site};
pub use machine::{Arg, Buffer, Launch, Machine};
pub use module::Module;
pub use stats::{Sectors, Stats, Traffic};
pub use tensor_map::TensorMap;
