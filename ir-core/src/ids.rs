//! The 32-bit handles. None is ordered: interned ids depend on thread timing, and must not reach the output.

use std::fmt;
use std::num::NonZeroU32;

/// A handle that indexes an arena.
pub(crate) trait Id: Copy {
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(NonZeroU32);

        impl $name {
            pub(crate) const fn new(index: usize) -> Self {
                assert!(index < u32::MAX as usize, "the limit of 2^32 entities of one kind is reached");
                Self(NonZeroU32::new(index as u32 + 1).unwrap())
            }

            /// A small, dense number, for side tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl Id for $name {
            #[inline]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}#{}", stringify!($name), self.index())
            }
        }
    )*};
}

ids! {
    /// An operation in an [`Ir`](crate::Ir). Ids are never reused, so using an erased op is always caught.
    Op,
    /// A list of ops with arguments.
    Block,
    /// A list of blocks that an op owns.
    Region,
    /// An op's result or a block's argument.
    Value,
    /// An interned type; equal types have equal ids.
    Type,
    /// An interned attribute; equal attributes have equal ids.
    Attr,
    /// An interned name.
    Ident,
}
