//! The types that a pass's options may have.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

/// A value that pipeline text can spell. [`pass_option!`](crate::pass_option) implements it through `FromStr`.
pub trait PassOption: Sized {
    /// Reads a value, or says what is wrong with the text. An option without `=` gets the empty text.
    fn parse(text: &str) -> Result<Self, String>;

    /// Text that [`parse`](Self::parse) reads back.
    fn print(&self) -> String;
}

/// Implements [`PassOption`] for types that have `FromStr` and `Display`.
#[macro_export]
macro_rules! pass_option {
    ($($ty:ty),*) => {$(
        impl $crate::PassOption for $ty {
            fn parse(text: &str) -> ::std::result::Result<Self, String> {
                text.parse::<$ty>().map_err(|error| error.to_string())
            }

            fn print(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

pass_option!(u8, u16, u32, u64, usize, i32, i64, f32, f64, NonZeroU32, NonZeroU64, NonZeroUsize, String);

impl PassOption for bool {
    fn parse(text: &str) -> Result<Self, String> {
        match text {
            "" | "1" | "true" | "True" | "TRUE" => Ok(true),
            "0" | "false" | "False" | "FALSE" => Ok(false),
            _ => Err("expected true or false".to_owned()),
        }
    }

    fn print(&self) -> String {
        self.to_string()
    }
}

/// The empty text is `None`.
impl<T: PassOption> PassOption for Option<T> {
    fn parse(text: &str) -> Result<Self, String> {
        (!text.is_empty()).then(|| T::parse(text)).transpose()
    }

    fn print(&self) -> String {
        self.as_ref().map(T::print).unwrap_or_default()
    }
}

/// Items are separated by commas.
impl<T: PassOption> PassOption for Vec<T> {
    fn parse(text: &str) -> Result<Self, String> {
        text.split_terminator(',').map(|item| T::parse(item.trim())).collect()
    }

    fn print(&self) -> String {
        self.iter().map(T::print).collect::<Vec<_>>().join(",")
    }
}
