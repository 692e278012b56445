//! Stage 5: finishes the host function, now that all of its launches are known.

mod applies;
mod temporaries;

pub use applies::InlineApplies;
pub use temporaries::ShareTemporaries;
