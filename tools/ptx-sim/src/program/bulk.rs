//! Tensor copies, and the barriers in shared memory that count their bytes.

use super::{Access, Reg};

pub(crate) struct Mbarrier {
    pub access: Access,
    pub action: MbarrierAction,
}

pub(crate) enum MbarrierAction {
    Initialize {
        arrivals: Reg,
    },
    Invalidate,
    /// Expects `bytes` more, then makes `arrivals` arrivals. `state` gets the phase that they count for.
    Arrive {
        bytes: Reg,
        arrivals: Reg,
        state: Reg,
    },
    /// Whether a phase is complete; it is named by its parity, or else by a state.
    Test {
        phase: Reg,
        by_parity: bool,
        complete: Reg,
    },
}

/// A copy of one box of a tensor.
pub(crate) struct TensorCopy {
    pub map: Access,
    /// Innermost first.
    pub coordinates: Vec<Reg>,
    pub shared: Access,
    /// The barrier that counts the bytes of a load; `None` for a store.
    pub barrier: Option<Access>,
}
