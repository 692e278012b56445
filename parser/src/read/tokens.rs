//! Keywords, punctuation, strings and lists.

use std::borrow::Cow;

use logos::Logos;
use ptxir_core::{Attr, Ident, Result};

use super::OpParser;
use super::lexer::{Kind, unescape};
use crate::Delimiter;

impl<'a> OpParser<'a> {
    /// Takes the next token, and returns its text.
    pub(super) fn advance(&mut self) -> &'a str {
        let taken = self.token;
        self.previous_end = self.start + taken.len();
        self.kind = self.lexer.next().map_or(Kind::End, |kind| kind.unwrap_or(Kind::Invalid));
        self.start = self.lexer.span().start;
        self.token = if self.kind == Kind::Invalid { "" } else { self.lexer.slice() };
        taken
    }

    /// Goes on from an offset, which may be inside a token.
    pub(super) fn seek(&mut self, offset: usize) {
        self.lexer = Kind::lexer(self.source);
        self.lexer.bump(offset);
        (self.start, self.token) = (offset, "");
        self.advance();
    }

    /// The text from the next token on.
    pub(super) fn rest(&self) -> &'a str {
        &self.source[self.start..]
    }

    /// Takes the next token if it is of this kind.
    #[inline]
    pub(super) fn take(&mut self, kind: Kind) -> Option<&'a str> {
        (self.kind == kind).then(|| self.advance())
    }

    /// Whether the next token is this keyword or punctuation.
    #[inline]
    pub fn at(&self, token: &str) -> bool {
        // Most are one byte long or differ in their first, and need no call to compare them.
        let (next, wanted) = (self.token.as_bytes(), token.as_bytes());
        next.len() == wanted.len() && next.first() == wanted.first() && (next.len() == 1 || next == wanted)
    }

    /// Takes this keyword or punctuation if it is next.
    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.at(token);
        if found {
            self.advance();
        }
        found
    }

    /// Takes this keyword or punctuation.
    #[inline]
    pub fn expect(&mut self, token: &str) -> Result<()> {
        self.expect_in(token, "")
    }

    /// The same; `purpose` ends the message.
    #[inline]
    pub(super) fn expect_in(&mut self, token: &str, purpose: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(format_args!("'{token}'{purpose}"))) }
    }

    /// Any bare word.
    pub fn keyword(&mut self) -> Result<&'a str> {
        self.optional_keyword().ok_or_else(|| self.error("expected valid keyword"))
    }

    /// Any bare word, if one is next.
    pub fn optional_keyword(&mut self) -> Option<&'a str> {
        self.take(Kind::Word)
    }

    /// `"text"`, which must be UTF-8.
    pub fn string(&mut self) -> Result<String> {
        if self.kind == Kind::String { Ok(self.name()?.into_owned()) } else { Err(self.error("expected string")) }
    }

    /// The text of the next token, which is a word, a string or a symbol's name.
    pub(super) fn name(&mut self) -> Result<Cow<'a, str>> {
        let (start, token) = (self.start, self.advance());
        let token = token.strip_prefix('@').unwrap_or(token);
        if !token.starts_with('"') {
            return Ok(token.into());
        }
        match unescape(token) {
            Cow::Borrowed(_) => Ok(token[1..token.len() - 1].into()),
            Cow::Owned(bytes) => {
                String::from_utf8(bytes).map(Cow::Owned).map_err(|_| self.fail_at(start, "a name must be UTF-8"))
            }
        }
    }

    pub(super) fn interned_name(&mut self) -> Result<Ident> {
        Ok(self.context.ident(&self.name()?))
    }

    /// `@name`, as a string attribute.
    pub fn symbol_name(&mut self) -> Result<Attr> {
        self.optional_symbol_name()?.ok_or_else(|| self.error("expected valid '@'-identifier for symbol name"))
    }

    /// The same, if one is next.
    pub fn optional_symbol_name(&mut self) -> Result<Option<Attr>> {
        (self.kind == Kind::SymbolName).then(|| Ok(self.context.string_attr(&self.name()?))).transpose()
    }

    /// Comma-separated items; without a delimiter, at least one.
    pub fn list<T>(&mut self, delimiter: Delimiter, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.collect(delimiter, item)
    }

    pub(super) fn collect<T, C: Default + Extend<T>>(
        &mut self,
        delimiter: Delimiter,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        let mut items = C::default();
        self.each(delimiter, |parser| item(parser).map(|found| items.extend([found])))?;
        Ok(items)
    }

    pub(super) fn each(&mut self, delimiter: Delimiter, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let brackets = delimiter.brackets();
        if let Some((open, close)) = brackets {
            if delimiter.is_optional() && !self.at(open) {
                return Ok(());
            }
            self.expect(open)?;
            if self.eat(close) {
                return Ok(());
            }
        }
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        brackets.map_or(Ok(()), |(_, close)| self.expect(close))
    }
}
