//! Plain text, strings, lists and lines.

use std::fmt::{Display, Write};

use super::OpPrinter;

fn is_bare(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte))
}

impl OpPrinter<'_> {
    /// Text as it is.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    /// Anything that can be displayed.
    pub fn display(&mut self, value: impl Display) -> &mut Self {
        write!(self.out, "{value}").expect("a string takes any text");
        self
    }

    /// `-42`
    pub fn integer(&mut self, value: i64) -> &mut Self {
        self.number(value)
    }

    pub(super) fn number(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(value))
    }

    /// Quoted and escaped.
    pub fn string(&mut self, text: &str) -> &mut Self {
        self.byte_string(text.as_bytes())
    }

    pub(super) fn byte_string(&mut self, bytes: &[u8]) -> &mut Self {
        self.text("\"");
        for &byte in bytes {
            match byte {
                b'\\' => self.out.push_str("\\\\"),
                b' '..=b'~' if byte != b'"' => self.out.push(byte.into()),
                _ => _ = self.display(format_args!("\\{byte:02X}")),
            }
        }
        self.text("\"")
    }

    pub(super) fn keyword_or_string(&mut self, name: &str) -> &mut Self {
        if is_bare(name) { self.text(name) } else { self.string(name) }
    }

    /// `@name`
    pub fn symbol_name(&mut self, name: &str) -> &mut Self {
        self.text("@").keyword_or_string(name)
    }

    /// Items with `, ` between them.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut item: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, each) in items.into_iter().enumerate() {
            item(if index > 0 { self.text(", ") } else { self }, each);
        }
        self
    }

    /// A new line at the op's indentation.
    pub fn newline(&mut self) -> &mut Self {
        const SPACES: &str = "                                ";
        self.text("\n");
        for _ in 0..self.indentation / SPACES.len() {
            self.text(SPACES);
        }
        self.text(&SPACES[..self.indentation % SPACES.len()])
    }

    /// Indents the lines that follow by one more level.
    pub fn indent(&mut self) -> &mut Self {
        self.indentation += 2;
        self
    }

    /// Undoes [`indent`](Self::indent).
    pub fn dedent(&mut self) -> &mut Self {
        self.indentation -= 2;
        self
    }
}
