//! The top level of a file: ops, aliases and resources.

use std::sync::Arc;

use ptxir_core::builtin::Module;
use ptxir_core::{Blob, Diagnostic, Location, Op, Result, Severity, View};

use super::OpParser;
use super::lexer::Kind;
use crate::Delimiter;

impl OpParser<'_> {
    pub(super) fn file(mut self, implicit_module: bool) -> Result<Op> {
        let whole_file = Location::file(self.lines.file, 0, 0);
        let module = Module::create(self.ir, whole_file);
        let body = module.block(self.ir);
        loop {
            match self.kind {
                Kind::End => break,
                Kind::HashName | Kind::BangName => self.alias_definition()?,
                _ if self.rest().starts_with("{-#") => self.metadata()?,
                _ => self.operation(body)?,
            }
        }
        self.check_blocks_are_defined()?;
        self.check_values_are_defined()?;
        self.resolve_deferred_locations(module.op())?;

        let only = self.ir.first_op(body).filter(|&op| self.ir.next_op(op).is_none());
        match only {
            Some(op) if !implicit_module || self.ir.is::<Module>(op) => {
                self.ir.detach_op(op);
                self.ir.erase_op(module);
                Ok(op)
            }
            _ if implicit_module => Ok(module.op()),
            _ => {
                let count = self.ir.ops(body).count();
                let message = format!("source must contain a single top-level operation, found: {count}");
                Err(Diagnostic::error(whole_file, message))
            }
        }
    }

    /// `{-# dialect_resources: { builtin: { name: "0x..." } } #-}`
    fn metadata(&mut self) -> Result<()> {
        self.seek(self.start + "{-#".len());
        if !self.at("#-}") {
            self.each(Delimiter::None, |parser| {
                let start = parser.start;
                match parser.key()?.as_ref() {
                    "dialect_resources" => parser.each(Delimiter::Braces, Self::dialect_resources),
                    "external_resources" => parser.each(Delimiter::Braces, Self::external_resources),
                    key => Err(parser.fail_at(start, format_args!("unknown key '{key}' in file metadata dictionary"))),
                }
            })?;
        }
        self.expect("#-}")
    }

    /// `name:`
    fn key(&mut self) -> Result<String> {
        if !matches!(self.kind, Kind::Word | Kind::String) {
            return Err(self.fail("expected identifier key in file metadata dictionary"));
        }
        let key = self.name()?.into_owned();
        self.expect(":")?;
        Ok(key)
    }

    fn dialect_resources(&mut self) -> Result<()> {
        let (start, dialect) = (self.start, self.key()?);
        if dialect != "builtin" {
            return Err(self.fail_at(start, format_args!("only 'builtin' has resources, not dialect '{dialect}'")));
        }
        self.each(Delimiter::Braces, |parser| {
            let (start, name) = (parser.start, parser.key()?);
            if parser.context.set_blob(parser.context.ident(&name), parser.blob(&name)?) {
                return Ok(());
            }
            let message =
                format!("resource '{name}' has other bytes earlier in this file, or in another of this context");
            Err(parser.fail_at(start, message))
        })
    }

    fn external_resources(&mut self) -> Result<()> {
        let (location, group) = (self.here(), self.key()?);
        let message = format!("ignoring unknown external resources for '{group}'");
        self.ir.report(Diagnostic::new(Severity::Warning, location, message));
        self.each(Delimiter::Braces, |parser| {
            parser.key()?;
            parser
                .take(Kind::String)
                .or_else(|| parser.take(Kind::Word))
                .map(drop)
                .ok_or_else(|| parser.expected("a value"))
        })
    }

    /// Four bytes of alignment, then the data.
    fn blob(&mut self, name: &str) -> Result<Blob> {
        let decoded = hex_digits(self.token).and_then(|digits| {
            let (head, data) = digits.split_at_checked(8)?;
            let alignment = u32::from_le_bytes(decode_hex(head)?[..].try_into().ok()?);
            Some(Blob::new(alignment, decode_hex(data)?))
        });
        let Some(blob) = decoded.filter(|blob| blob.alignment == 0 || blob.alignment.is_power_of_two()) else {
            return Err(self.fail(format_args!(
                "expected hex string blob for key '{name}', with a power of two as alignment in its first 4 bytes"
            )));
        };
        self.advance();
        Ok(blob)
    }
}

/// What lies between `"0x` and `"`.
pub(super) fn hex_digits(token: &str) -> Option<&[u8]> {
    Some(token.strip_prefix("\"0x")?.strip_suffix('"')?.as_bytes())
}

/// Decodes straight into the allocation that will hold the bytes.
pub(super) fn decode_hex(digits: &[u8]) -> Option<Arc<[u8]>> {
    let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, digits.len() / 2).collect();
    const_hex::decode_to_slice(digits, Arc::get_mut(&mut bytes)?).ok()?;
    Some(bytes)
}
