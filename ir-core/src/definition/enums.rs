//! Attributes that are one keyword of a list, or a set of them.

use crate::{Attr, AttrKind, Context, Type};

/// How an enum is held and spelled outside an assembly format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EnumStorage {
    /// As a plain integer of this type: `2 : i64`. An assembly format spells the bare keyword.
    Integer(Type),
    /// As `#dialect.name<keyword>`. An assembly format spells `<keyword>`.
    Bracketed,
    /// As `#dialect<name keyword>`. An assembly format spells the bare keyword.
    Bare,
}

/// The keywords of an enum.
#[non_exhaustive]
pub struct EnumDef {
    /// `dialect.name`
    pub name: &'static str,
    /// How it is held.
    pub storage: EnumStorage,
    /// Keywords and their values. Among flags, one may stand for none or for several of the others.
    pub cases: &'static [(&'static str, u64)],
    /// For a set of flags, the text that is printed between two of them.
    pub separator: Option<&'static str>,
}

impl EnumDef {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        storage: EnumStorage,
        cases: &'static [(&'static str, u64)],
        separator: Option<&'static str>,
    ) -> Self {
        Self { name, storage, cases, separator }
    }

    /// The attribute for a case's value, or for a union of flags.
    pub fn attr(&'static self, ctx: &Context, value: u64) -> Attr {
        match self.storage {
            EnumStorage::Integer(ty) => ctx.int_attr(ty, value as i64),
            _ => ctx.intern_attr(AttrKind::Enum { def: self, value }),
        }
    }

    /// The value in `attr`, if it belongs to this enum.
    pub fn value(&self, ctx: &Context, attr: Attr) -> Option<u64> {
        match *attr.kind(ctx) {
            AttrKind::Enum { def, value } => (def == self).then_some(value),
            AttrKind::Integer { ty, value } if self.storage == EnumStorage::Integer(ty) => {
                let all = self.cases.iter().fold(0, |all, case| all | case.1);
                let is_set_of_flags = self.separator.is_some() && value as u64 & !all == 0;
                (is_set_of_flags || self.keyword(value as u64).is_some()).then_some(value as u64)
            }
            _ => None,
        }
    }

    /// The keyword with exactly this value.
    pub fn keyword(&self, value: u64) -> Option<&'static str> {
        self.cases.iter().find(|case| case.1 == value).map(|case| case.0)
    }

    /// The value of a keyword.
    pub fn value_of(&self, keyword: &str) -> Option<u64> {
        self.cases.iter().find(|case| case.0 == keyword).map(|case| case.1)
    }
}

/// Declares a Rust enum that is also an attribute. Cases are numbered from 0, or from one written
/// `Case = "keyword": 4`.
///
/// ```
/// ptxir_core::enum_attr! {
///     /// Which way to turn.
///     Turn = "demo.turn", Bracketed { Left = "left", Right = "right" }
/// }
/// assert_eq!(Turn::Right.keyword(), "right");
/// ```
///
/// The word after the name is an [`EnumStorage`]. Register all but `Integer(..)` ones: `registry.enum_attr(Turn::def())`.
#[macro_export]
macro_rules! enum_attr {
    ($(#[$doc:meta])* $name:ident = $text:literal, $storage:ident $(($ty:expr))? {
        $($(#[$case_doc:meta])* $case:ident = $keyword:literal $(: $value:literal)?),* $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $keyword, "`")] $(#[$case_doc])* $case $(= $value)?,)*
        }

        impl $name {
            /// Every case.
            pub const ALL: &[Self] = &[$(Self::$case),*];

            /// The case's spelling.
            pub fn keyword(self) -> &'static str {
                match self { $(Self::$case => $keyword,)* }
            }
        }

        $crate::enum_attr!(@shared $name, $text, $storage $(($ty))?, None, [$(($keyword, $name::$case as u64)),*],
            |value| *$name::ALL.iter().find(|&&case| case as u64 == value).expect("the definition has the value"),
            |case: $name| case as u64);
    };
    (@shared $name:ident, $text:literal, $storage:ident $(($ty:expr))?, $separator:expr, $cases:expr, $from:expr, $into:expr) => {
        impl $name {
            /// The enum's definition.
            pub const fn def() -> &'static $crate::definition::EnumDef {
                use $crate::definition::{EnumDef, EnumStorage};
                static DEF: EnumDef = EnumDef::new($text, EnumStorage::$storage $(($ty))?, &$cases, $separator);
                &DEF
            }
        }

        impl $crate::constraints::AttrClass for $name {
            type Value<'a> = Self;
            const CONSTRAINT: $crate::constraints::AttrConstraint = $crate::constraints::AttrConstraint::new(
                $text,
                |ctx, attr| Self::def().value(ctx, attr).is_some(),
                $crate::constraints::AttrSyntax::Enum(Self::def()),
            );

            fn read(ctx: &$crate::Context, attr: $crate::Attr) -> Option<Self> {
                Self::def().value(ctx, attr).map($from)
            }

            fn make(ctx: &$crate::Context, value: Self) -> $crate::Attr {
                Self::def().attr(ctx, ($into)(value))
            }
        }
    };
}

/// Declares a set of flags that is also an attribute, spelled `#dialect.name<a, b>` with the given separator.
/// An [`EnumStorage`] may follow the separator.
///
/// ```
/// ptxir_core::flags_attr! {
///     /// The wraps that cannot happen.
///     Wraps = "demo.wraps", ", " { NONE = "none": 0, SIGNED = "nsw": 1, UNSIGNED = "nuw": 2 }
/// }
/// assert!((Wraps::SIGNED | Wraps::UNSIGNED).contains(Wraps::SIGNED));
/// ```
#[macro_export]
macro_rules! flags_attr {
    ($(#[$doc:meta])* $name:ident = $text:literal, $separator:literal { $($flags:tt)* }) => {
        $crate::flags_attr!($(#[$doc])* $name = $text, $separator, Bracketed { $($flags)* });
    };
    ($(#[$doc:meta])* $name:ident = $text:literal, $separator:literal, $storage:ident $(($ty:expr))? {
        $($(#[$flag_doc:meta])* $flag:ident = $keyword:literal : $bits:literal),* $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(u64);

        impl $name {
            $(#[doc = concat!("`", $keyword, "`")] $(#[$flag_doc])* pub const $flag: Self = Self($bits);)*

            /// Whether every flag of `other` is set.
            pub fn contains(self, other: Self) -> bool {
                self & other == other
            }
        }

        impl ::std::ops::BitOr for $name {
            type Output = Self;
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl ::std::ops::BitAnd for $name {
            type Output = Self;
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        $crate::enum_attr!(@shared $name, $text, $storage $(($ty))?, Some($separator), [$(($keyword, $bits)),*],
            $name, |flags: $name| flags.0);
    };
}
