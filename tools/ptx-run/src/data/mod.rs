//! Making, showing and comparing tensors.

pub(crate) mod compare;
pub(crate) mod element;
pub(crate) mod random;
pub(crate) mod summary;
