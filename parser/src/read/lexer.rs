//! The tokens of MLIR text.

use logos::{Lexer, Logos};

/// What kind of token some text is. Keywords and punctuation are told apart by their text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n\x00]+", skip r"//[^\n\r]*")]
// The lexer's answer is read as a whole word, and that load stalls after a narrower store.
#[repr(u64)]
pub(super) enum Kind {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_$.]*")]
    Word,
    #[regex(r"%([0-9]+|[a-zA-Z_$.-][a-zA-Z0-9_$.-]*)")]
    ValueName,
    #[regex(r"\^([0-9]+|[a-zA-Z_$.-][a-zA-Z0-9_$.-]*)")]
    BlockName,
    #[regex(r"#([0-9]+|[a-zA-Z_$.-][a-zA-Z0-9_$.-]*)")]
    HashName,
    #[regex(r"!([0-9]+|[a-zA-Z_$.-][a-zA-Z0-9_$.-]*)")]
    BangName,
    #[regex(r"@[a-zA-Z_][a-zA-Z0-9_$.]*")]
    #[token("@\"", rest_of_string)]
    SymbolName,
    #[regex(r"[0-9]+", rest_of_integer)]
    Integer,
    #[regex(r"[0-9]+\.[0-9]*", rest_of_float)]
    Float,
    #[token("\"", rest_of_string)]
    String,
    #[regex(r"[:,=<>(){}\[\]+*?|/-]")]
    #[token("->")]
    #[token("...")]
    #[token("#-}")]
    Punctuation,
    /// Text that starts no token.
    Invalid,
    End,
}

fn count_while(text: &[u8], test: fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| test(byte)).count()
}

/// `0xf32` is a number, but `0x?` is `0` and more.
fn rest_of_integer(lexer: &mut Lexer<Kind>) {
    if let [b'x', rest @ ..] = lexer.remainder().as_bytes()
        && lexer.slice() == "0"
        && let digits @ 1.. = count_while(rest, u8::is_ascii_hexdigit)
    {
        lexer.bump(1 + digits);
    }
}

fn rest_of_float(lexer: &mut Lexer<Kind>) {
    let (marker, rest) = match lexer.remainder().as_bytes() {
        [b'e' | b'E', b'+' | b'-', rest @ ..] => (2, rest),
        [b'e' | b'E', rest @ ..] => (1, rest),
        _ => return,
    };
    if let digits @ 1.. = count_while(rest, u8::is_ascii_digit) {
        lexer.bump(marker + digits);
    }
}

fn rest_of_string(lexer: &mut Lexer<Kind>) -> bool {
    string_length(lexer.remainder().as_bytes()).map(|length| lexer.bump(length)).is_ok()
}

/// The length of a string after its opening quote, with its closing one; or the place and kind of its fault.
pub(super) fn string_length(text: &[u8]) -> Result<usize, (usize, &'static str)> {
    let mut position = 0;
    loop {
        position += memchr::memchr3(b'"', b'\\', b'\n', &text[position..]).unwrap_or(text.len() - position);
        position += match text[position..] {
            [b'"', ..] => return Ok(position + 1),
            [b'\\', b'"' | b'\\' | b'n' | b't', ..] => 2,
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 3,
            [b'\\', ..] => return Err((position, "unknown escape in string literal")),
            _ => return Err((position, "expected '\"' in string literal")),
        };
    }
}

/// The bytes that a string token stands for.
pub(super) fn unescape(token: &str) -> std::borrow::Cow<'_, [u8]> {
    let mut rest = &token.as_bytes()[1..token.len() - 1];
    if !rest.contains(&b'\\') {
        return rest.into();
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', escaped @ (b'"' | b'\\'), ..] => (escaped, 2),
            [b'\\', high, low, ..] => (hex_digit(high) << 4 | hex_digit(low), 3),
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes.into()
}

fn hex_digit(digit: u8) -> u8 {
    char::from(digit).to_digit(16).expect("the lexer checks escapes") as u8
}
