//! Declares the ops of one file, in families that share sections.

/// Wraps [`op!`](ptxir_core::op), and writes a `register_ops` for all that it declares.
///
/// Each op gets the sections after `family` before its own: `family { traits: [Pure], } { A = "x.a" { ... } ... }`.
macro_rules! declare {
    (@one $(#[$doc:meta])* $name:ident = $text:literal { $($shared:tt)* } { $($own:tt)* }) => {
        ptxir_core::op! { $(#[$doc])* $name = $text { $($shared)* override $($own)* } }
    };
    ($(family $shared:tt { $($(#[$doc:meta])* $name:ident = $text:literal $own:tt)* })*) => {
        $($($crate::declare::declare!(@one $(#[$doc])* $name = $text $shared $own);)*)*

        pub(super) fn register_ops(registry: &mut ptxir_core::Registry) {
            $($(registry.op::<$name>();)*)*
        }
    };
    ($($(#[$doc:meta])* $name:ident = $text:literal $own:tt)*) => {
        $crate::declare::declare!(family {} { $($(#[$doc])* $name = $text $own)* });
    };
}

pub(crate) use declare;
