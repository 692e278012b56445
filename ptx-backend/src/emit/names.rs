//! Symbol names as PTX identifiers. Every name that the writer makes up starts with `$` or `%`, and none of these does.

use std::borrow::Cow;

/// The words that ptxas does not take as a kernel's name.
const RESERVED: [&str; 4] = ["_", "WARP_SZ", "function_name", "inlined_at"];

/// The name that the kernel with this symbol has in PTX text, and so in a launch plan. Different symbols get different
/// names.
///
/// A C identifier stays as it is, unless PTX reserves it. Any other gets `_$` in front, and `$` and two hexadecimal digits
/// for each byte that is no letter, digit or underscore.
pub(super) fn kernel_name(symbol: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let starts_well = symbol.starts_with(|first: char| !first.is_ascii_digit()) && !symbol.starts_with("__");
    if starts_well && symbol.bytes().all(is_plain) && !RESERVED.contains(&symbol) {
        return Cow::Borrowed(symbol);
    }
    let spell = |byte: u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("${byte:02X}") };
    Cow::Owned(std::iter::once("_$".to_owned()).chain(symbol.bytes().map(spell)).collect())
}
